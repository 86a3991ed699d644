# Saves edgeR's filter, TMM factors and log-CPM. Run from this folder with edgeR 4.10: Rscript make.R
suppressMessages(library(edgeR))
set.seed(1)
simulate <- function(level, samples) {
  means <- outer(rlnorm(300, level, 1.5), runif(samples, 0.5, 2))
  matrix(rnbinom(length(means), mu = means, size = 3), 300)
}
# Shallow counts tie at TMM's cuts; in the sparse ones most upper quartiles are zero. 25 samples make a large group.
sets <- list(deep = simulate(4, 25), shallow = simulate(1, 7), sparse = simulate(-2.5, 7))
saved <- lapply(sets, function(x) {
  group <- seq_len(ncol(x)) %% 2
  factors <- normLibSizes(x)
  by_cell <- exp(0.3 * sin(outer(seq_len(nrow(x)), seq_len(ncol(x))))) * rep(colSums(x), each = nrow(x))
  offset <- scaleOffset(DGEList(x), log(by_cell))
  list(
    cpm_by_cell = cpm(offset)[1:10, ], log_cpm_by_cell = cpm(offset, log = TRUE)[1:10, ],
    counts = x, tmm = factors, by_group = filterByExpr(x, group = group),
    by_design = filterByExpr(x, cbind(1, seq_len(ncol(x)))), as_one = suppressMessages(filterByExpr(x)),
    cpm = cpm(x, lib.size = colSums(x) * factors)[1:10, ], log_cpm = cpm(x, lib.size = colSums(x) * factors, log = TRUE)[1:10, ]
  )
})
file <- gzfile("saved.json.gz", "w")
writeLines(jsonlite::toJSON(saved, digits = NA), file)
close(file)
