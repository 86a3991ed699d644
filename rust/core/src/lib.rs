#![doc = include_str!("../README.md")]

pub mod adjust;
pub mod ash;
pub mod dearseq;
pub mod delimited;
pub mod deseq;
pub mod design;
pub mod edger;
mod error;
pub mod fields;
pub mod genewise;
pub mod linear;
pub mod markers;
mod matrix;
pub mod mixed;
pub mod negbin;
pub mod noiseq;
pub mod normalize;
pub mod order;
pub mod ordinal;
mod parallel;
pub mod ranks;
pub mod sets;
pub mod shuffled;
pub mod simd;
pub mod smooth;
pub mod sparse;
pub mod splits;
pub mod steady;
pub mod tails;

pub use error::{Error, Result, require};
pub use matrix::Matrix;
pub use ndarray;
pub use parallel::Runner;

/// Property tests draw the same cases on every run.
#[cfg(test)]
pub(crate) fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { cases: 64, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::default() }
}
