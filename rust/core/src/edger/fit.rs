//! The model of every gene, perhaps with a few reads added so that its coefficients stay finite.

use ndarray::Array2;

use super::zeros::has_zero;
use crate::genewise::{self, Kernel};
use crate::negbin::{Block, Data, Dispersion, Glm, Loader, Means, Prior};
use crate::simd::{Lanes, Mask, Simd};
use crate::{Error, Matrix, Result, Runner, require};

/// Leaves the coefficients right to about this, which is finer than edgeR's own.
const TOLERANCE: f64 = 1e-7;

/// Each gene's coefficients, from `start` unless that is absent, and then its log-likelihood: NaN if the search failed,
/// and otherwise zero unless `scored`.
///
/// Each count gains `prior_count`, scaled by its library's size, and each library twice that.
pub fn fit(
    runner: &Runner,
    data: Data,
    dispersions: Matrix,
    start: Matrix,
    prior_count: f64,
    scored: bool,
) -> Result<Array2<f64>> {
    data.check((start.columns() > 0).then_some(start))?;
    require(dispersions.columns() == 1, Error::Shape("each gene needs one dispersion"))?;
    genewise::run(
        runner,
        [data.counts, data.offsets, data.weights, dispersions, start],
        &Fit { data, prior_count, scored },
    )
}

struct Fit<'a> {
    data: Data<'a>,
    prior_count: f64,
    scored: bool,
}

impl Kernel<5> for Fit<'_> {
    type Workspace<S: Simd> = (Loader<S>, Glm<S>, Means<S>, [Vec<Lanes<S>>; 3]);

    fn outputs(&self) -> usize {
        self.data.design.coefficients() + 1
    }

    fn is_uneven(&self) -> bool {
        !self.data.design.is_one_way()
    }

    fn workspace<S: Simd>(&self, simd: S) -> Self::Workspace<S> {
        let (design, samples) = (self.data.design, self.data.design.samples());
        let raised = [(); 3].map(|()| Lanes::zeros(simd, samples));
        (self.data.loader(simd), Glm::new(simd, design), Means::new(simd, samples), raised)
    }

    #[inline(always)]
    fn block<S: Simd>(
        &self,
        simd: S,
        inputs: [&[Lanes<S>]; 5],
        own: &mut Self::Workspace<S>,
        outputs: &mut [Lanes<S>],
    ) {
        let ((loader, glm, means, [counts, offsets, factors]), design) = (own, self.data.design);
        let (mut block, zero) = (loader.load(inputs[0], inputs[1], inputs[2]), Lanes::splat(simd, 0.0));
        let (dispersion, start) = (Dispersion::new(inputs[3][0]), inputs[4]);
        if self.prior_count > 0.0 {
            let rate = self.prior_count * design.samples() as f64 / Lanes::sum(block.factors);
            let (growth, log_growth) = (rate.mul_add(2.0, 1.0), (rate * 2.0).ln_1p());
            for i in 0..design.samples() {
                counts[i] = block.factors[i].mul_add(rate, block.counts[i]);
                (factors[i], offsets[i]) = (block.factors[i] * growth, block.offsets[i] + log_growth);
            }
            block = Block { counts, offsets, factors, ..block };
        }
        // A mean that has sunk to zero is a poor start once its gene has gained reads.
        let mut afresh = Mask::splat(simd, start.is_empty());
        if self.prior_count > 0.0 && !start.is_empty() {
            afresh = has_zero(inputs[0]);
        }
        if afresh.any() {
            glm.start_by_cells(design, block);
        }
        for (coefficient, &given) in glm.coefficients.iter_mut().zip(start) {
            *coefficient = afresh.select(*coefficient, given);
        }
        let failed = glm.newton(design, block, dispersion, Prior::default(), TOLERANCE, Mask::splat(simd, true));
        let value = if self.scored { glm.value(design, block, dispersion, means) } else { zero };
        outputs[..design.coefficients()].copy_from_slice(&glm.coefficients);
        outputs[design.coefficients()] = failed.select(f64::NAN, value);
    }
}
