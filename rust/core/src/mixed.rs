//! A linear mixed model for each gene.
