# Rank tests of simulated counts. Run in this folder: Rscript make.R
suppressMessages({library(edgeR); library(MASS)})
set.seed(1)
s <- data.frame(group = rep(c("a", "b"), 12), pair = paste0("p", rep(1:12, each = 2)),
                batch = rep(c("x", "y"), c(10, 14)), kind = rep(c("k", "l", "m"), 8), row.names = paste0("s", 1:24))
s$age <- round(rnorm(24, 50 + 8 * (s$group == "b"), 10), 1)
means <- exp(rnorm(80, 4.5, 1.5) + outer(rnorm(80, 0, 0.5), s$group == "b") + outer(rnorm(80, 0, 0.03), s$age - 50))
x <- matrix(rnbinom(length(means), mu = means, size = 3), 80, dimnames = list(paste0("g", 1:80), rownames(s)))
v <- cpm(normLibSizes(DGEList(x)))
b <- s$group == "b"

blocked <- function(r) {
  score <- ave(r, s$batch, FUN = function(z) rank(z) / (length(z) + 1))
  as.numeric(coin::pvalue(coin::independence_test(score ~ factor(s$group) | factor(s$batch))))
}
adjusted <- function(r) {
  y <- factor(rank(r))
  fit <- polr(y ~ scale(s$age) + s$batch, control = list(reltol = 1e-14, maxit = 5000))
  cuts <- c(-Inf, fit$zeta, Inf)
  residual <- plogis(cuts[as.integer(y) + 1] - fit$lp) + plogis(cuts[as.integer(y)] - fit$lp) - 1
  summary(lm(residual ~ s$age + s$batch + b))$coefficients["bTRUE", 4]
}
p <- suppressWarnings(t(apply(v, 1, function(r) c(
  rank_sum = wilcox.test(r[b], r[!b])$p.value,
  greater = wilcox.test(r[b], r[!b], "greater")$p.value,
  paired = wilcox.test(log2(r[b] + 1), log2(r[!b] + 1), paired = TRUE)$p.value,
  blocked = blocked(r), kruskal = kruskal.test(r, s$kind)$p.value, adjusted = adjusted(r)))))
# Small counts, so that ties are everywhere. The first 30 rows tie only in their zeros.
tied <- rbind(matrix(sample(720) * (runif(720) > runif(30, 0, 0.8)), 30), matrix(rpois(960, exp(runif(40, -1, 4))), 40))
tests <- t(apply(tied, 1, function(r) sapply(c("two.sided", "greater", "less"), function(side) c(
  wilcox.test(r[1:9], r[10:24], side)$p.value, with(wilcox.test(r[1:12], r[13:24], side, paired = TRUE), c(statistic, p.value))))))
colnames(tests) <- outer(c("rank_sum", "v", "signed_rank"), c("two-sided", "greater", "less"), paste)
write.csv(data.frame(tied, tests, check.names = FALSE), gzfile("tied.csv.gz"))
write.csv(x, gzfile("counts.csv.gz"))
write.csv(s, "samples.csv")
write.csv(p, gzfile("pvalues.csv.gz"))
