# Writes limma's tests of the example's gene sets. Run from the project's root.
suppressMessages(library(edgeR))

counts <- as.matrix(read.csv("examples/counts.csv", row.names = 1))
samples <- read.csv("examples/samples.csv", row.names = 1)
samples$dose <- rep(c("high", "low", "none"), each = 4)
samples$donor <- c(1:5, 1, 2:7)
lines <- strsplit(readLines("examples/sets.gmt"), "\t")[1:24]
sets <- setNames(lapply(lines, `[`, -(1:2)), sapply(lines, `[`, 1))

libraries <- function(groups) {
  y <- DGEList(counts)
  normLibSizes(y[filterByExpr(y, group = groups), , keep.lib.sizes = FALSE])
}

tests <- function(case, y, design, contrast, trend = FALSE, robust = FALSE, ...) {
  index <- ids2indices(sets, rownames(y))
  fixed <- camera(y, index, design, contrast, trend.var = trend, sort = FALSE)
  estimated <- camera(y, index, design, contrast, inter.gene.cor = NA, trend.var = trend, sort = FALSE)
  fried <- fry(y, index, design, contrast, trend = trend, robust = robust, sort = "none", ...)
  set.seed(1)
  roasted <- mroast(y, index, design, contrast, trend = trend, robust = robust, nrot = 19999, sort = "none", ...)
  t <- eBayes(lmFit(y, design))$t[, ncol(design)]
  data.frame(
    case, set = names(index), size = fixed$NGenes, camera_direction = fixed$Direction, camera = fixed$PValue,
    estimated = estimated$PValue, correlation = estimated$Correlation, preranked = cameraPR(t, index, sort = FALSE)$PValue,
    fry_direction = fried$Direction, fry = fried$PValue, fry_mixed = fried$PValue.Mixed, roast = roasted$PValue,
    roast_mixed = roasted$PValue.Mixed, share_up = roasted$PropUp, share_down = roasted$PropDown
  )
}

y <- libraries(samples$group)
batches <- model.matrix(~ batch + group, samples)
groups <- model.matrix(~group, samples)
doses <- model.matrix(~ dose + age, samples)
blocked <- voom(y, groups)
blocked <- voom(y, groups, block = samples$donor, correlation = duplicateCorrelation(blocked, groups, block = samples$donor)$consensus)
correlation <- duplicateCorrelation(blocked, groups, block = samples$donor)$consensus
write.csv(rbind(
  tests("voom", voom(y, batches), batches, 3),
  tests("contrast", voom(libraries(samples$dose), doses), doses, c(0, -1, 1, 0)),
  tests("trend", cpm(y, log = TRUE), groups, 2, trend = TRUE, robust = TRUE),
  tests("blocks", blocked, groups, 2, block = samples$donor, correlation = correlation)
), "tests/r/sets/limma.csv", row.names = FALSE, quote = FALSE)
