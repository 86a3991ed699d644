//! Ranks adjusted for covariates, by the proportional-odds model (McCullagh, 1980).
//!
//! The model has a threshold between each two neighbouring values of a gene, so it sees only their order. A sample's
//! residual is the fitted chance of a lower value less that of a higher one (Li and Shepherd, 2012). The residuals are
//! the score for one more covariate; with no covariates they are the centred ranks, and that test is Wilcoxon's.

mod rows;
mod step;

use ndarray::{Array2, ArrayView2};

use self::rows::{Rows, dot};
use self::step::Step;
use crate::genewise::map_rows;
use crate::order::Sorter;
use crate::ranks::Scale;
use crate::simd::{self, Function, Simd, WithSimd, dispatch, extremes};
use crate::{Error, Matrix, Result, Runner, require, vectorized};

/// Keeps the slopes finite where a covariate orders a gene perfectly. One sample brings over 100 times as much.
const RIDGE: f64 = 1e-3;
/// Newton's method squares its error, so after a step that promises this gain the fit is good to about six digits.
const LAST_GAIN: f64 = 1e-5;
const MAX_STEPS: usize = 60;
/// No step closes more than this share of a gap between thresholds, so that they stay in order.
const MAX_CLOSING: f64 = 0.75;
/// Nor does it move a sample's log odds by more than this, beyond which the quadratic model says little.
const MAX_SHIFT: f64 = 5.0;

/// Genes x samples: the residuals, between -1 and 1.
///
/// `covariates` has a row for each sample. Its columns should be centred, uncorrelated and of variance one.
pub fn residuals(runner: &Runner, values: Matrix, scale: Scale, covariates: ArrayView2<f64>) -> Result<Array2<f64>> {
    require(covariates.nrows() == values.columns(), Error::Shape("each sample needs its covariates"))?;
    scale.check(values.columns())?;
    dispatch(Residuals { runner, values, scale, covariates: covariates.view() })
}

struct Residuals<'a> {
    runner: &'a Runner<'a>,
    values: Matrix<'a>,
    scale: Scale<'a>,
    covariates: ArrayView2<'a, f64>,
}

impl WithSimd for Residuals<'_> {
    type Output = Result<Array2<f64>>;

    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let (Self { runner, values, scale, covariates }, (samples, count)) = (&self, self.covariates.dim());
        let mut given = Rows::zeros(simd, samples, count + 1);
        covariates.indexed_iter().for_each(|((sample, column), &x)| given.values(sample)[column] = x);
        let workspace = || (Model::new(simd, samples, count), Step::new(simd, samples, count));
        map_rows(runner, &[*values], samples, workspace, |(model, step), _, values, results| {
            if !scale.apply(values) {
                return results.fill(f64::NAN);
            }
            model.start(values, &given);
            vectorized!(simd, model.fit(step));
            for (&sample, [upper, lower]) in model.samples.iter().zip(&model.chances) {
                results[sample] = upper + lower - 1.0;
            }
        })
    }
}

/// One gene's fit. Samples are in rising order of their values, and a *level* is a run of equal values.
struct Model<S: Simd> {
    sorter: Sorter,
    samples: Vec<usize>,
    levels: Vec<usize>,
    level_sizes: Vec<f64>,
    /// Each row ends in a zero, where those of a [`Step`] hold a gradient.
    covariates: Rows<S>,
    /// The log odds of each level or a lower one, but for the last.
    thresholds: Vec<f64>,
    slopes: Vec<f64>,
    predictors: Vec<f64>,
    shifts: Vec<f64>,
    /// The exponentials of minus the thresholds, then of the predictors.
    odds: Vec<f64>,
    /// Each sample's fitted chance of its level or a lower one, and of a lower one.
    chances: Vec<[f64; 2]>,
}

impl<S: Simd> Model<S> {
    fn new(simd: S, samples: usize, covariates: usize) -> Self {
        Self {
            sorter: Sorter::default(),
            samples: Vec::new(),
            levels: Vec::new(),
            level_sizes: Vec::new(),
            covariates: Rows::zeros(simd, samples, covariates + 1),
            thresholds: Vec::new(),
            slopes: vec![0.0; covariates],
            predictors: vec![0.0; samples],
            shifts: vec![0.0; samples],
            odds: Vec::new(),
            chances: vec![[0.0; 2]; samples],
        }
    }

    /// Starts from the exact fit without covariates.
    fn start(&mut self, values: &[f64], covariates: &Rows<S>) {
        self.samples.clear();
        self.levels.clear();
        self.level_sizes.clear();
        self.thresholds.clear();
        for (level, run) in self.sorter.sort(values).chunk_by(|a, b| a.0 == b.0).enumerate() {
            self.samples.extend(run.iter().map(|entry| entry.1 as usize));
            self.levels.extend(run.iter().map(|_| level));
            self.level_sizes.push(run.len() as f64);
            self.thresholds.push(self.samples.len() as f64 / (values.len() - self.samples.len()) as f64);
        }
        self.thresholds.pop();
        simd::apply(Function::Ln, &mut self.thresholds);
        for (place, &sample) in self.samples.iter().enumerate() {
            self.covariates.row_mut(place).copy_from_slice(covariates.row(sample));
        }
        self.slopes.fill(0.0);
        self.predictors.fill(0.0);
    }

    #[inline(always)]
    fn fit(&mut self, step: &mut Step<S>) {
        self.predict();
        for _ in 0..if self.thresholds.is_empty() { 0 } else { MAX_STEPS } {
            let gain = step.find(self);
            if !gain.is_finite() {
                break;
            }
            self.advance(step);
            self.predict();
            if gain < LAST_GAIN {
                break;
            }
        }
    }

    fn predict(&mut self) {
        self.odds.clear();
        self.odds.extend(self.thresholds.iter().map(|threshold| -threshold).chain(self.predictors.iter().copied()));
        simd::apply(Function::Exp, &mut self.odds);
        let (against, factors) = self.odds.split_at(self.thresholds.len());
        for ((chances, &level), factor) in self.chances.iter_mut().zip(&self.levels).zip(factors) {
            let odds =
                [*against.get(level).unwrap_or(&0.0), *against.get(level.wrapping_sub(1)).unwrap_or(&f64::INFINITY)];
            *chances = odds.map(|x| 1.0 / (1.0 + x * factor));
        }
    }

    #[inline(always)]
    fn advance(&mut self, step: &mut Step<S>) {
        let Self { thresholds, slopes, predictors, covariates, shifts, .. } = self;
        for (sample, shift) in shifts.iter_mut().enumerate() {
            *shift = dot(covariates.row(sample), step.slopes.row(0));
        }
        let gaps = thresholds.windows(2).zip(step.thresholds.windows(2));
        let closing = gaps.map(|(now, change)| (change[0] - change[1]) / (now[1] - now[0])).fold(0.0, f64::max);
        let ((least, most), (lowest, highest)) = (extremes(shifts), extremes(&step.thresholds));
        let shift = most.max(highest).max(-least.min(lowest));
        let length = 1.0 / (closing / MAX_CLOSING).max(shift / MAX_SHIFT).max(1.0);
        for (values, changes) in
            [(thresholds, &step.thresholds[..]), (slopes, step.slopes.values(0)), (predictors, shifts)]
        {
            values.iter_mut().zip(changes).for_each(|(value, change)| *value += length * change);
        }
    }
}
