//! What edgeR adds to the [negative binomial engine](crate::negbin).

mod equalize;
mod exact;
mod grid;
mod moments;
mod prior_count;
mod quantiles;
mod residuals;
mod sums;
mod zeros;

pub use equalize::equalized;
pub use exact::exact_tails;
pub use grid::{count_parts, profiles};
pub use moments::Moments;
pub use prior_count::fit_with_prior_count;
pub use residuals::{adjusted_deviances, deviances, huber_weights};
