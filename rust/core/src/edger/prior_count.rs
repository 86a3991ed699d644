//! Fits that stay finite, because a few reads are added to every gene.

use ndarray::Array2;

use crate::genewise::{self, Kernel};
use crate::negbin::{Block, Data, Dispersion, Glm, Loader, Prior};
use crate::simd::{Lanes, Mask, Simd};
use crate::{Matrix, Result, Runner, require};

const TOLERANCE: f64 = 1e-8;

/// The coefficients once each count has gained `prior_count`, scaled by its library's size, and each library twice that.
pub fn fit_with_prior_count(runner: &Runner, data: Data, dispersions: Matrix, prior_count: f64) -> Result<Array2<f64>> {
    data.check(None)?;
    require(dispersions.columns() == 1, "each gene needs one dispersion")?;
    genewise::run(runner, [data.counts, data.offsets, data.weights, dispersions], &Raised { data, prior_count })
}

struct Raised<'a> {
    data: Data<'a>,
    prior_count: f64,
}

impl Kernel<4> for Raised<'_> {
    type Workspace<S: Simd> = (Loader<S>, Glm<S>, [Vec<Lanes<S>>; 3]);

    fn outputs(&self) -> usize {
        self.data.design.coefficients()
    }

    fn workspace<S: Simd>(&self, simd: S) -> Self::Workspace<S> {
        let design = self.data.design;
        (self.data.loader(simd), Glm::new(simd, design), [(); 3].map(|()| Lanes::zeros(simd, design.samples())))
    }

    #[inline(always)]
    fn block<S: Simd>(
        &self,
        simd: S,
        inputs: [&[Lanes<S>]; 4],
        own: &mut Self::Workspace<S>,
        outputs: &mut [Lanes<S>],
    ) {
        let ((loader, glm, [counts, offsets, factors]), design) = (own, self.data.design);
        let given = loader.load(inputs[0], inputs[1], inputs[2]);
        let mut total = Lanes::splat(simd, 0.0);
        for &factor in given.factors {
            total += factor;
        }
        let rate = self.prior_count * design.samples() as f64 / total;
        let (growth, log_growth) = (rate.mul_add(2.0, 1.0), (rate * 2.0).ln_1p());
        for sample in 0..design.samples() {
            counts[sample] = given.factors[sample].mul_add(rate, given.counts[sample]);
            (factors[sample], offsets[sample]) = (given.factors[sample] * growth, given.offsets[sample] + log_growth);
        }
        let block = Block { counts, offsets, factors, ..given };
        glm.start(design, block);
        glm.newton(design, block, Dispersion::new(inputs[3][0]), Prior::default(), TOLERANCE, Mask::splat(simd, true));
        outputs.copy_from_slice(&glm.coefficients);
    }
}
