//! Trends through clouds of genes.

mod curve;
mod lowess;

pub use curve::Curve;
pub use lowess::lowess;
