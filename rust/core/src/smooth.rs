//! Trends through clouds of genes.

mod curve;
mod local;
mod lowess;

pub use curve::Curve;
pub use local::LocalFit;
pub use lowess::lowess;
