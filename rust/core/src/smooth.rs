//! Trends through clouds of genes.

mod curve;
mod gamma;
mod line;
mod local;
mod lowess;
mod peak;
mod weighted;

pub use curve::Curve;
pub use gamma::gamma_line;
pub use local::LocalFit;
pub use lowess::lowess;
pub use peak::peaks;
pub use weighted::weighted_lowess;
