//! The mode under a Cauchy prior on one coefficient (Zhu, Ibrahim and Love, 2019).

use super::{Glm, Prior};
use crate::design::Design;
use crate::negbin::{Block, Dispersion, Means, Solver};
use crate::simd::{Lanes, Mask, Simd};
use crate::vectorized;

/// A prior of this scale holds its coefficient at zero while the others settle.
const SPIKE_SCALE: f64 = 1e-6;

impl<S: Simd> Glm<S> {
    /// The posterior can peak both near zero and near the plain estimate, which is the start. Takes the higher peak, and
    /// returns the lanes that failed to reach it. `other` is room for the coefficients.
    pub fn posterior_mode(
        &mut self,
        design: &Design,
        block: Block<S>,
        dispersion: Dispersion<S>,
        Solver { prior, tolerance, .. }: Solver,
        means: &mut Means<S>,
        other: &mut [Lanes<S>],
    ) -> Mask<S> {
        vectorized!(dispersion.value.simd(), {
            let (own, scale) = prior.cauchy.expect("the caller has checked");
            let (zero, all) = (dispersion.value.like(0.0), Mask::splat(dispersion.value.simd(), true));
            other.copy_from_slice(&self.coefficients);
            self.coefficients[own] = zero;
            self.newton(design, block, dispersion, Prior { cauchy: Some((own, SPIKE_SCALE)), ..prior }, tolerance, all);
            let mut peaks = [(zero, all); 2];
            for (log_posterior, failed) in &mut peaks {
                *failed = self.newton(design, block, dispersion, prior, tolerance, all);
                *log_posterior = self.log_likelihood(design, block, dispersion, means)
                    - (self.coefficients[own] / scale).square().ln_1p();
                for (coefficient, &precision) in self.coefficients.iter().zip(prior.ridge) {
                    *log_posterior -= coefficient.square() * (precision / 2.0);
                }
                self.coefficients.swap_with_slice(other);
            }
            let near_zero = peaks[0].0.ge(peaks[1].0);
            for (coefficient, &far) in self.coefficients.iter_mut().zip(&*other) {
                *coefficient = near_zero.select(*coefficient, far);
            }
            (near_zero & peaks[0].1) | (!near_zero & peaks[1].1)
        })
    }
}
