//! Zero counts that the model fits exactly, as in a group with no reads. They say nothing about variability.

use crate::design::{Design, Information};
use crate::negbin::{Block, Means};
use crate::simd::{Lanes, Mask, Simd};
use crate::vectorized;

/// A count and a mean below this are zero.
const ZERO: f64 = 1e-4;
/// The information that stands in for none. It keeps `X' W X` definite, and adds only a constant to its log determinant.
pub const TRACE: f64 = 1e-8;

#[inline(always)]
pub fn has_zero<S: Simd>(counts: &[Lanes<S>]) -> Mask<S> {
    let mut found = counts[0].lt(ZERO);
    for count in counts {
        found = found | count.lt(ZERO);
    }
    found
}

pub struct Zeros<S: Simd> {
    /// By sample.
    pub fitted: Vec<Mask<S>>,
}

impl<S: Simd> Zeros<S> {
    pub fn new(simd: S, design: &Design) -> Self {
        Self { fitted: vec![Mask::splat(simd, false); design.samples()] }
    }

    /// Marks the fitted zeros, and returns the residual degrees of freedom of the other samples.
    pub fn find(
        &mut self,
        design: &Design,
        block: Block<S>,
        means: &Means<S>,
        information: &mut Information<S>,
    ) -> Lanes<S> {
        vectorized!(block.counts[0].simd(), {
            let mut lost = block.counts[0].like(0.0);
            for ((fitted, count), &mean) in self.fitted.iter_mut().zip(block.counts).zip(&means.values) {
                *fitted = count.max(mean).lt(ZERO);
                lost += fitted.count();
            }
            if lost.gt(0.0).any() {
                // However light the zeros are, their leverages add up to the coefficients that only they decide.
                information.weigh(
                    design,
                    #[inline(always)]
                    |_, sample| self.fitted[sample].select(TRACE, 1.0),
                );
                for (cell, &spread) in design.cells().iter().zip(information.factor(design, 0.0).spreads(design)) {
                    for &sample in &cell.samples {
                        lost -= self.fitted[sample].select(spread * TRACE, 0.0);
                    }
                }
            }
            (design.samples() as f64 - design.coefficients() as f64 - lost.each(f64::round)).max(0.0)
        })
    }
}
