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
write.csv(x, gzfile("counts.csv.gz"))
write.csv(s, "samples.csv")
write.csv(p, gzfile("pvalues.csv.gz"))
