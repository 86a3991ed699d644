//! The covariance of contrasts, and how uncertain it is: what Satterthwaite's degrees of freedom are made of.

use ndarray::ArrayView2;

use super::derivatives::Derivatives;
pub use super::derivatives::Information;
use super::equations::{Equations, Workspace};
use super::{INPUTS, Model};
use crate::fields::{Block, Column, Fields};
use crate::genewise::{self, Kernel};
use crate::simd::{Lanes, Simd};
use crate::{Error, Matrix, Result, Runner, require, vectorized};

/// Along a direction that the data do not inform, a contrast that depends on it gets next to no degrees of freedom.
const MIN_CURVATURE: f64 = 1e-8;

/// Matrices are contrasts x contrasts, row by row, and relative to the residual variance.
///
/// The errors in the variance parameters are split into independent parts. A combination `a` of the contrasts, with
/// `c = a' covariance a` and `s[j] = a' sensitivities[j] a / c`, has `1 / (1 / df + Σ s[j]²)` degrees of freedom. One
/// step of Fisher's scoring, free to make variances negative, multiplies its variance by `1 + Σ s[j] scores[j]`.
pub struct Contrasts {
    /// The residual variance.
    pub variance: Column,
    pub covariance: Block,
    /// One for each parameter.
    pub scores: Block,
    /// A matrix for each parameter.
    pub sensitivities: Block,
}

/// For each gene at its `parameters`, the rows of `weights` on the coefficients.
pub fn contrasts(
    runner: &Runner,
    model: &Model,
    parameters: Matrix,
    weights: ArrayView2<f64>,
    information: Information,
) -> Result<Contrasts> {
    let inputs = model.inputs(parameters)?;
    let (equations, weights) = (Equations::new(model), weights.outer_iter().map(|row| row.to_vec()).collect());
    require(parameters.columns() == equations.parameters, Error::Shape("the parameters are not of these terms"))?;
    let kernel = Satterthwaite { equations, weights, information };
    let complete = kernel.weights.iter().all(|row| row.len() == kernel.equations.coefficients());
    require(complete && !kernel.weights.is_empty(), Error::Shape("each coefficient needs a weight"))?;
    let mut fields = Fields::from(genewise::run(runner, inputs, &kernel)?);
    Ok(Contrasts {
        variance: fields.column(),
        covariance: fields.block(kernel.entries()),
        scores: fields.block(kernel.equations.parameters),
        sensitivities: fields.rest(),
    })
}

struct Satterthwaite<'a> {
    equations: Equations<'a>,
    weights: Vec<Vec<f64>>,
    information: Information,
}

impl Satterthwaite<'_> {
    fn entries(&self) -> usize {
        self.weights.len().pow(2)
    }

    /// Once factored: one term of the jet of each entry of the contrasts' covariance.
    fn covariance<S: Simd>(&self, own: &mut Workspace<S>, term: usize, entries: &mut [Lanes<S>]) {
        let simd = entries[0].simd();
        vectorized!(simd, {
            for (first, row) in self.weights.iter().zip(entries.chunks_exact_mut(self.weights.len())) {
                let product = self.equations.covariance_times(simd, first, own);
                for (second, entry) in self.weights.iter().zip(row) {
                    *entry = entry.like(0.0);
                    for (jet, &weight) in product.iter().zip(second) {
                        *entry = jet.0[term].mul_add(weight, *entry);
                    }
                }
            }
        });
    }
}

impl Kernel<INPUTS> for Satterthwaite<'_> {
    /// With the covariance's slope along each axis.
    type Workspace<S: Simd> = (Derivatives<S>, Vec<Lanes<S>>);

    fn outputs(&self) -> usize {
        (1 + self.entries()) * (1 + self.equations.parameters)
    }

    fn workspace<S: Simd>(&self, simd: S) -> Self::Workspace<S> {
        (Derivatives::new(simd, &self.equations), Lanes::zeros(simd, self.entries() * self.equations.parameters))
    }

    #[inline(always)]
    fn block<S: Simd>(
        &self,
        simd: S,
        inputs: [&[Lanes<S>]; INPUTS],
        (own, slopes): &mut Self::Workspace<S>,
        outputs: &mut [Lanes<S>],
    ) {
        let (equations, entries, [.., df, parameters]) = (&self.equations, self.entries(), inputs);
        let (variance, rest) = outputs.split_at_mut(1);
        let (covariance, rest) = rest.split_at_mut(entries);
        let (scores, sensitivities) = rest.split_at_mut(equations.parameters);
        equations.read(simd, inputs, &mut own.equations);
        own.move_to(parameters);
        variance[0] = own.factor_along(simd, equations, self.information, &[]).log_squares[0].exp() / df[0];
        self.covariance(&mut own.equations, 0, covariance);
        own.evaluate(equations, self.information, df[0], |axis, factored| {
            self.covariance(factored, 1, &mut slopes[axis * entries..][..entries]);
        });
        for (j, (score, sensitivity)) in scores.iter_mut().zip(sensitivities.chunks_exact_mut(entries)).enumerate() {
            let spread = own.hessian.value(j).abs().max(MIN_CURVATURE).sqrt().recip();
            *score = -own.hessian.along(j, &own.gradient) * spread;
            let through_variance = own.hessian.along(j, &own.variance_gradient);
            for (place, entry) in sensitivity.iter_mut().enumerate() {
                let mut sum = covariance[place] * through_variance;
                for (axis, &weight) in own.hessian.vector(j).iter().enumerate() {
                    sum = slopes[axis * entries + place].mul_add(weight, sum);
                }
                *entry = sum * spread;
            }
        }
    }
}
