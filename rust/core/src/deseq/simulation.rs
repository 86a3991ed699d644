//! What DESeq2 compares dispersions with at three residual degrees of freedom or fewer. `build/` simulates it.

use ndarray::Array2;

use crate::{Error, Result, require};

#[cfg(test)]
#[path = "../../build/stream.rs"]
mod stream;

static SIMULATED: [[[u16; 40]; 200]; 3] = include!(concat!(env!("OUT_DIR"), "/simulated.rs"));

/// Histograms of the log ratio of an estimate to the trend: a chi-squared over its `df`, times a log-normal.
///
/// The rows are for evenly spaced variances of the log-normal from 0 to 8, and the columns even bins from -10 to 10.
pub fn simulated_residuals(df: usize) -> Result<Array2<f64>> {
    require(
        (1..=SIMULATED.len()).contains(&df),
        Error::Domain("the simulation is for one to three degrees of freedom"),
    )?;
    Ok(ndarray::aview2(&SIMULATED[df - 1]).mapv(f64::from))
}
