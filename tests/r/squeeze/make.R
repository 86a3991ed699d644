# Writes limma's squeezeVar of simulated variances, in each of its modes. Run from this folder.
library(limma)
set.seed(1)
simulate <- function(df, prior_df = 6, outliers = 4, covariate = rnorm(length(df), 5, 2)) {
  n <- length(df)
  truth <- exp(-covariate / 4) * if (is.finite(prior_df)) prior_df / rchisq(n, prior_df) else 1
  variance <- truth * rchisq(n, df) / df
  variance[seq_len(outliers)] <- 60 * variance[seq_len(outliers)]
  data.frame(variance = signif(variance, 6), df = df, covariate = round(covariate, 3))
}
sets <- list(
  equal = simulate(rep(4, 120)),
  some_zero = simulate(sample(c(0, 5, 5, 5), 80, TRUE)),
  whole = simulate(sample(0:6, 120, TRUE)),
  fractional = simulate(round(runif(620, 0.5, 8), 2)),
  alike = simulate(rep(3, 60), Inf, 0, rnorm(60, 5, 0.1)),
  alike_but_one = simulate(rep(8, 60), Inf, 1, rnorm(60, 5, 0.1)),
  tied = simulate(rep(4, 60), covariate = c(rep(1, 25), runif(35, 1, 9))),
  few = simulate(c(2, 3, 3, 4, 4, 4, 4, 5), outliers = 0))
sets$equal$variance[7] <- 0
modes <- expand.grid(trend = c(FALSE, TRUE), robust = c(FALSE, TRUE), legacy = c(FALSE, TRUE))
tables <- lapply(names(sets), function(name) {
  set <- sets[[name]]
  for (i in seq_len(nrow(modes))) {
    mode <- modes[i, ]
    fit <- suppressWarnings(squeezeVar(set$variance, set$df, if (mode$trend) set$covariate, robust = mode$robust, legacy = mode$legacy))
    label <- paste(as.integer(mode), collapse = "")
    set[paste0(c("posterior_", "df_"), label)] <- list(signif(fit$var.post, 9), signif(fit$df.prior, 9))
  }
  cbind(set = name, set)
})
write.csv(do.call(rbind, tables), gzfile("squeezed.csv.gz"), row.names = FALSE)
