//! The negative binomial engine: the likelihood, the GLM solver, and the Cox-Reid profile of the dispersion.
//!
//! The variance is `mean + dispersion * mean²`, and `ln mean = offset + design * coefficients`. Each piece works on one
//! vector of genes, so that a method's own [`Kernel`](crate::genewise::Kernel) can combine them; [`fit`] and
//! [`dispersions`] run them over a whole matrix.

mod data;
mod fit;
mod glm;
mod irls;
pub(crate) mod jet;
mod leverage;
mod likelihood;
mod maximum;
mod profile;

pub use data::{Block, Data, Loader, Means};
pub use fit::{GlmFit, Report, Solver, fit, log_likelihood};
pub use glm::{Glm, Prior};
pub use irls::Irls;
pub use leverage::{information, leverages};
pub use likelihood::{Baseline, Dispersion};
pub use maximum::{Search, dispersions};
pub use profile::{Adjustment, Point, Profile};

#[cfg(test)]
mod tests;
