# Simulates salmon's output, and saves what tximport makes of it. Run in this folder: Rscript make.R
set.seed(1)
gene <- sample(sprintf("G%02d", 1:40), 100, replace = TRUE)
transcript <- sprintf("T%03d.1", seq_along(gene))
length <- sample(400:5000, 100)
level <- exp(rnorm(100, 4, 1.5))
write.csv(data.frame(transcript, gene)[-(1:3), ], "tx2gene.csv", row.names = FALSE)
files <- setNames(sprintf("quants/s%d/quant.sf", 1:6), sprintf("s%d", 1:6))
for (i in 1:6) {
  effective <- round(length - runif(100, 100, 300), 3)
  reads <- round(rnbinom(100, mu = level, size = 5) * runif(100, 0.9, 1.1), 3)
  reads[gene == gene[10] | (i <= 2 & gene == gene[20])] <- 0
  tpm <- reads / effective / sum(reads / effective) * 1e6
  dir.create(dirname(files[i]), recursive = TRUE, showWarnings = FALSE)
  quant <- data.frame(Name = transcript, Length = length, EffectiveLength = effective, TPM = tpm, NumReads = reads)
  write.table(quant, files[i], sep = "\t", quote = FALSE, row.names = FALSE)
}
import <- function(...) tximport::tximport(files, "salmon", tx2gene = read.csv("tx2gene.csv"), dropInfReps = TRUE, ...)
plain <- import()
write.csv(plain$counts, "counts.csv")
write.csv(plain$length, "lengths.csv")
write.csv(t(t(plain$abundance) / colSums(plain$abundance)) * 1e6, "tpm.csv")
scaled <- import(countsFromAbundance = "lengthScaledTPM")$counts
write.csv(scaled, "scaled.csv")

group <- factor(rep(c("a", "b"), each = 3))
batch <- c("x", "y", "z", "x", "x", "y")
rin <- c(7.1, 8.4, 6.2, 9, 7.7, 8)
adjusted <- limma::removeBatchEffect(log2(scaled + 1), batch, covariates = rin, design = model.matrix(~group))
write.csv(adjusted, "without_batch.csv")

# The two recipes of tximport's vignette for offsets.
suppressMessages({library(DESeq2); library(edgeR)})
dds <- DESeq(DESeqDataSetFromTximport(plain, data.frame(group), ~group), fitType = "mean", quiet = TRUE)
found <- results(dds)
write.csv(data.frame(log2fc = found$log2FoldChange, pvalue = found$pvalue, row.names = rownames(found)), "deseq2.csv")
write.csv(counts(dds, normalized = TRUE), "deseq2_normalized.csv")

relative <- plain$length / exp(rowMeans(log(plain$length)))
sizes <- normLibSizes(plain$counts / relative) * colSums(plain$counts / relative)
y <- scaleOffset(DGEList(plain$counts), log(sweep(relative, 2, sizes, "*")))
y <- y[rowSums(y$counts) > 0, ]
found <- glmLRT(glmFit(y, model.matrix(~group), dispersion = 0.2))$table
write.csv(data.frame(log2fc = found$logFC, pvalue = found$PValue, row.names = rownames(found)), "edger.csv")
