//! The maximum of the likelihood or the posterior, by Newton's method.

use super::{Glm, Prior};
use crate::design::Design;
use crate::negbin::{Block, Dispersion};
use crate::simd::{Mask, Simd};
use crate::vectorized;

const MAX_NEWTON_STEPS: usize = 300;
/// The third derivative of the log-likelihood never exceeds the second. So a Newton step that moves no log mean further
/// than this is sure to gain, and so is a longer one `d` cut to `ln(1 + d)`: no line search is needed.
const SAFE_STEP: f64 = 1.5;
/// A log mean on its way to minus infinity falls by one at each step of Newton's, so such steps are stretched.
const SINKING_STRIDE: f64 = 10.0;

impl<S: Simd> Glm<S> {
    /// Whether the step, whose change by cell is in `linear`, lowers the means of cells with no reads, and leaves all others nearly alone.
    #[inline(always)]
    fn only_zeros_move(&self, design: &Design, block: Block<S>) -> Mask<S> {
        let mut only = Mask::splat(self.step[0].simd(), true);
        for (cell, &change) in design.cells().iter().zip(&self.linear) {
            let mut sinking = change.lt(0.0) & change.gt(-SAFE_STEP);
            for &sample in &cell.samples {
                sinking = sinking & block.counts[sample].eq(0.0);
            }
            only = only & (sinking | change.abs().lt(1e-3));
        }
        only
    }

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
                self.evaluate::<true, false>(design, block, dispersion, 0.0);
                let promise = self.solve(design, prior);
                let mut longest = promise.like(0.0);
                design.products().predict(&self.step, &mut self.linear);
                for change in &self.linear {
                    longest = longest.max(change.abs());
                }
                let too_long = longest.gt(SAFE_STEP);
                let mut length = longest.like(1.0);
                if too_long.any() {
                    length = too_long.select(longest.ln_1p() / longest, length);
                }
                // A stride also stretches the small moves of the other cells, so it is never the last step.
                let creeping = moving & longest.gt(0.5) & promise.lt(1.0) & promise.ge(tolerance);
                if prior.ridge.is_empty() && prior.cauchy.is_none() && creeping.any() {
                    length = (creeping & self.only_zeros_move(design, block)).select(SINKING_STRIDE, length);
                }
                self.advance(moving, length);
                moving = moving & !(promise.lt(tolerance) | longest.square().lt(tolerance));
                if !moving.any() {
                    break;
                }
            }
            moving
        })
    }
}
