# limma's plotMDS of the example's log counts. Run from the repository's root.
logs <- log2(as.matrix(read.csv("examples/counts.csv", row.names = 1)) + 1)
mds <- limma::plotMDS(logs, plot = FALSE)
write.csv(data.frame(x = mds$x, y = mds$y, row.names = colnames(logs)), "tests/r/mds/places.csv")
