//! What edgeR adds to the [negative binomial engine](crate::negbin).

mod count_parts;
mod equalize;
mod exact;
mod grid;
mod moments;
mod quantiles;
mod residuals;
mod sums;
mod zeros;

pub use count_parts::count_parts;
pub use equalize::equalized;
pub use exact::{Tails, exact_tails};
pub use grid::{Profiles, profiles};
pub use moments::Moments;
pub use residuals::{AdjustedDeviances, Deviances, adjusted_deviances, deviances, huber_weights};
