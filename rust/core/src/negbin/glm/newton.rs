//! The maximum of the likelihood or the posterior, by Newton's method.

use super::{Glm, Prior};
use crate::design::Design;
use crate::negbin::{Block, Dispersion};
use crate::simd::{Lanes, Mask, Simd};
use crate::vectorized;

const MAX_NEWTON_STEPS: usize = 300;
/// The third derivative of the log-likelihood never exceeds the second. So a Newton step that moves no log mean further
/// than this is sure to gain, and so is a longer one `d` cut to `ln(1 + d)`.
const SAFE_STEP: f64 = 1.5;
/// Where means sink towards zero, such steps are far too short: a log mean on its way to minus infinity falls by one
/// at each. So a step that moves one further than this is doubled while it still gains, up to a limit.
const LONG_STEP: f64 = 0.9;
const MAX_LENGTH: f64 = 10.0;

impl<S: Simd> Glm<S> {
    /// Finds the maximum by Newton's method, in the lanes of `moving`, from any start.
    ///
    /// Ends after a step that promised to lower the deviance by less than `tolerance`, or that moved no log mean further
    /// than its root. Returns the lanes that never did.
    pub fn newton(
        &mut self,
        design: &Design,
        block: Block<S>,
        dispersion: Dispersion<S>,
        prior: Prior,
        tolerance: f64,
        mut moving: Mask<S>,
    ) -> Mask<S> {
        vectorized!(dispersion.value.simd(), {
            for _ in 0..MAX_NEWTON_STEPS {
                if !moving.any() {
                    break;
                }
                self.evaluate::<true, false>(design, block, dispersion, 0.0);
                let promise = self.solve(design, prior);
                let mut longest = promise.like(0.0);
                design.products().predict(&self.step, &mut self.changes);
                for change in &self.changes {
                    longest = longest.max(change.abs());
                }
                let (mut length, long) = (longest.like(1.0), moving & longest.gt(LONG_STEP));
                if long.any() {
                    length = longest.gt(SAFE_STEP).select(longest.ln_1p() / longest, length);
                    // A stride also stretches the small moves of the other cells, so it is never the last step.
                    let mut growing = long & promise.ge(tolerance);
                    while growing.any() {
                        growing = growing & self.slope(design, block, dispersion, prior, length * 2.0).gt(0.0);
                        length = growing.select(length * 2.0, length);
                        growing = growing & length.le(MAX_LENGTH / 2.0);
                    }
                }
                self.advance(moving, length);
                moving = moving & !(promise.lt(tolerance) | longest.square().lt(tolerance));
            }
            moving
        })
    }

    /// Of the log posterior along the step, at this multiple of it.
    #[inline(always)]
    fn slope(
        &self,
        design: &Design,
        block: Block<S>,
        dispersion: Dispersion<S>,
        prior: Prior,
        length: Lanes<S>,
    ) -> Lanes<S> {
        let mut slope = length.like(0.0);
        for ((cell, &linear), &change) in design.cells().iter().zip(&self.linear).zip(&self.changes) {
            let level = change.mul_add(length, linear).exp();
            for &sample in &cell.samples {
                let (mean, weight) = (level * block.factors[sample], block.weights[sample] * change);
                slope = ((block.counts[sample] - mean) * dispersion.poisson_share(mean)).mul_add(weight, slope);
            }
        }
        for (i, (&coefficient, &step)) in self.coefficients.iter().zip(&self.step).enumerate() {
            slope -= prior.precision(i, coefficient) * step.mul_add(length, coefficient) * step;
        }
        slope
    }
}
