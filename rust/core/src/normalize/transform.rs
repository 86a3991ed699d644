//! Counts per million and their logarithms.

use std::f64::consts::LOG2_E;

use ndarray::Array2;

use crate::genewise::{self, Kernel};
use crate::simd::{Lanes, Simd};
use crate::{Error, Matrix, Result, Runner, require};

/// A change of scale, with constants for each sample.
#[derive(Clone, Copy)]
pub enum Transform<'a> {
    Identity,
    /// `count * 1e6 / size`
    Cpm {
        sizes: &'a [f64],
    },
    /// `log2(count + prior) + offset`
    Log2 {
        priors: &'a [f64],
        offsets: &'a [f64],
    },
}

impl Transform<'_> {
    pub fn check(self, samples: usize) -> Result<()> {
        let fits = match self {
            Self::Identity => true,
            Self::Cpm { sizes } => sizes.len() == samples,
            Self::Log2 { priors, offsets } => priors.len() == samples && offsets.len() == samples,
        };
        require(fits, Error::Shape("a transform needs constants for each sample"))
    }

    #[inline(always)]
    pub fn apply<S: Simd>(self, counts: &[Lanes<S>], values: &mut [Lanes<S>]) {
        match self {
            Self::Identity => values.copy_from_slice(counts),
            Self::Cpm { sizes } => {
                for ((value, &count), &size) in values.iter_mut().zip(counts).zip(sizes) {
                    *value = count * 1e6 / size;
                }
            }
            Self::Log2 { priors, offsets } => {
                for (((value, &count), &prior), &offset) in values.iter_mut().zip(counts).zip(priors).zip(offsets) {
                    *value = (count + prior).ln().mul_add(LOG2_E, offset);
                }
            }
        }
    }
}

/// The whole matrix on another scale.
pub fn transformed(runner: &Runner, counts: Matrix, transform: Transform) -> Result<Array2<f64>> {
    struct Whole<'a>(Transform<'a>, usize);

    impl Kernel<1> for Whole<'_> {
        type Workspace<S: Simd> = ();

        fn outputs(&self) -> usize {
            self.1
        }

        fn workspace<S: Simd>(&self, _: S) {}

        #[inline(always)]
        fn block<S: Simd>(&self, _: S, [counts]: [&[Lanes<S>]; 1], (): &mut (), outputs: &mut [Lanes<S>]) {
            self.0.apply(counts, outputs);
        }
    }

    transform.check(counts.columns())?;
    genewise::run(runner, [counts], &Whole(transform, counts.columns()))
}
