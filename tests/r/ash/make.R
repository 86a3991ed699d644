# Writes simulated estimates with ashr's posterior for them. Run from the project's root.
library(ashr)

simulate <- function(case, genes, share, spread, df) {
  error <- exp(rnorm(genes, -1.5, 0.7))
  estimate <- signif(rbinom(genes, 1, share) * spread * rt(genes, 4) + error * rt(genes, df), 6)
  error <- signif(error, 6)
  # Without the tolerances, its optimiser stops early on an approximate likelihood.
  control <- list(tol.svd = 0, eps = 1e-12, convtol.sqp = 1e-10)
  found <- ash(estimate, error, df = if (is.finite(df)) df, control = control)$result
  posterior <- signif(found[c("PosteriorMean", "PosteriorSD", "lfsr", "svalue")], 8)
  data.frame(case, estimate, error, df, setNames(posterior, c("mean", "sd", "lfsr", "svalue")))
}

set.seed(1)
write.csv(rbind(
  simulate("normal", 200, 0.3, 1, Inf),
  simulate("t", 200, 0.3, 1, 7),
  simulate("dense", 150, 1, 0.5, 30),
  simulate("null", 50, 0, 1, 4)
), "tests/r/ash/ashr.csv", row.names = FALSE, quote = FALSE)
