//! What DESeq2 compares dispersions with at three residual degrees of freedom or fewer. `build/` simulates it.

use ndarray::{Array1, Array2, aview2};

use self::grid::{BINS, MAX_DF, MAX_RESIDUAL, MAX_VARIANCE, VARIANCES};

#[path = "../../build/grid.rs"]
mod grid;
#[cfg(test)]
#[path = "../../build/stream.rs"]
mod stream;

static SIMULATED: [[[u16; BINS]; VARIANCES]; MAX_DF] = include!(concat!(env!("OUT_DIR"), "/simulated.rs"));

/// Histograms of the log ratio of an estimate to the trend: a chi-squared over its degrees of freedom, times a log-normal.
pub struct Simulation {
    /// A row for each of the log-normal's `variances`, and a column for each bin between the `edges`.
    pub histograms: Array2<f64>,
    pub variances: Array1<f64>,
    pub edges: Array1<f64>,
}

/// None if there are enough degrees of freedom for the log of an estimate to be nearly normal.
pub fn simulated_residuals(df: usize) -> Option<Simulation> {
    Some(Simulation {
        histograms: aview2(SIMULATED.get(df.checked_sub(1)?)?).mapv(f64::from),
        variances: Array1::linspace(0.0, MAX_VARIANCE, VARIANCES),
        edges: Array1::linspace(-MAX_RESIDUAL, MAX_RESIDUAL, BINS + 1),
    })
}
