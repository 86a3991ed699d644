//! Library sizes, gene filters and normalised values.

mod quantile;
mod singletons;
mod sums;
mod tmm;
mod transform;

pub use quantile::quantile_normalised;
pub use singletons::tmm_with_singletons;
pub use sums::{
    GeneSupport, SampleQuantiles, SampleSummaries, gene_support, sample_quantiles, sample_summaries, weighted_sums,
};
pub use tmm::tmm;
pub use transform::{Transform, transformed};
