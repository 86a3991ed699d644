//! Trends through clouds of genes.

mod curve;
mod gamma;
mod knots;
mod line;
mod local;
mod lowess;
mod neighbours;
mod peak;

pub use curve::Curve;
pub use gamma::gamma_line;
pub use local::LocalFit;
pub use lowess::{lowess, weighted_lowess};
pub use peak::peaks;
