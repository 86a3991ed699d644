//! Newton's method for each gene's REML estimates.

use super::derivatives::{Derivatives, Information};
use super::equations::Equations;
use super::{INPUTS, Model, packed};
use crate::fields::{Block, Column, Fields};
use crate::genewise::{self, Kernel};
use crate::simd::{Lanes, Mask, Simd};
use crate::{Error, Matrix, Result, Runner, require};

/// Each random effect starts with the residual's variance, as in lme4: this is the inverse hyperbolic sine of one.
const START: f64 = 0.881_373_587_019_543;
/// Past this a random effect has 1e8 times the residual's variance, and the equations have few digits left.
const MAX_PARAMETER: f64 = 10.0;
const MAX_ITERATIONS: usize = 200;
/// The search ends when the next step promises to lower the criterion by less than this. That step is still taken.
const TOLERANCE: f64 = 1e-9;
/// A rise of the criterion below this is rounding.
const SLACK: f64 = 1e-7;
/// Directions that curve less than this are flat: the data say nothing about them.
const MIN_CURVATURE: f64 = 1e-6;
/// Zero is always stationary. Where it is a maximum, a step of at least this length leaves it.
const MIN_ESCAPE: f64 = 0.02;
const MAX_STEP: f64 = 1.0;
/// A parameter below this has converged to zero.
const ZERO: f64 = 1e-6;
/// A mean square below this is the rounding of values that the fixed terms fit exactly.
const MIN_VARIANCE: f64 = 1e-24;

pub struct Estimates {
    /// One, or zero if the search failed.
    pub converged: Column,
    /// The residual variance of a sample of average weight.
    pub variance: Column,
    pub coefficients: Block,
    /// Their hyperbolic sines are each term's lower triangle of `Λ`, row by row.
    pub parameters: Block,
}

/// A normal prior on each parameter. With a precision of zero the estimates are REML's.
pub struct Prior<'a> {
    pub means: &'a [f64],
    pub precision: f64,
}

/// Fits the model to each gene.
pub fn fit(runner: &Runner, model: &Model, prior: &Prior) -> Result<Estimates> {
    let inputs = model.inputs(Matrix::absent(model.df.rows()))?;
    let kernel = Reml { equations: Equations::new(model), prior };
    require(prior.means.len() == kernel.equations.parameters, Error::Shape("the prior is not of these terms"))?;
    let mut fields = Fields::from(genewise::run(runner, inputs, &kernel)?);
    Ok(Estimates {
        converged: fields.column(),
        variance: fields.column(),
        coefficients: fields.block(kernel.equations.coefficients()),
        parameters: fields.rest(),
    })
}

struct Reml<'a> {
    equations: Equations<'a>,
    prior: &'a Prior<'a>,
}

struct Search<S: Simd> {
    derivatives: Derivatives<S>,
    trial: Vec<Lanes<S>>,
    /// From the best point so far to the next trial.
    step: Vec<Lanes<S>>,
    newton: Vec<Lanes<S>>,
}

impl Kernel<INPUTS> for Reml<'_> {
    type Workspace<S: Simd> = Search<S>;

    fn outputs(&self) -> usize {
        2 + self.equations.coefficients() + self.equations.parameters
    }

    fn workspace<S: Simd>(&self, simd: S) -> Search<S> {
        let zeros = || Lanes::zeros(simd, self.equations.parameters);
        Search { derivatives: Derivatives::new(simd, &self.equations), trial: zeros(), step: zeros(), newton: zeros() }
    }

    #[inline(always)]
    fn block<S: Simd>(&self, simd: S, inputs: [&[Lanes<S>]; INPUTS], own: &mut Search<S>, outputs: &mut [Lanes<S>]) {
        let (equations, [.., least_squares, _, df, _]) = (&self.equations, inputs);
        let (summary, rest) = outputs.split_at_mut(2);
        let (coefficients, parameters) = rest.split_at_mut(equations.coefficients());
        let squares = equations.read(simd, inputs, &mut own.derivatives.equations);
        let varies = df[0].gt(0.0) & squares.gt(df[0] * MIN_VARIANCE);
        Lanes::clear(parameters);
        for &(width, start) in &equations.blocks {
            for i in 0..width {
                parameters[start + packed(i, i)] = varies.select(START, 0.0);
            }
        }
        let failed = own.minimize(self, df[0], varies & Mask::splat(simd, !parameters.is_empty()), parameters);
        own.derivatives.move_to(parameters);
        let criterion = own.derivatives.factor_along(simd, equations, Information::Observed, &[]);
        summary.copy_from_slice(&[(!failed).count(), varies.select(criterion.log_squares[0].exp(), 0.0) / df[0]]);
        let corrections = equations.corrections(simd, &mut own.derivatives.equations);
        for ((coefficient, &plain), correction) in coefficients.iter_mut().zip(least_squares).zip(corrections) {
            *coefficient = plain - correction.0[0];
        }
    }
}

impl<S: Simd> Search<S> {
    /// Moves the `active` lanes of `best` to a minimum of the criterion, and tells which found none.
    #[inline(always)]
    fn minimize(&mut self, reml: &Reml, df: Lanes<S>, mut active: Mask<S>, best: &mut [Lanes<S>]) -> Mask<S> {
        let (mut lowest, mut failed) = (df.like(f64::INFINITY), Mask::splat(df.simd(), false));
        Lanes::clear(&mut self.step);
        for _ in 0..MAX_ITERATIONS {
            if !active.any() {
                break;
            }
            for ((trial, &point), &step) in self.trial.iter_mut().zip(&*best).zip(&self.step) {
                *trial = point + step;
            }
            self.derivatives.move_to(&self.trial);
            self.derivatives.evaluate(&reml.equations, Information::Observed, df, |_, _| {});
            let (Derivatives { value, gradient, .. }, precision) = (&mut self.derivatives, reml.prior.precision);
            for ((slope, &trial), &mean) in gradient.iter_mut().zip(&self.trial).zip(reml.prior.means) {
                *value += (trial - mean).square() * precision;
                *slope += (trial - mean) * (2.0 * precision);
            }
            let accepted = active & self.derivatives.value.le(lowest + SLACK);
            let done = accepted & self.newton_step(2.0 * precision);
            lowest = accepted.select(self.derivatives.value, lowest);
            for (i, point) in best.iter_mut().enumerate() {
                let last = self.trial[i] + self.newton[i];
                *point = done.select(last.abs().lt(ZERO).select(0.0, last), accepted.select(self.trial[i], *point));
                self.step[i] = accepted.select(self.newton[i], self.step[i] * 0.4);
                failed = failed | point.abs().gt(MAX_PARAMETER);
            }
            active = active & !done & !failed;
        }
        failed | active
    }

    /// Sets Newton's step, turned downhill and bounded in each of the Hessian's directions. True at a minimum.
    #[inline(always)]
    fn newton_step(&mut self, prior_curvature: f64) -> Mask<S> {
        let Derivatives { gradient, hessian, value, .. } = &self.derivatives;
        let (mut promise, mut saddle) = (value.like(0.0), Mask::splat(value.simd(), false));
        Lanes::clear(&mut self.newton);
        for j in 0..gradient.len() {
            let (slope, curvature) = (hessian.along(j, gradient), hessian.value(j) + prior_curvature);
            let concave = curvature.lt(-100.0 * MIN_CURVATURE);
            let length = slope.abs() / curvature.abs().max(MIN_CURVATURE);
            let length = length.clamp(concave.select(MIN_ESCAPE, 0.0), MAX_STEP);
            let downhill = slope.gt(0.0).select(-length, length);
            for (step, &entry) in self.newton.iter_mut().zip(hessian.vector(j)) {
                *step = entry.mul_add(downhill, *step);
            }
            (promise, saddle) = (length.mul_add(slope.abs(), promise), saddle | concave);
        }
        promise.lt(TOLERANCE) & !saddle
    }
}
