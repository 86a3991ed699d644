//! The grid of DESeq2's simulation: even steps of the prior variance from zero, and even bins of the residual about zero.

pub const MAX_DF: usize = 3;
pub const VARIANCES: usize = 200;
pub const MAX_VARIANCE: f64 = 8.0;
pub const BINS: usize = 40;
pub const MAX_RESIDUAL: f64 = 10.0;
