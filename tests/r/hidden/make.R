# svaseq on simulated counts with two hidden batches. Run in this folder: Rscript make.R
suppressMessages(library(sva))
set.seed(1)
genes <- 400
samples <- data.frame(group = rep(c("a", "b"), each = 8), lane = rep(c("x", "y"), 8), row.names = sprintf("s%02d", 1:16))
samples$first <- round(rnorm(16) + (samples$group == "b"), 2)
samples$second <- sample(0:1, 16, replace = TRUE)
some <- function(share, sd) rnorm(genes, sd = sd) * (runif(genes) < share)
logs <- rnorm(genes, 4.5) + outer(some(0.4, 0.5), samples$first) + outer(some(0.3, 0.9), samples$second) +
  outer(some(0.2, 0.8) * (seq_len(genes) > 100), samples$group == "b") + outer(some(0.2, 0.3), samples$lane == "y")
counts <- matrix(rnbinom(length(logs), mu = exp(logs), size = 30), genes, dimnames = list(sprintf("g%03d", 1:genes), rownames(samples)))
full <- model.matrix(~ lane + group, samples)
found <- cbind(svaseq(counts, full, full[, 1:2], n.sv = 2)$sv, svaseq(counts, full, n.sv = 2, controls = 1:genes <= 100)$sv)
dimnames(found) <- list(rownames(samples), c("sva1", "sva2", "controls1", "controls2"))
write.csv(counts, "counts.csv", quote = FALSE)
write.csv(samples, "samples.csv", quote = FALSE)
write.csv(signif(found, 8), "factors.csv", quote = FALSE)
