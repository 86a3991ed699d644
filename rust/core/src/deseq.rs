//! The steps that are DESeq2's own (Love, Huber and Anders, 2014), on the [engine](crate::negbin).

mod cooks;
mod estimate;
mod filtering;
mod moments;
mod simulation;
mod size_factors;
mod trimmed;

pub use cooks::{Cooks, cooks};
pub use estimate::{Options, Stage, dispersions};
pub use filtering::calls_by_cutoff;
pub use moments::moments;
pub use simulation::simulated_residuals;
pub use size_factors::{log_geometric_means, median_ratios};

/// Fitted means below this count as this.
pub const MIN_MEAN: f64 = 0.5;
