# Saves DESeq2's gene-wise dispersions where rounding decides its search. Run from this folder: Rscript make_genewise.R
suppressMessages(library(DESeq2))
set.seed(1)
factors <- seq(0.7, 1.4, length = 8)
genewise <- function(level, dispersion) {
  counts <- matrix(rnbinom(8 * length(level), mu = outer(level, factors), size = 1 / dispersion), ncol = 8)
  dds <- DESeqDataSetFromMatrix(counts, data.frame(group = factor(rep(c("a", "b"), 4))), ~group)
  sizeFactors(dds) <- factors
  found <- mcols(estimateDispersionsGeneEst(dds, quiet = TRUE))
  data.frame(counts, dispersion = signif(found$dispGeneEst, 6), steps = found$dispGeneIter)
}
# In deep genes the last gains are lost in rounding. Shallow ones may have a peak that R's grid cannot see.
deep <- genewise(rlnorm(1000, 10, 1), 0.02)
shallow <- subset(genewise(rlnorm(200000, 3, 0.7), 0.005), steps == 100 & dispersion < 2e-4)
write.csv(rbind(cbind(kind = "deep", deep), cbind(kind = "shallow", shallow)), gzfile("genewise.csv.gz"), row.names = FALSE)
