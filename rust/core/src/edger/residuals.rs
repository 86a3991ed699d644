//! What a fitted model leaves unexplained.

use ndarray::Array2;

use super::Moments;
use super::zeros::{TRACE, Zeros};
use crate::design::Information;
use crate::fields::{Column, Fields};
use crate::genewise::{self, Kernel};
use crate::negbin::{Data, Dispersion, Loader, Means};
use crate::simd::{Lanes, Simd};
use crate::{Matrix, Result, Runner};

/// A sample whose leverage is this close to one has no residual.
const MIN_FREEDOM: f64 = 1e-4;

pub struct Deviances {
    pub deviance: Column,
    /// Without the fitted zeros.
    pub df: Column,
    /// The least fitted mean.
    pub min_mu: Column,
}

pub fn deviances(runner: &Runner, data: Data, coefficients: Matrix, dispersions: Matrix) -> Result<Deviances> {
    let mut table = Fields::from(Residuals { data, kind: Kind::Deviance }.run(runner, coefficients, dispersions)?);
    Ok(Deviances { deviance: table.column(), df: table.column(), min_mu: table.column() })
}

pub struct AdjustedDeviances {
    pub deviance: Column,
    pub df: Column,
}

/// Each gene's deviance and degrees of freedom, adjusted count by count as in edgeR 4.
///
/// The counts are taken as `scale` times negative binomial ones, whose dispersion is that of the `moments`.
pub fn adjusted_deviances(
    runner: &Runner,
    data: Data,
    coefficients: Matrix,
    dispersions: Matrix,
    moments: &Moments,
    scale: f64,
) -> Result<AdjustedDeviances> {
    let kernel = Residuals { data, kind: Kind::Adjusted { moments, scale } };
    let mut table = Fields::from(kernel.run(runner, coefficients, dispersions)?);
    Ok(AdjustedDeviances { deviance: table.column(), df: table.column() })
}

/// Huber's weight for each count: one, or less by as much as its Pearson residual exceeds `limit` (Zhou et al., 2014).
pub fn huber_weights(
    runner: &Runner,
    data: Data,
    coefficients: Matrix,
    dispersions: Matrix,
    limit: f64,
) -> Result<Array2<f64>> {
    Residuals { data, kind: Kind::Huber { limit } }.run(runner, coefficients, dispersions)
}

enum Kind<'a> {
    Deviance,
    Adjusted { moments: &'a Moments, scale: f64 },
    Huber { limit: f64 },
}

struct Residuals<'a> {
    data: Data<'a>,
    kind: Kind<'a>,
}

impl Residuals<'_> {
    fn run(&self, runner: &Runner, coefficients: Matrix, dispersions: Matrix) -> Result<Array2<f64>> {
        genewise::run(runner, self.data.inputs(dispersions, coefficients)?, self)
    }
}

impl Kernel<5> for Residuals<'_> {
    type Workspace<S: Simd> = (Loader<S>, Means<S>, Zeros<S>, Information<S>, [Vec<Lanes<S>>; 3]);

    fn outputs(&self) -> usize {
        match self.kind {
            Kind::Deviance => 3,
            Kind::Adjusted { .. } => 2,
            Kind::Huber { .. } => self.data.design.samples(),
        }
    }

    fn workspace<S: Simd>(&self, simd: S) -> Self::Workspace<S> {
        let (design, samples) = (self.data.design, self.data.design.samples());
        let (zeros, information) = (Zeros::new(simd, design), Information::new(simd, design));
        (
            self.data.loader(simd),
            Means::new(simd, samples),
            zeros,
            information,
            [(); 3].map(|()| Lanes::zeros(simd, samples)),
        )
    }

    #[inline(always)]
    fn block<S: Simd>(
        &self,
        simd: S,
        inputs: [&[Lanes<S>]; 5],
        own: &mut Self::Workspace<S>,
        outputs: &mut [Lanes<S>],
    ) {
        let ([counts, offsets, weights, dispersion, coefficients], design) = (inputs, self.data.design);
        let ((loader, means, zeros, information, [precisions, unit_deviances, unit_df]), zero) =
            (own, Lanes::splat(simd, 0.0));
        let (block, dispersion) = (loader.load(counts, offsets, weights), Dispersion::new(dispersion[0]));
        means.set(design, block, coefficients, 0.0);
        match self.kind {
            Kind::Deviance => {
                let (mut deviance, mut min_mu) = (zero, means.values[0]);
                for (i, &count) in counts.iter().enumerate() {
                    deviance += dispersion.deviance(count, means.values[i]) * block.weights[i];
                    min_mu = min_mu.min(means.values[i]);
                }
                outputs.copy_from_slice(&[deviance, zeros.find(design, block, means, information), min_mu]);
            }
            Kind::Adjusted { moments, scale } => {
                let (scaled, log_scale) = (Dispersion::new(dispersion.value * scale.recip()), scale.ln());
                for (((precision, log), &mean), &weight) in
                    precisions.iter_mut().zip(&mut means.logs).zip(&means.values).zip(block.weights)
                {
                    (*precision, *log) = ((mean * scaled.poisson_share(mean * weight)).max(TRACE), *log - log_scale);
                }
                if weights.is_empty() {
                    for ((unit, &count), &mean) in unit_deviances.iter_mut().zip(counts).zip(&means.values) {
                        *unit = scaled.deviance(count, mean);
                    }
                }
                for (i, &weight) in weights.iter().enumerate() {
                    unit_deviances[i] =
                        Dispersion::new(scaled.value * weight).deviance(counts[i], means.values[i]) * weight;
                    means.logs[i] += weight.ln();
                }
                let factors = &mut means.logs;
                moments.look_up(Lanes::flatten_mut(factors), Lanes::flatten_mut(unit_df));
                information.weigh(
                    design,
                    #[inline(always)]
                    |_, sample| precisions[sample],
                );

                let (mut deviance, mut df) = (zero, zero);
                for (cell, &variance) in design.cells().iter().zip(information.factor(design, 0.0).spreads(design)) {
                    for &i in &cell.samples {
                        let freedom = 1.0 - precisions[i] * variance;
                        let free = freedom.ge(MIN_FREEDOM);
                        deviance += free.select(unit_deviances[i] * factors[i], 0.0);
                        df += free.select(freedom * unit_df[i], 0.0);
                    }
                }
                outputs.copy_from_slice(&[deviance, df]);
            }
            Kind::Huber { limit } => {
                for ((weight, &count), &mean) in outputs.iter_mut().zip(counts).zip(&means.values) {
                    let (allowed, residual) =
                        ((mean / dispersion.poisson_share(mean)).sqrt() * limit, (count - mean).abs());
                    *weight = residual.gt(allowed).select(allowed / residual, 1.0);
                }
            }
        }
    }
}
