//! Tests of gene sets.
