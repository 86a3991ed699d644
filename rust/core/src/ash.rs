//! Adaptive shrinkage of fold changes (Stephens, 2017).
