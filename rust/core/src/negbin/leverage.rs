//! The information and the leverages of a model whose means are given.

use ndarray::Array2;

use super::Dispersion;
use crate::design::Design;
use crate::genewise::{self, Kernel};
use crate::simd::{Lanes, Simd};
use crate::{Matrix, Result, Runner, require};

/// Each gene's expected `X' W X`, by slot. If a `ridge` on every coefficient is given, each sample's leverage instead.
pub fn at_means(
    runner: &Runner,
    design: &Design,
    means: Matrix,
    dispersions: Matrix,
    ridge: Option<f64>,
) -> Result<Array2<f64>> {
    require(means.columns() == design.samples(), "each sample needs a mean")?;
    require(dispersions.columns() == 1, "each gene needs one dispersion")?;
    genewise::run(runner, [means, dispersions], &AtMeans { design, ridge })
}

struct AtMeans<'a> {
    design: &'a Design,
    ridge: Option<f64>,
}

impl Kernel<2> for AtMeans<'_> {
    type Workspace<S: Simd> = [Vec<Lanes<S>>; 3];

    fn outputs(&self) -> usize {
        if self.ridge.is_some() { self.design.samples() } else { self.design.system().slots() }
    }

    fn workspace<S: Simd>(&self, simd: S) -> Self::Workspace<S> {
        let slots = self.design.system().slots();
        [self.design.samples(), slots, slots].map(|count| Lanes::zeros(simd, count))
    }

    #[inline(always)]
    fn block<S: Simd>(
        &self,
        simd: S,
        [means, dispersion]: [&[Lanes<S>]; 2],
        [weights, information, inverse]: &mut Self::Workspace<S>,
        outputs: &mut [Lanes<S>],
    ) {
        let (system, dispersion, zero) =
            (self.design.system(), Dispersion::new(dispersion[0]), Lanes::splat(simd, 0.0));
        information.fill(zero);
        for cell in self.design.cells() {
            let mut total = zero;
            for &sample in &cell.samples {
                weights[sample] = means[sample] * dispersion.poisson_share(means[sample]);
                total += weights[sample];
            }
            system.add(information, cell, total);
        }
        let Some(ridge) = self.ridge else { return outputs.copy_from_slice(information) };
        for diagonal in &mut information[..system.size()] {
            *diagonal += ridge;
        }
        system.factor(information);
        system.invert(information, inverse);
        for cell in self.design.cells() {
            let spread = system.quadratic(inverse, cell);
            for &sample in &cell.samples {
                outputs[sample] = weights[sample] * spread;
            }
        }
    }
}
