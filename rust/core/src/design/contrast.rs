//! Estimates and variances of combinations of a fit's coefficients.

use ndarray::ArrayView2;

use super::Design;
use crate::fields::{Block, Fields};
use crate::genewise::{self, Kernel};
use crate::simd::{Lanes, Simd};
use crate::{Error, Matrix, Result, Runner, require};

/// Genes by contrasts.
pub struct ContrastEstimates {
    pub estimate: Block,
    pub variance: Block,
}

/// For each gene, the estimate of each row of `weights`, and its variance.
///
/// `information` holds each gene's `X' W X`, by slot. If the fit had a `ridge` penalty on each coefficient, the variance
/// is that of the penalised estimate.
pub fn contrasts(
    runner: &Runner,
    design: &Design,
    coefficients: Matrix,
    information: Matrix,
    weights: ArrayView2<f64>,
    ridge: &[f64],
) -> Result<ContrastEstimates> {
    let size = design.coefficients();
    require(
        [coefficients.columns(), weights.ncols(), ridge.len()] == [size; 3],
        Error::Shape("each coefficient needs a weight"),
    )?;
    require(information.columns() == design.system().slots(), Error::Shape("the information is not of this design"))?;
    let kernel = Contrasts { design, weights: weights.view(), ridge };
    let mut table = Fields::from(genewise::run(runner, [coefficients, information], &kernel)?);
    Ok(ContrastEstimates { estimate: table.block(weights.nrows()), variance: table.rest() })
}

struct Contrasts<'a> {
    design: &'a Design,
    weights: ArrayView2<'a, f64>,
    ridge: &'a [f64],
}

impl Kernel<2> for Contrasts<'_> {
    type Workspace<S: Simd> = [Vec<Lanes<S>>; 2];

    fn outputs(&self) -> usize {
        2 * self.weights.nrows()
    }

    fn workspace<S: Simd>(&self, simd: S) -> Self::Workspace<S> {
        [self.design.system().slots(), self.design.coefficients()].map(|count| Lanes::zeros(simd, count))
    }

    #[inline(always)]
    fn block<S: Simd>(
        &self,
        simd: S,
        [coefficients, information]: [&[Lanes<S>]; 2],
        [factors, solution]: &mut Self::Workspace<S>,
        outputs: &mut [Lanes<S>],
    ) {
        let system = self.design.system();
        factors.copy_from_slice(information);
        for (diagonal, &ridge) in factors.iter_mut().zip(self.ridge) {
            *diagonal += ridge;
        }
        system.factor(factors);
        for (contrast, weights) in self.weights.outer_iter().enumerate() {
            for (entry, &weight) in solution.iter_mut().zip(weights) {
                *entry = Lanes::splat(simd, weight);
            }
            system.solve(factors, solution);
            let [mut estimate, mut variance] = [Lanes::splat(simd, 0.0); 2];
            for (i, &weight) in weights.iter().enumerate() {
                estimate = coefficients[i].mul_add(weight, estimate);
                variance = solution[i].mul_add(weight - solution[i] * self.ridge[i], variance);
            }
            (outputs[contrast], outputs[self.weights.nrows() + contrast]) = (estimate, variance);
        }
    }
}
