# Writes simulated data, and what limma, t.test, samr, NOISeq and qvalue make of them. Run from this folder.
suppressMessages({library(edgeR); library(samr)})
set.seed(3)
genes <- 300
s <- data.frame(row.names = sprintf("s%02d", 1:18), group = rep(c("a", "b", "c"), 6), cell = rep(c("x", "y"), each = 9),
                age = sample(20:70, 18), pair = rep(paste0("p", 1:6), each = 3),
                donor = paste0("d", c(1, 1, 1, 2, 2, 3, 4, 4, 5, 6, 6, 6, 7, 7, 3, 8, 9, 9)))
effect <- function(column, sd, share = 1) {
  levels <- as.integer(factor(column))
  (matrix(rnorm(genes * max(levels), 0, sd), genes) * (runif(genes) < share))[, levels]
}
means <- exp(rnorm(genes, 4.5, 1.6) + effect(s$group, 0.8, 0.25) + effect(s$cell, 0.3) + effect(s$donor, 0.25) +
             outer(rep(1, genes), rnorm(18, 0, 0.2)) + outer(rnorm(genes, 0, 0.7), 1:18 == 5))
x <- matrix(rnbinom(length(means), mu = means, size = rchisq(genes, 6) * 4), genes,
            dimnames = list(sprintf("g%03d", 1:genes), rownames(s)))
save <- function(table, name) write.csv(table, gzfile(paste0(name, ".csv.gz")))
save(x, "counts"); save(s, "samples")

results <- data.frame(row.names = rownames(x))
keep <- function(name, ids, ...) {
  columns <- list(...)
  for (column in names(columns)) results[ids, paste(name, column)] <<- signif(as.numeric(columns[[column]]), 9)
}
moderated <- function(name, fit, coef, lfc = 0, ...) {
  fit <- if (lfc) treat(fit, lfc = lfc, ...) else eBayes(fit, ...)
  top <- topTable(fit, coef = coef, number = Inf, sort.by = "none", confint = TRUE)
  keep(name, rownames(top), pvalue = top$P.Value, statistic = if (length(coef) > 1) top[["F"]] else top$t)
  if (length(coef) == 1) keep(name, rownames(top), log2fc = top$logFC, log2fc_low = top$CI.L)
  if (!is.null(top[["B"]])) keep(name, rownames(top), log_odds = top$B)
}
prepared <- function(...) { y <- DGEList(x); normLibSizes(y[filterByExpr(y, ...), , keep.lib.sizes = FALSE]) }
y <- prepared(group = s$group)
X <- model.matrix(~ group, s); Xc <- model.matrix(~ cell + group, s)

moderated("voom", lmFit(voom(y, X), X), "groupb")
moderated("voom-blocks", lmFit(voom(y, Xc), Xc), "groupb")
moderated("voom-f", lmFit(voom(y, Xc), Xc), c("groupb", "groupc"))
moderated("voom-threshold", lmFit(voom(y, X), X), "groupb", lfc = 0.5)
moderated("voom-robust", lmFit(voom(y, X), X), "groupb", robust = TRUE)
Xs <- model.matrix(~ group + age, s)
moderated("voom-slope", lmFit(voom(prepared(design = cbind(1, s$age)), Xs), Xs), "age")
Xi <- model.matrix(~ cell * group, transform(s, cell = factor(cell, c("y", "x"))))
moderated("voom-at", lmFit(voom(y, Xi), Xi), "groupb")
moderated("voom-weights", lmFit(voomWithQualityWeights(y, Xc), Xc), "groupb")
blocked <- function(v) lmFit(v, X, block = s$donor, correlation = duplicateCorrelation(v, X, block = s$donor)$consensus)
repeated <- function(voom) blocked(voom(y, X, block = s$donor, correlation = blocked(voom(y, X))$correlation))
fit <- repeated(voom)
moderated("voom-donor", fit, "groupb"); moderated("voom-donor-f", fit, c("groupb", "groupc"))
moderated("voom-donor-weights", repeated(voomWithQualityWeights), "groupb")

v <- cpm(y, log = TRUE)
moderated("limma", lmFit(v, Xc), "groupb")
moderated("limma-trend-robust", lmFit(v, Xc), "groupb", trend = TRUE, robust = TRUE)
moderated("limma-donor", blocked(v), "groupb")
cells <- model.matrix(~ 0 + group, s)
moderated("limma-matrix", contrasts.fit(lmFit(v, cells), cbind(c(-1, 0.5, 0.5))), 1)
gaps <- round(log2(x + 1), 3)
gaps[runif(length(gaps)) < 0.15] <- NA
gaps[1, s$group == "b"] <- NA; gaps[2, s$group == "c"] <- NA; gaps[3, -(1:2)] <- NA; gaps[3, 1:2] <- c(4, 6)
save(gaps, "gaps")
fit <- suppressWarnings(lmFit(gaps, Xc))
moderated("gaps", fit, "groupb"); moderated("gaps-f", fit, c("groupb", "groupc"))
moderated("gaps-trend-robust", fit, "groupb", trend = TRUE, robust = TRUE)
save(signif(normalizeQuantiles(gaps[1:100, 1:5]), 10), "quantiles")

a <- s$group == "a"; b <- s$group == "b"
t_test <- function(name, ...) {
  tests <- apply(v, 1, function(r) with(t.test(r[b], r[a], ...), c(statistic, p.value, conf.int[1])))
  keep(name, rownames(v), statistic = tests[1, ], pvalue = tests[2, ], log2fc_low = tests[3, ])
}
t_test("welch"); t_test("student", var.equal = TRUE); t_test("paired", paired = TRUE)

noiseq_input <- function(chosen) NOISeq::readData(x[, chosen], data.frame(g = factor(s$group[chosen])))
for (name in c("noiseqbio", "noiseqbio-few")) {
  chosen <- which(a | b)[if (name == "noiseqbio") 1:12 else 1:6]
  capture.output(runs <- lapply(1:20, function(seed)
    NOISeq::noiseqbio(noiseq_input(chosen), norm = "tmm", factor = "g", cv.cutoff = 100, random.seed = seed)@results[[1]]))
  r <- transform(runs[[1]], prob = rowMeans(sapply(runs, `[[`, "prob")))
  keep(name, rownames(r), log2fc = -r$log2FC, statistic = -r$theta, probability = r$prob)  # R gives a over b
}
for (replicates in c("biological", "technical", "no")) {
  chosen <- if (replicates == "no") 1:2 else which(a | b)
  capture.output(r <- NOISeq::noiseq(noiseq_input(chosen), norm = "tmm", factor = "g", replicates = replicates)@results[[1]])
  keep(paste0("noiseq-", replicates), rownames(r), log2fc = -r$M, statistic = -r$ranking, probability = r$prob)
}

# Groups with no reads, and zeros that are only low counts.
sparse <- x
sparse[1:40, a] <- 0; sparse[31:60, b] <- 0; sparse[61:70, s$cell == "x"] <- 0; sparse[71:120, ][runif(900) < 0.3] <- 0
given <- matrix(round(runif(length(x), 0.2, 3), 2) * (runif(length(x)) > 0.03), genes, dimnames = dimnames(x))
save(sparse, "sparse"); save(given, "weights")
z <- DGEList(sparse); z <- normLibSizes(z[filterByExpr(z, group = s$group), , keep.lib.sizes = FALSE])
zeros <- function(name, design, ...) moderated(name, suppressMessages(voomLmFit(z, design, ...)), "groupb")
zeros("zeros", Xc); zeros("zeros-slope", Xs); zeros("zeros-weights", Xc, sample.weights = TRUE)
zeros("zeros-donor", X, block = s$donor); zeros("zeros-donor-weights", X, block = s$donor, sample.weights = TRUE)
zeros("zeros-given", Xc, prior.weights = given[rownames(z), ])
e <- voom(y, Xc, weights = given[rownames(y), ])
moderated("voom-given", lmFit(e, Xc, weights = e$weights * given[rownames(y), ]), "groupb")
moderated("limma-given", lmFit(v, Xc, weights = given[rownames(y), ]), "groupb", trend = TRUE)
moderated("limma-weights", lmFit(v, Xc, weights = arrayWeights(v, Xc)), "groupb")
moderated("gaps-weights", suppressWarnings(lmFit(gaps, Xc, weights = arrayWeights(gaps, Xc))), "groupb")
moderated("gaps-donor", suppressWarnings(blocked(gaps)), "groupb")
save(signif(removeBatchEffect(gaps[1:40, ], s$cell, covariates = s$age, group = s$group), 10), "batch_removed")
save(results, "results")

set.seed(4)
# SAM chooses its fudge factor only from 500 genes up. Its shuffles are saved, since no seed would give them again.
logs <- round(matrix(rnorm(600 * 10, 8, sqrt(0.5 / rchisq(600, 4))), 600) + outer(rnorm(600) * (1:600 < 120), rep(1:0, each = 5)), 3)
sam <- data.frame(logs); shuffles <- list()
for (name in c("unpaired", "paired")) {
  data <- list(x = logs, y = if (name == "paired") c(1:5, -(1:5)) else rep(2:1, each = 5), geneid = 1:600, genenames = 1:600, logged2 = TRUE)
  capture.output(fit <- samr(data, resp.type = paste("Two class", name), nperms = 30), deltas <- samr.compute.delta.table(fit))
  found <- samr.compute.siggenes.table(fit, 0, data, deltas, all.genes = TRUE)
  found <- rbind(found$genes.up, found$genes.lo)
  sam[as.integer(found[, "Gene ID"]), paste(name, "padj")] <- signif(as.numeric(found[, "q-value(%)"]) / 100, 9)
  sam[paste(name, c("statistic", "pvalue"))] <- signif(cbind(fit$tt, samr.pvalues.from.perms(fit$tt, fit$ttstar)), 9)
  shuffles[[name]] <- t(apply(fit$permsy, 1, function(y) if (name == "paired") match(data$y, y) else order(-y))) - 1
}
save(sam, "sam"); save(data.frame(test = rep(names(shuffles), sapply(shuffles, nrow)), do.call(rbind, shuffles)), "sam_shuffles")

p <- signif(c(runif(700), rbeta(300, 0.2, 5)), 5)
save(with(qvalue::qvalue(p), data.frame(p, q = signif(qvalues, 8), pi0)), "qvalues")
