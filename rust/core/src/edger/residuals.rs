//! What a fitted model leaves unexplained.

use ndarray::Array2;

use super::Moments;
use super::zeros::{TRACE, Zeros};
use crate::design::Information;
use crate::genewise::{self, Kernel};
use crate::negbin::{Data, Dispersion, Loader, Means};
use crate::simd::{Lanes, Simd};
use crate::{Error, Matrix, Result, Runner, require};

/// A sample whose leverage is this close to one has no residual.
const MIN_FREEDOM: f64 = 1e-4;

/// Each gene's deviance, its degrees of freedom without the fitted zeros, and its least fitted mean.
pub fn deviances(runner: &Runner, data: Data, coefficients: Matrix, dispersions: Matrix) -> Result<Array2<f64>> {
    Residuals { data, kind: Kind::Deviance }.run(runner, coefficients, dispersions)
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
) -> Result<Array2<f64>> {
    Residuals { data, kind: Kind::Adjusted { moments, scale } }.run(runner, coefficients, dispersions)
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
        let Data { counts, offsets, weights, .. } = self.data;
        self.data.check(Some(coefficients))?;
        require(dispersions.columns() == 1, Error::Shape("each gene needs one dispersion"))?;
        genewise::run(runner, [counts, offsets, weights, coefficients, dispersions], self)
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
        let ([counts, offsets, weights, coefficients, dispersion], design) = (inputs, self.data.design);
        let ((loader, means, zeros, information, [precisions, units, worths]), zero) = (own, Lanes::splat(simd, 0.0));
        let (block, dispersion) = (loader.load(counts, offsets, weights), Dispersion::new(dispersion[0]));
        means.set(design, block, coefficients, 0.0);
        match self.kind {
            Kind::Deviance => {
                let (mut deviance, mut least) = (zero, means.values[0]);
                for (i, &count) in counts.iter().enumerate() {
                    deviance += dispersion.deviance(count, means.values[i]) * block.weights[i];
                    least = least.min(means.values[i]);
                }
                outputs.copy_from_slice(&[deviance, zeros.find(design, block, means, information), least]);
            }
            Kind::Adjusted { moments, scale } => {
                let (scaled, log_scale) = (Dispersion::new(dispersion.value * scale.recip()), scale.ln());
                for (((precision, log), &mean), &weight) in
                    precisions.iter_mut().zip(&mut means.logs).zip(&means.values).zip(block.weights)
                {
                    (*precision, *log) = ((mean * scaled.poisson_share(mean * weight)).max(TRACE), *log - log_scale);
                }
                if weights.is_empty() {
                    for ((unit, &count), &mean) in units.iter_mut().zip(counts).zip(&means.values) {
                        *unit = scaled.deviance(count, mean);
                    }
                }
                for (i, &weight) in weights.iter().enumerate() {
                    units[i] = Dispersion::new(scaled.value * weight).deviance(counts[i], means.values[i]) * weight;
                    means.logs[i] += weight.ln();
                }
                let factors = &mut means.logs;
                moments.look_up(Lanes::flatten_mut(factors), Lanes::flatten_mut(worths));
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
                        deviance += free.select(units[i] * factors[i], 0.0);
                        df += free.select(freedom * worths[i], 0.0);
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
