//! Zero counts that the model fits exactly, as in a group with no reads. They say nothing about variability.

use crate::design::Design;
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

/// `X' W X` for given weights, factored, and its inverse.
pub struct Information<S: Simd> {
    factors: Vec<Lanes<S>>,
    pub inverse: Vec<Lanes<S>>,
}

impl<S: Simd> Information<S> {
    pub fn new(simd: S, design: &Design) -> Self {
        let factors = Lanes::zeros(simd, design.system().slots());
        Self { inverse: factors.clone(), factors }
    }

    /// `weight` is given the numbers of a cell and of a sample in it.
    #[inline(always)]
    pub fn factor(&mut self, design: &Design, mut weight: impl FnMut(usize, usize) -> Lanes<S>) {
        let zero = self.factors[0].like(0.0);
        self.factors.fill(zero);
        for (number, cell) in design.cells().iter().enumerate() {
            let mut sum = zero;
            for &sample in &cell.samples {
                sum += weight(number, sample);
            }
            design.system().add(&mut self.factors, cell, sum);
        }
        design.system().factor(&mut self.factors);
    }

    #[inline(always)]
    pub fn invert(&mut self, design: &Design) {
        design.system().invert(&self.factors, &mut self.inverse);
    }

    #[inline(always)]
    pub fn log_determinant(&self, design: &Design) -> Lanes<S> {
        let mut sum = self.factors[0].like(0.0);
        for inverse_pivot in &self.factors[..design.coefficients()] {
            sum -= inverse_pivot.ln();
        }
        sum
    }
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
                information.factor(
                    design,
                    #[inline(always)]
                    |_, sample| self.fitted[sample].select(TRACE, 1.0),
                );
                information.invert(design);
                for cell in design.cells() {
                    let leverage = design.system().quadratic(&information.inverse, cell) * TRACE;
                    for &sample in &cell.samples {
                        lost -= self.fitted[sample].select(leverage, 0.0);
                    }
                }
            }
            (design.samples() as f64 - design.coefficients() as f64 - lost.each(f64::round)).max(0.0)
        })
    }
}
