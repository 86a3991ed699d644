# The R side of suite.py. Usage: Rscript suite.R FOLDER DESIGN METHOD. Prints the seconds taken, loading aside.
arguments <- commandArgs(TRUE)
suppressMessages(library(if (arguments[3] == "deseq2") "DESeq2" else "edgeR", character.only = TRUE))
counts <- as.matrix(read.csv(file.path(arguments[1], "counts.csv"), row.names = 1))
samples <- read.csv(file.path(arguments[1], "samples.csv"), row.names = 1, stringsAsFactors = TRUE)
formula <- as.formula(arguments[2])
design <- model.matrix(formula, samples)

filtered <- function() normLibSizes(DGEList(counts[filterByExpr(counts, group = samples$group), ]))
moderated <- function(values) topTable(eBayes(lmFit(values, design)), "groupg01", Inf)
methods <- list(
  wilcoxon = function() {
    apply(cpm(filtered()), 1, function(x) wilcox.test(x[samples$group == "g01"], x[samples$group == "g00"])$p.value)
  },
  voom = function() moderated(voom(filtered(), design)),
  limma = function() moderated(cpm(filtered(), log = TRUE)),
  edger = function() topTags(glmQLFTest(glmQLFit(filtered(), design), coef = "groupg01"), Inf),
  deseq2 = function() results(DESeq(DESeqDataSetFromMatrix(counts, samples, formula)), c("group", "g01", "g00"))
)
cat(system.time(methods[[arguments[3]]]())[["elapsed"]])
