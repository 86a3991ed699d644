//! Rank tests, gene by gene. A gene with a NaN gets NaN results.

mod groups;
mod incomplete;
mod null;
mod paired;
pub mod sparse;
mod tied;

pub use groups::{Layout, Scores, compare_groups, rank_sum, van_elteren};
pub use incomplete::{UStatistics, u_statistics};
use ndarray::Array2;
pub use null::{Alternative, Null, Options};
pub use paired::signed_rank;
pub(crate) use paired::signed_ranks;
pub use tied::Conditional;

use crate::fields::{Column, Fields};
use crate::simd::{self, Function};
use crate::{Error, Result, autovectorized, require};

/// A test of two groups, or of pairs.
pub struct RankTest {
    pub statistic: Column,
    pub pvalue: Column,
    /// How far the statistic lies above its mean, in standard deviations.
    pub z: Column,
}

impl RankTest {
    fn row(statistic: f64, pvalue: f64, excess: f64, variance: f64) -> [f64; 3] {
        [statistic, pvalue, if variance > 0.0 { excess / variance.sqrt() } else { 0.0 }]
    }
}

impl From<Array2<f64>> for RankTest {
    fn from(table: Array2<f64>) -> Self {
        let mut fields = Fields::from(table);
        Self { statistic: fields.column(), pvalue: fields.column(), z: fields.column() }
    }
}

/// A test of several groups.
pub struct ChiSquared {
    pub statistic: Column,
    /// Zero for a gene that does not vary.
    pub df: Column,
}

impl From<Array2<f64>> for ChiSquared {
    fn from(table: Array2<f64>) -> Self {
        let mut fields = Fields::from(table);
        Self { statistic: fields.column(), df: fields.column() }
    }
}

/// What is ranked.
#[derive(Clone, Copy)]
pub enum Scale<'a> {
    /// The values themselves.
    Given,
    /// Counts per million of these library sizes.
    Cpm(&'a [f64]),
    /// The logarithm of one more than the counts per million.
    LogCpm(&'a [f64]),
}

impl Scale<'_> {
    pub(crate) fn check(self, samples: usize) -> Result<()> {
        match self {
            Self::Given => Ok(()),
            Self::Cpm(sizes) | Self::LogCpm(sizes) => {
                require(sizes.len() == samples, Error::Shape("each sample needs a library size"))
            }
        }
    }

    /// Rescales one gene. Returns whether it is free of NaN.
    pub fn apply(self, values: &mut [f64]) -> bool {
        let complete = autovectorized!({
            if let Self::Cpm(sizes) | Self::LogCpm(sizes) = self {
                values.iter_mut().zip(sizes).for_each(|(value, size)| *value = *value * 1e6 / size);
            }
            values.iter().fold(true, |complete, value| complete & !value.is_nan())
        });
        if let Self::LogCpm(_) = self {
            simd::apply(Function::Ln1p, values);
        }
        complete
    }
}
