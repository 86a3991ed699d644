//! The steps that are DESeq2's own (Love, Huber and Anders, 2014), on the [engine](crate::negbin).

mod cooks;
mod dispersion;
mod filtering;
mod moments;
mod simulation;
mod size_factors;
mod trimmed;

pub use cooks::{Cooks, CooksDistances, cooks_distances, replace_outliers};
pub use dispersion::dispersions;
pub use filtering::rejections_by_cutoff;
pub use moments::{Moments, moments};
pub use simulation::{Simulation, simulated_residuals};
pub use size_factors::{GeometricMeans, log_geometric_means, median_ratios};

/// Fitted means are raised to this: DESeq2's `minmu`.
pub const MIN_MU: f64 = 0.5;
/// DESeq2's `minDisp`.
pub const MIN_DISPERSION: f64 = 1e-8;
