//! DESeq2's estimates of the coefficients.

use super::{Glm, Prior};
use crate::design::Design;
use crate::negbin::{Block, Dispersion};
use crate::simd::{Mask, Simd};
use crate::vectorized;

const MAX_SCORING_STEPS: usize = 100;
/// Scoring has run away once a coefficient is this large.
const RUNAWAY: f64 = 30.0;

impl<S: Simd> Glm<S> {
    /// Iteratively reweighted least squares with the means raised to `floor`, as DESeq2 defines its estimates.
    ///
    /// With a floor the iteration maximises nothing, and creeps where counts are zero, so the stopping rule is part of
    /// the answer: a relative change in the log-likelihood below `tolerance`. Returns the lanes that ran away or never
    /// stopped.
    pub fn scoring(
        &mut self,
        design: &Design,
        block: Block<S>,
        dispersion: Dispersion<S>,
        prior: Prior,
        tolerance: f64,
        floor: f64,
    ) -> Mask<S> {
        vectorized!(dispersion.value.simd(), {
            let one = dispersion.value.like(1.0);
            // At a dispersion of one, the count part is the log factorial.
            let unit = Dispersion { value: one, log: one.like(0.0), size: one };
            let constant =
                dispersion.count_parts(&dispersion.baseline(), block) - unit.count_parts(&unit.baseline(), block);
            let (mut moving, mut lost) = (one.gt(0.0), one.lt(0.0));
            let mut before = one;
            for steps in 0..MAX_SCORING_STEPS {
                let value = self.evaluate::<false, true>(design, block, dispersion, floor);
                if steps >= 2 {
                    moving = moving & !(value - before).abs().lt(((value + constant).abs() + 0.05) * tolerance);
                }
                if !moving.any() {
                    break;
                }
                self.solve(design, prior);
                self.advance(moving, one);
                for coefficient in &self.coefficients {
                    lost = lost | (moving & !coefficient.abs().le(RUNAWAY));
                }
                (moving, before) = (moving & !lost, value);
            }
            moving | lost
        })
    }
}
