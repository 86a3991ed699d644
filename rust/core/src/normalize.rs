//! Library sizes, gene filters and normalised values.

mod singletons;
mod sums;
mod tmm;
mod transform;

pub use singletons::tmm_with_singletons;
pub use sums::{gene_support, sample_quantiles, sample_summaries, weighted_sums};
pub use tmm::tmm;
pub use transform::{Transform, transformed};
