# Saves DESeq2's results on simulated counts. Run from this folder with DESeq2 1.52: Rscript make.R
suppressMessages(library(DESeq2))
set.seed(1)
genes <- 400
samples <- data.frame(
  row.names = sprintf("s%02d", 1:36), group = factor(rep(c("a", "b", "c"), c(16, 16, 4))),
  batch = factor(rep(c("x", "y"), 18)), age = round(runif(36, 20, 70)) / 10
)
level <- rlnorm(genes, 3.5, 2)
effects <- matrix(rnorm(genes * 3) * (runif(genes) < 0.4), genes)[, samples$group]
means <- outer(level, runif(36, 0.6, 1.6)) * 2^effects
counts <- matrix(rnbinom(length(means), mu = means, size = 1 / ((0.08 + 2 / level) * rlnorm(genes, 0, 0.7))), genes,
                 dimnames = list(sprintf("g%03d", 1:genes), rownames(samples)))
counts[cbind(11:46, 1:36)] <- counts[cbind(11:46, 1:36)] * 40 + 200  # an outlier in each sample
counts[1, ] <- 0
counts[2, ] <- c(900, rep(0, 35))                                    # reads in one sample
counts[3, 1:16] <- 0                                                 # a group of zeros
counts[4, 1:32] <- 0                                                 # both compared groups zero

lengths <- 1500 * exp(0.3 * sin(0.7 * outer(1:genes, 1:36)))

save <- function(table, name) write.csv(table, gzfile(paste0(name, ".csv.gz")), quote = FALSE, na = "")
save(counts, "counts")
save(samples, "samples")

small <- c(1:3, 17:19, 33:35)
dataset <- function(design, chosen = small) DESeqDataSetFromMatrix(counts[, chosen], droplevels(samples[chosen, ]), design)
run <- function(dds, ...) DESeq(dds, quiet = TRUE, ...)
tables <- list()
keep <- function(name, dds, r) {
  columns <- cbind(mean = r$baseMean, log2fc = r$log2FoldChange, log2fc_se = r$lfcSE, statistic = r$stat,
                   pvalue = r$pvalue, padj = r$padj, dispersion = dispersions(dds))
  tables[[name]] <<- data.frame(case = name, gene = rownames(r), signif(columns, 5))
}
ba <- c("group", "b", "a")
wald <- function(name, dds, ...) keep(name, dds, results(dds, contrast = ba, ...))

dds <- run(dataset(~group))
wald("plain", dds)
wald("threshold", dds, lfcThreshold = 0.5)
wald("within", dds, lfcThreshold = 1, altHypothesis = "lessAbs")
wald("greater", dds, lfcThreshold = 0.5, altHypothesis = "greater")
keep("weights", dds, results(dds, contrast = c(0, 1, 0)))
wald("unfiltered", dds, cooksCutoff = FALSE, independentFiltering = FALSE)
wald("holm", dds, pAdjustMethod = "holm", alpha = 0.05)
dds$group <- relevel(dds$group, "b")
dds <- nbinomWaldTest(dds, quiet = TRUE)
keep("normal", dds, lfcShrink(dds, coef = "group_c_vs_b", type = "normal", quiet = TRUE))

wald("two-a-group", run(dataset(~group, c(1, 2, 17, 18))))
wald("two-groups", run(dataset(~group, c(1:4, 17:20))))
wald("covariates", run(dataset(~ batch + age + group, c(1:6, 17:22))))
wald("mean-trend", run(dataset(~group), fitType = "mean"))
wald("local-trend", run(dataset(~group), fitType = "local"))
wald("poscounts", run(dataset(~group), sfType = "poscounts"))
wald("controls", run(estimateSizeFactors(dataset(~group), controlGenes = 101:200)))
wald("beta-prior", run(dataset(~ batch + group), betaPrior = TRUE))
wald("replaced", run(dataset(~group, 1:36)))
wald("not-replaced", run(dataset(~group, 1:36), minReplicatesForReplace = Inf))
wald("replaced-beta-prior", run(dataset(~group, 1:32), betaPrior = TRUE))

dds <- dataset(~group)
sizeFactors(dds) <- seq(0.6, 1.4, length = 9)
wald("own-factors", run(dds))
dds <- dataset(~group)
assays(dds, withDimnames = FALSE)$avgTxLength <- lengths[, small]
wald("lengths", run(dds))
dds <- dataset(~group)
normalizationFactors(dds) <- lengths[, small] / 1500
wald("gene-factors", run(dds))

wald("all-levels", run(dataset(~group, 1:36), test = "LRT", reduced = ~1))
wald("reduced", run(dataset(~ batch + age + group, c(1:6, 17:22)), test = "LRT", reduced = ~age))
wald("replaced-few-beta-prior", run(dataset(~group, c(1:7, 17:23, 33:35)), betaPrior = TRUE))
dds <- run(dataset(~ age + group))
keep("slope", dds, results(dds, name = "age"))
dds <- run(dataset(~ batch * group, c(1:6, 17:22)))
keep("at", dds, results(dds, contrast = list(c("group_b_vs_a", "batchy.groupb"))))
waves <- sin(outer(1:36, 1:8, function(i, k) i * i * k))
dds <- DESeqDataSetFromMatrix(counts, data.frame(samples, x = waves), reformulate(c(paste0("x.", 1:8), "group")))
wald("many-covariates", run(dds))
# Near 2^31 R's likelihood is mostly rounding noise, which would move the trend, so that gene has a case of its own.
counts[5, ] <- round(2^31 * seq(0.5, 0.99, length = 36))
wald("huge", run(dataset(~group)))
write.csv(do.call(rbind, tables), gzfile("results.csv.gz"), quote = FALSE, na = "", row.names = FALSE)

x <- counts[-5, small[1:6]]
grouped <- estimateSizeFactors(DESeqDataSetFromMatrix(x, droplevels(samples[small[1:6], ]), ~group))
with_lengths <- with_factors <- DESeqDataSetFromMatrix(x, samples[small[1:6], ], ~1)
assays(with_lengths, withDimnames = FALSE)$avgTxLength <- lengths[-5, small[1:6]]
normalizationFactors(with_factors) <- lengths[-5, small[1:6]] / 1500
transforms <- list(
  vst = varianceStabilizingTransformation(x), subset = vst(x, nsub = 100), design = assay(vst(grouped, FALSE, 100)),
  mean = varianceStabilizingTransformation(x, fitType = "mean"),
  local = varianceStabilizingTransformation(x, fitType = "local"), rlog = rlog(x),
  vst_lengths = assay(varianceStabilizingTransformation(with_lengths)), rlog_lengths = assay(rlog(with_lengths)),
  vst_factors = assay(varianceStabilizingTransformation(with_factors)), rlog_factors = assay(rlog(with_factors)),
  local_factors = assay(varianceStabilizingTransformation(with_factors, fitType = "local")),
  subset_factors = assay(vst(with_factors, nsub = 100))
)
save(signif(sapply(transforms, as.vector), 7), "transforms")
