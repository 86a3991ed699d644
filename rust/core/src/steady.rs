//! The passes over all counts that the default method adds to a linear model. docs/default.md has the mathematics.

mod gram;
mod logs;
mod residuals;

pub use gram::gram;
pub use logs::thinned_logs;
pub use residuals::{Components, Residuals, Sandwich, Spread};
