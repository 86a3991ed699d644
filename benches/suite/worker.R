# How R does the jobs. It is a worker: see worker.py for what it reads and prints, and studies.py for the folder.
suppressMessages({library(DESeq2); library(edgeR)})

load_study <- function(job, folder) {
  table <- function(name) read.delim(file.path(folder, name), row.names = 1, stringsAsFactors = TRUE)
  sheet <- table("samples.tsv")
  matrix_in <- function(name) {
    path <- file.path(folder, name)
    values <- matrix(readBin(path, "integer", file.size(path) / 8, size = 8), ncol = nrow(sheet))
    row <- seq_len(nrow(values)) - 1
    `dimnames<-`(values, list(sprintf("gene%d:%d", row %/% 8, row %% 8), rownames(sheet)))
  }
  counts <- matrix_in("counts.bin")
  list(
    folder = folder, sheet = sheet, counts = counts, group = sheet$group, design = as.matrix(table("design.tsv")),
    logged = if (job %in% c("limma-log2", "rank-sum", "writing")) log2(cpm(counts) + 1),
    methylated = if (job == "methylation") matrix_in("methylated.bin")
  )
}

filtered <- function(s) {
  y <- DGEList(s$counts, group = s$group)
  normLibSizes(y[filterByExpr(y), , keep.lib.sizes = FALSE])
}
by_gene <- function(values, group, test, ...) {
  first <- group == "g01"; second <- group == "g00"
  p.adjust(apply(values, 1, function(x) test(x[first], x[second], ...)$p.value), "BH")
}
moderated <- function(values, design, ...) topTable(eBayes(lmFit(values, design, ...)), ncol(design), Inf, sort.by = "none")
ranked <- function(test) topTags(test, Inf, sort.by = "none")
quasi <- function(s, ...) ranked(glmQLFTest(glmQLFit(filtered(s), s$design, ...)))
deseq <- function(s, ...) DESeq(DESeqDataSetFromMatrix(s$counts, s$sheet, reformulate(names(s$sheet)[-1])), quiet = TRUE, ...)
shrunken <- function(s, type) lfcShrink(deseq(s), "group_g01_vs_g00", type = type, quiet = TRUE)

jobs <- list(
  wilcoxon = function(s) {
    if ("x0" %in% names(s$sheet)) stop("none")
    paired <- "pair" %in% names(s$sheet)
    values <- cpm(filtered(s))
    by_gene(if (paired) log2(values + 1) else values, s$group, wilcox.test, paired = paired)
  },
  voom = function(s) moderated(voom(filtered(s), s$design), s$design),
  edger = quasi,
  deseq2 = function(s) results(deseq(s), c("group", "g01", "g00")),
  "voom-block" = function(s) {
    y <- filtered(s); donor <- s$sheet$donor
    within <- function(v) duplicateCorrelation(v, s$design, block = donor)$consensus
    v <- voom(y, s$design, block = donor, correlation = within(voom(y, s$design)))
    moderated(v, s$design, block = donor, correlation = within(v))
  },
  "voom-weights" = function(s) moderated(voomWithQualityWeights(filtered(s), s$design), s$design),
  "edger-legacy" = function(s) ranked(glmQLFTest(glmQLFit(estimateDisp(filtered(s), s$design), s$design, legacy = TRUE))),
  "edger-lrt" = function(s) ranked(glmLRT(glmFit(estimateDisp(filtered(s), s$design), s$design))),
  "edger-exact" = function(s) ranked(exactTest(estimateDisp(filtered(s), s$design))),
  "edger-robust" = function(s) quasi(s, robust = TRUE),
  "deseq2-lrt" = function(s) results(deseq(s, test = "LRT", reduced = ~1)),
  "deseq2-normal" = function(s) shrunken(s, "normal"),
  "deseq2-apeglm" = function(s) shrunken(s, "apeglm"),
  limma = function(s) moderated(cpm(filtered(s), log = TRUE), s$design),
  "limma-log2" = function(s) moderated(s$logged, s$design),
  ttest = function(s) by_gene(cpm(filtered(s), log = TRUE), s$group, t.test),
  sam = function(s) {
    values <- cpm(filtered(s), log = TRUE)
    data <- list(x = values, y = as.integer(s$group), geneid = rownames(values), genenames = rownames(values), logged2 = TRUE)
    fit <- samr::samr(data, resp.type = "Two class unpaired", nperms = 100)
    samr::samr.compute.siggenes.table(fit, 0, data, samr::samr.compute.delta.table(fit), all.genes = TRUE)
  },
  noiseq = function(s) {
    NOISeq::noiseqbio(NOISeq::readData(s$counts, factors = s$sheet), norm = "tmm", factor = "group", cv.cutoff = 100)
  },
  dearseq = function(s) {
    dearseq::dear_seq(
      exprmat = cpm(filtered(s), log = TRUE), covariates = s$design[, 1, drop = FALSE], preprocessed = TRUE,
      variables2test = s$design[, 2, drop = FALSE], which_test = "asymptotic", parallel_comp = FALSE, progressbar = FALSE
    )
  },
  "audit-wilcoxon" = function(s) {
    values <- cpm(filtered(s))
    for (shuffle in 0:100) by_gene(values, sample(s$group), wilcox.test)
  },
  "audit-voom" = function(s) {
    y <- filtered(s)
    for (shuffle in 0:20) {
      design <- s$design[sample(nrow(s$design)), ]
      moderated(voom(y, design), design)
    }
  },
  usage = function(s) {
    y <- filtered(s)
    diffSpliceDGE(glmQLFit(y, s$design), geneid = sub(":.*", "", rownames(y)), exonid = rownames(y), verbose = FALSE)
  },
  methylation = function(s) {
    samples <- seq_len(ncol(s$counts))
    reads <- cbind(s$methylated, s$counts - s$methylated)[rowSums(s$counts < 8) == 0, order(c(samples, samples))]
    y <- DGEList(unname(reads), lib.size = rep(colSums(s$counts) / 2, each = 2))
    ranked(glmQLFTest(glmQLFit(y, modelMatrixMeth(s$design))))
  },
  tmm = function(s) normLibSizes(s$counts),
  "size-factors" = function(s) estimateSizeFactorsForMatrix(s$counts),
  vst = function(s) vst(s$counts),
  reading = function(s) data.table::fread(file.path(s$folder, "counts.tsv")),
  writing = function(s) {
    table <- as.data.frame(s$logged)
    data.table::fwrite(table, file.path(s$folder, "out.tsv"), sep = "\t", row.names = TRUE)
  },
  "rank-sum" = function(s) by_gene(s$logged, s$group, wilcox.test)
)
needs <- c("deseq2-apeglm" = "apeglm", sam = "samr", noiseq = "NOISeq", dearseq = "dearseq", reading = "data.table", writing = "data.table")
jobs[names(needs)[!needs %in% .packages(all.available = TRUE)]] <- NULL
if (!is.null(jobs$reading)) data.table::setDTthreads(percent = 100)

best_time <- function(job, folder, patience) {
  study <- load_study(job, folder)
  times <- c()
  while (!length(times) || (length(times) < 5 && sum(times) < as.numeric(patience))) {
    start <- Sys.time()
    jobs[[job]](study)
    times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
  }
  paste0("ok\t", min(times))
}
failure <- function(error) if (conditionMessage(error) == "none") "none" else paste0("fails\t", gsub("\\s+", " ", conditionMessage(error)))

packages <- c("DESeq2", "edgeR", "limma")
versions <- toString(paste(packages, sapply(packages, packageDescription, fields = "Version")))
cat(sprintf("%s (%s)\t%s\n", getRversion(), versions, paste(names(jobs), collapse = " ")))
requests <- file("stdin", "r")
while (length(request <- readLines(requests, 1))) {
  capture.output(answer <- tryCatch(do.call(best_time, as.list(strsplit(request, "\t")[[1]])), error = failure))
  writeLines(answer)
  flush(stdout())
}
