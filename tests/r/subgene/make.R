# Saves edgeR's and limma's answers for the exons, transcripts and methylation in examples/.
# From the repository's root: Rscript tests/r/subgene/make.R
suppressMessages(library(edgeR))
sheet <- read.csv("examples/samples.csv", row.names = 1, stringsAsFactors = TRUE)
design <- model.matrix(~ batch + group, sheet)
save <- function(name, ids, ...) {
  table <- data.frame(id = ids, lapply(list(...), function(column) signif(c(column), 10)))
  write.csv(table, gzfile(sprintf("tests/r/subgene/%s.csv.gz", name)), row.names = FALSE)
}
prepared <- function(counts) {
  y <- DGEList(counts)
  normLibSizes(y[filterByExpr(y, group = sheet$group), , keep.lib.sizes = FALSE])
}

y <- prepared(as.matrix(read.csv("examples/exons.csv", row.names = 1)))
genes <- sub(":.*", "", rownames(y))
edger_usage <- function(name, fit, ...) {
  found <- diffSpliceDGE(fit, geneid = genes, exonid = rownames(y), verbose = FALSE, ...)
  save(paste0("usage-", name), found$genes$ExonID, log2fc = found$coefficients / log(2), pvalue = found$exon.p.value)
  save(paste0("usage-", name, "-genes"), found$gene.genes$GeneID, statistic = found$gene.F %||% found$gene.LR,
       pvalue = found$gene.p.value, simes_pvalue = found$gene.Simes.p.value)
}
edger_usage("ql", glmQLFit(y, design))
edger_usage("ql-legacy", glmQLFit(estimateDisp(y, design), design, legacy = TRUE))
edger_usage("lrt", glmFit(estimateDisp(y, design), design))
edger_usage("weights", glmFit(estimateGLMRobustDisp(y, design), design))
edger_usage("means", glmQLFit(y, model.matrix(~ 0 + group, sheet)), contrast = c(-1, 1))
voom_usage <- function(name, robust) {
  found <- diffSplice(lmFit(voom(y, design), design), genes, rownames(y), robust = robust, verbose = FALSE)
  save(paste0("usage-", name), found$genes$ExonID, log2fc = found$coefficients[, 3], pvalue = found$p.value[, 3])
  save(paste0("usage-", name, "-genes"), found$gene.genes$GeneID, statistic = found$gene.F[, 3],
       pvalue = found$gene.F.p.value[, 3], simes_pvalue = found$gene.simes.p.value[, 3])
}
voom_usage("voom", FALSE)
# The robust tests get some outliers.
counts <- as.matrix(read.csv("examples/exons.csv", row.names = 1))
counts[1:10, c(1, 8)] <- 100 * counts[1:10, c(1, 8)]
y <- prepared(counts); genes <- sub(":.*", "", rownames(y))
edger_usage("ql-robust", glmQLFit(y, design, robust = TRUE))
voom_usage("voom-robust", TRUE)

caught <- catchSalmon(file.path("examples/salmon", rownames(sheet)), verbose = FALSE)
save("overdispersion", rownames(caught$counts), overdispersion = caught$annotation$Overdispersion)
y <- prepared(caught$counts / caught$annotation$Overdispersion)
found <- glmQLFTest(glmQLFit(y, design))$table
save("transcripts", rownames(y), log2fc = found$logFC, pvalue = found$PValue)

sites <- readBismark2DGE(sprintf("examples/bismark/%s.bismark.cov.gz", rownames(sheet)), verbose = FALSE)
rownames(sites) <- sub("-", ":", rownames(sites))
methylation <- function(name, counts, design, test, coef = ncol(design), least = 8, samples = nrow(sheet)) {
  me <- counts[, c(TRUE, FALSE)]; un <- counts[, c(FALSE, TRUE)]
  y <- DGEList(counts[rowSums(me + un >= least) >= samples & rowSums(me) > 0 & rowSums(un) > 0, ])
  y$samples$lib.size <- rep(colMeans(matrix(y$samples$lib.size, 2)), each = 2)
  paired <- modelMatrixMeth(design); coef <- nrow(sheet) + coef
  found <- switch(test,
    ql = glmQLFTest(glmQLFit(y, paired), coef),
    lrt = glmLRT(glmFit(estimateDisp(y, paired, trend.method = "none"), paired), coef),
    trend = glmLRT(glmFit(estimateDisp(y, paired), paired), coef))$table
  save(paste0("methylation-", name), rownames(y), log2fc = found[[1]], pvalue = found$PValue)
}
for (test in c("ql", "lrt", "trend")) methylation(test, sites$counts, design, test)
methylation("slope", sites$counts, model.matrix(~ group + age, sheet), "ql")
methylation("reduced", sites$counts, design, "lrt", coef = 2:3)
methylation("shallow", sites$counts, design, "lrt", least = 10, samples = 6)
regions <- read.delim("examples/regions.bed", header = FALSE)
sums <- t(sapply(seq_len(nrow(regions)), function(i) with(sites$genes,
  colSums(sites$counts[Chr == regions[i, 1] & Locus > regions[i, 2] & Locus <= regions[i, 3], ]))))
rownames(sums) <- regions[[4]]
for (test in c("ql", "lrt")) methylation(paste0("regions-", test), sums, design, test)
