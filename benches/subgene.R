# R's side of subgene.py. Writes each job's table, and its seconds, into OUT.
# Usage: Rscript subgene.R usage|methylation FOLDER OUT TEST
suppressMessages(library(edgeR))
arguments <- commandArgs(TRUE)
job <- arguments[1]; folder <- arguments[2]; out <- arguments[3]; test <- arguments[4]
sheet <- read.csv(file.path(folder, "samples.csv"), row.names = 1)
design <- model.matrix(~ factor(sheet[[1]]))

usage <- function(counts) {
  y <- DGEList(counts)
  y <- normLibSizes(y[filterByExpr(y, group = sheet[[1]]), , keep.lib.sizes = FALSE])
  genes <- sub(":[^:]*$", "", rownames(y))
  if (test == "voom") {
    found <- diffSplice(lmFit(voom(y, design), design), genes, rownames(y), verbose = FALSE)
    return(data.frame(id = found$genes$ExonID, log2fc = found$coefficients[, 2], pvalue = found$p.value[, 2]))
  }
  fit <- if (test == "lrt") glmFit(estimateDisp(y, design), design) else glmQLFit(y, design)
  found <- diffSpliceDGE(fit, geneid = genes, exonid = rownames(y), verbose = FALSE)
  data.frame(id = found$genes$ExonID, log2fc = found$coefficients / log(2), pvalue = c(found$exon.p.value))
}

methylation <- function(y) {
  me <- y$counts[, c(TRUE, FALSE)]; un <- y$counts[, c(FALSE, TRUE)]
  y <- y[rowSums(me + un >= 8) == ncol(me) & rowSums(me) > 0 & rowSums(un) > 0, , keep.lib.sizes = FALSE]
  y$samples$lib.size <- rep(colMeans(matrix(y$samples$lib.size, 2)), each = 2)
  paired <- modelMatrixMeth(design)
  found <- if (test == "lrt") glmLRT(glmFit(estimateDisp(y, paired, trend.method = "none"), paired))
           else glmQLFTest(glmQLFit(y, paired))
  data.frame(id = sub("-", ":", rownames(y)), log2fc = found$table$logFC, pvalue = found$table$PValue)
}

reading <- system.time(input <- if (job == "usage") {
  as.matrix(read.csv(file.path(folder, "counts.csv.gz"), row.names = 1))[, rownames(sheet)]
} else {
  readBismark2DGE(file.path(folder, paste0(rownames(sheet), ".bismark.cov.gz")), verbose = FALSE)
})
testing <- system.time(table <- get(job)(input))
write.csv(table, file.path(out, paste0(job, "-", test, ".csv")), row.names = FALSE)
seconds <- rbind(reading, testing)
write.csv(data.frame(cpu = seconds[, 1] + seconds[, 2], wall = seconds[, 3]),
          file.path(out, paste0(job, "-", test, "-seconds.csv")))
