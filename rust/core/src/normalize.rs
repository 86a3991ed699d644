//! Library sizes, gene filters and normalised values.

mod sums;
mod tmm;
mod transform;

pub use sums::{gene_support, sample_quantiles, sample_summaries, weighted_sums};
pub use tmm::tmm;
pub use transform::{Transform, transformed};
