# lmerTest on simulated, unbalanced designs. Run in the folder to write to: Rscript make.R [GENES] [MODEL ...]
suppressMessages(library(lmerTest))
args <- commandArgs(TRUE)
genes <- if (length(args)) as.integer(args[1]) else 30
set.seed(1)
visits <- sample(2:6, 18, replace = TRUE)
donor <- rep(seq_along(visits), visits)
n <- length(donor)
samples <- data.frame(
  donor = sprintf("d%02d", donor), site = letters[donor %% 5 + 1], batch = sample(LETTERS[1:6], n, replace = TRUE),
  group = ifelse(donor <= 7, "b", "a"), stage = sample(c("x", "y", "z"), n, replace = TRUE),
  time = round(sequence(visits) + runif(n, -0.4, 0.4), 2), row.names = sprintf("s%02d", seq_len(n))
)
effect <- function(by, sd) rnorm(nlevels(factor(by)), sd = sd * rexp(1))[factor(by)]
values <- round(t(replicate(genes, with(samples, {
  8 + effect(donor, 0.6) + effect(batch, 0.3) + effect(site, 0.3) + effect(donor, 0.15) * time +
    rnorm(1, sd = 0.6) * (group == "b") + rnorm(1, sd = 0.1) * time + effect(stage, 0.2) + rnorm(n, sd = 0.4)
}))), 3)
dimnames(values) <- list(sprintf("g%03d", seq_len(genes)), rownames(samples))
weights <- matrix(round(exp(rnorm(genes * n, sd = 0.5)), 1) * (runif(genes * n) > 0.15), genes, dimnames = dimnames(values))
write.csv(samples, "samples.csv", quote = FALSE)
write.csv(values, "values.csv", quote = FALSE)
write.csv(weights, "weights.csv", quote = FALSE)

models <- c(
  one = "(1 | donor)", crossed = "(1 | donor) + (1 | batch)", nested = "(1 | site/donor)", slope = "(1 + time | donor)",
  uncorrelated = "(1 + time || donor)", three = "(1 + time | donor) + (1 | batch)", weighted = "(1 | donor)",
  missing = "(1 | donor)"
)
if (length(args) > 1) models <- models[args[-1]]
one_gene <- function(name, gene) {
  data <- cbind(samples, y = values[gene, ], w = if (name == "weighted") weights[gene, ] else 1)
  if (name %in% c("weighted", "missing")) data <- data[weights[gene, ] > 0, ]
  fitted <- \(terms) suppressWarnings(suppressMessages(lmer(paste("y ~ group + time + stage +", terms), data, weights = w)))
  fit <- first <- fitted(models[name])
  # lmer can stop at an intercept variance of zero, short of the maximum. With time centred, the model is the same.
  if (name %in% c("slope", "three") && VarCorr(fit)[[1]][1, 1] < 1e-6) {
    again <- fitted(sub("time", "scale(time)", models[name]))
    if (REMLcrit(again) < REMLcrit(fit) - 1e-3) fit <- again
  }
  table <- coef(summary(fit))
  stage <- contestMD(fit, diag(5)[4:5, ])
  data.frame(
    model = name, gene, log2fc = table[2, 1], se = table[2, 2], df = table[2, 3], group = table[2, 5], time = table[3, 5],
    stage = stage[["Pr(>F)"]], donor = VarCorr(fit)[[1]][1, 1], residual = sigma(fit)^2, reml = REMLcrit(fit),
    first_reml = REMLcrit(first)
  )
}
found <- do.call(rbind, lapply(names(models), \(name) do.call(rbind, lapply(rownames(values), one_gene, name = name))))
found[-(1:2)] <- signif(found[-(1:2)], 8)
write.csv(found, "lmertest.csv", quote = FALSE, row.names = FALSE)
