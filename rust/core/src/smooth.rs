//! Trends through clouds of genes.

mod curve;
mod line;
mod local;
mod lowess;
mod weighted;

pub use curve::Curve;
pub use local::LocalFit;
pub use lowess::lowess;
pub use weighted::weighted_lowess;
