# Saves edgeR 4.10's results on simulated counts. Run from this folder.
suppressMessages(library(edgeR))
set.seed(4)
save <- function(table, name) write.csv(signif(as.matrix(table), 10), gzfile(paste0(name, ".csv.gz")))

genes <- 400
s <- data.frame(group = rep(c("a", "b", "c"), c(4, 5, 3)), batch = rep(c("x", "y"), 6), age = round(runif(12, 20, 70)),
                row.names = sprintf("s%02d", 1:12))
level <- exp(runif(genes, -0.5, 7))
effects <- matrix(rnorm(3 * genes) * (runif(3 * genes) < 0.2), genes)[, factor(s$group)]
means <- level * exp(effects + outer(rnorm(genes, sd = 0.2), s$batch == "y")) * rep(exp(rnorm(12, sd = 0.4)), each = genes)
x <- matrix(rnbinom(12 * genes, mu = means, size = 1 / ((0.05 + 0.5 / level) * exp(rnorm(genes, sd = 0.6)))), genes,
            dimnames = list(sprintf("g%03d", 1:genes), rownames(s)))
x[1:8, s$group == "a"] <- 0
x[5:12, s$group == "b"] <- 0
x[13:16, s$batch == "x"] <- 0
x[17:20, ] <- 0; x[cbind(17:20, 1:4)] <- c(1, 3, 6, 900)
x[cbind(21:32, 1:12)] <- 20 * x[cbind(21:32, 1:12)] + 50
x <- x[rowSums(x) > 0, ]
write.csv(x, gzfile("counts.csv.gz")); write.csv(s, "samples.csv")
# Both are rebuilt in the tests.
cell <- outer(seq_len(nrow(x)), 1:12)
wave <- exp(0.3 * sin(0.7 * cell)); fractional <- x * (1 + 0.2 * cos(cell))

groups <- model.matrix(~group, s); additive <- model.matrix(~batch + group, s); slope <- model.matrix(~batch + age, s)
start <- function(counts = x, method = "TMM") normLibSizes(DGEList(counts, group = s$group), method = method)
plain <- estimateDisp(start(), groups); adjusted <- estimateDisp(start(), additive)
robust <- estimateDisp(start(), groups, robust = TRUE); classic <- suppressMessages(estimateDisp(start()))
weighted <- estimateGLMRobustDisp(start(), groups)
ql <- glmQLFit(start(), groups); legacy <- glmQLFit(plain, groups, legacy = TRUE)
with_offsets <- function(y, offsets) estimateDisp(scaleOffset(y, offsets), groups)
relative <- wave / exp(rowMeans(log(wave)))
by_length <- log(sweep(relative, 2, normLibSizes(x / relative) * colSums(x / relative), "*"))
two <- normLibSizes(DGEList(x[, c(1, 5)][rowSums(x[, c(1, 5)]) > 0, ], group = c("a", "b")))

tests <- list(
  ql = glmQLFTest(ql, 2),
  ql_additive = glmQLFTest(glmQLFit(start(), additive, robust = TRUE), 3),
  ql_slope = glmQLFTest(glmQLFit(start(), slope), 3),
  ql_all_levels = glmQLFTest(ql, 2:3),
  ql_weights = glmQLFTest(ql, contrast = c(0, 0.5, -1)),
  ql_threshold = glmTreat(ql, 2, lfc = 0.5),
  ql_trended = glmQLFTest(glmQLFit(plain, groups, dispersion = plain$trended.dispersion), 2),
  ql_classic = glmQLFTest(glmQLFit(classic, groups), 2),
  ql_given = glmQLFTest(glmQLFit(start(), groups, dispersion = 1.2), 2),
  ql_outliers = glmQLFTest(glmQLFit(weighted, groups), 2),
  ql_fractional = glmQLFTest(glmQLFit(start(fractional), groups), 2),
  legacy = glmQLFTest(legacy, 2),
  legacy_additive = glmQLFTest(glmQLFit(adjusted, additive, legacy = TRUE, robust = TRUE), 3),
  legacy_threshold = glmTreat(legacy, 2, lfc = 0.5),
  legacy_outliers = glmQLFTest(glmQLFit(weighted, groups, legacy = TRUE), 2),
  lrt = glmLRT(glmFit(plain, groups), 2),
  lrt_additive = glmLRT(glmFit(adjusted, additive), 3:4),
  lrt_threshold = glmTreat(glmFit(plain, groups), contrast = c(0, -1, 1), lfc = 1),
  lrt_common = glmLRT(glmFit(plain, groups, dispersion = plain$common.dispersion), 2),
  lrt_trended = glmLRT(glmFit(plain, groups, dispersion = plain$trended.dispersion, prior.count = 2), 2),
  lrt_outliers = glmLRT(glmFit(weighted, groups), 2),
  lrt_fractional = glmLRT(glmFit(estimateDisp(start(fractional), groups), groups), 2),
  lrt_lengths = glmLRT(glmFit(with_offsets(DGEList(x), by_length), groups), 2),
  lrt_factors = glmLRT(glmFit(with_offsets(DGEList(x), log(wave)), groups), 2),
  lrt_rle = glmLRT(glmFit(estimateDisp(start(method = "RLE"), groups), groups), 2),
  lrt_unreplicated = glmLRT(glmFit(two, cbind(1, 0:1), dispersion = 0.16)),
  exact = exactTest(plain),
  exact_summed = exactTest(plain, big.count = Inf),
  exact_classic = exactTest(classic, c("c", "b")),
  exact_fractional = exactTest(estimateDisp(start(fractional), groups)),
  exact_unreplicated = exactTest(two, dispersion = 0.16)
)
column <- function(name) sapply(tests, function(test) (test$table[[name]] %||% NA)[match(rownames(x), rownames(test$table))])
save(`rownames<-`(column("PValue"), rownames(x)), "pvalues"); save(`rownames<-`(column("logFC"), rownames(x)), "log2fcs")

estimates <- function(y) data.frame(log_cpm = y$AveLogCPM, common_dispersion = y$common.dispersion %||% NA,
                                    trend_dispersion = y$trended.dispersion, dispersion = y$tagwise.dispersion)
quasi <- function(fit) data.frame(dispersion = fit$dispersion, df = fit$df.residual.zeros %||% fit$df.residual.adj,
                                  prior_variance = fit$s2.prior, moderated_variance = fit$s2.post)
fits <- c(lapply(list(plain = plain, adjusted = adjusted, robust = robust, classic = classic, weighted = weighted), estimates),
          list(ql = quasi(ql), legacy = quasi(legacy)))
save(`rownames<-`(do.call(cbind, fits), rownames(x)), "genes")

sparse <- x %/% 150
methods <- c(tmm = "TMM", tmmwsp = "TMMwsp", upperquartile = "upperquartile", rle = "RLE")
save(cbind(sapply(methods, function(method) normLibSizes(x, method = method)),
           sparse = normLibSizes(sparse, method = "TMMwsp")), "factors")
