//! Ranks adjusted for covariates, by the proportional-odds model (McCullagh, 1980).
//!
//! The model has a threshold between each two neighbouring values of a gene, so it sees only their order. A sample's
//! residual is the fitted chance of a lower value less that of a higher one (Li and Shepherd, 2012). The residuals are
//! the score for one more covariate; with no covariates they are the centred ranks, and that test is Wilcoxon's.

use ndarray::{Array2, ArrayView2};

use crate::genewise::map_rows;
use crate::order::Sorter;
use crate::ranks::Scale;
use crate::simd::{self, Function};
use crate::{Matrix, Result, Runner, require};

/// Keeps the slopes finite where a covariate orders a gene perfectly. One sample brings over 100 times as much.
const RIDGE: f64 = 1e-3;
/// Newton's method squares its error, so after a step that promises this gain the fit is good to about six digits.
const LAST_GAIN: f64 = 1e-5;
const MOST_STEPS: usize = 60;
/// No step closes more than this share of a gap between thresholds, so that they stay in order.
const MOST_CLOSING: f64 = 0.75;
/// Nor does it move a sample's log odds by more than this, beyond which the quadratic model says little.
const MOST_SHIFT: f64 = 5.0;

/// Genes x samples: the residuals, between -1 and 1.
///
/// `covariates` has a row for each sample. Its columns should be centred, uncorrelated and of variance one.
pub fn residuals(runner: &Runner, values: Matrix, scale: Scale, covariates: ArrayView2<f64>) -> Result<Array2<f64>> {
    require(covariates.nrows() == values.columns(), "each sample needs its covariates")?;
    map_rows(runner, &[values], values.columns(), Model::default, |model, _, values, results| {
        if scale.apply(values) {
            model.start(values, covariates);
            model.fit();
            for ((&sample, upper), lower) in model.samples.iter().zip(&model.upper).zip(&model.lower) {
                results[sample] = upper + lower - 1.0;
            }
        } else {
            results.fill(f64::NAN);
        }
    })
}

/// One gene's fit. Samples are in rising order of their values, and a *level* is a run of equal values.
#[derive(Default)]
struct Model {
    sorter: Sorter,
    samples: Vec<usize>,
    levels: Vec<usize>,
    level_sizes: Vec<f64>,
    /// Covariate by covariate.
    covariates: Vec<f64>,
    /// The log odds of each level or a lower one, but for the last.
    thresholds: Vec<f64>,
    slopes: Vec<f64>,
    predictors: Vec<f64>,
    /// The exponentials of minus the thresholds, then of the predictors.
    odds: Vec<f64>,
    /// Each sample's fitted chance of its level or a lower one, and of a lower one.
    upper: Vec<f64>,
    lower: Vec<f64>,
    step: Step,
}

/// Newton's equations. The thresholds' part is tridiagonal, so they are eliminated in linear time.
#[derive(Default)]
struct Step {
    diagonal: Vec<f64>,
    /// Minus the curvature between each threshold and the one before it.
    links: Vec<f64>,
    /// For each slope, its curvature with each threshold; then the thresholds' gradient.
    borders: Vec<f64>,
    /// The slopes' curvature, with their gradient as a last column.
    corner: Vec<f64>,
    weighted: Vec<f64>,
    thresholds: Vec<f64>,
    slopes: Vec<f64>,
    shifts: Vec<f64>,
}

impl Model {
    /// Starts from the exact fit without covariates.
    fn start(&mut self, values: &[f64], covariates: ArrayView2<f64>) {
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
        self.covariates.clear();
        for column in covariates.columns() {
            self.covariates.extend(self.samples.iter().map(|&sample| column[sample]));
        }
        zeroed(&mut self.slopes, covariates.ncols());
        zeroed(&mut self.predictors, values.len());
    }

    fn fit(&mut self) {
        self.predict();
        for _ in 0..if self.thresholds.is_empty() { 0 } else { MOST_STEPS } {
            self.differentiate();
            let gain = self.step.solve(self.slopes.len());
            if !gain.is_finite() {
                break;
            }
            self.advance();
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
        let chance =
            |level: usize, factor: f64, beyond| against.get(level).map_or(beyond, |x| 1.0 / (1.0 + x * factor));
        let samples = || self.levels.iter().zip(factors);
        self.upper.clear();
        self.upper.extend(samples().map(|(&level, &factor)| chance(level, factor, 1.0)));
        self.lower.clear();
        self.lower.extend(samples().map(|(&level, &factor)| chance(level.wrapping_sub(1), factor, 0.0)));
    }

    /// A sample's likelihood, `upper - lower`, is `upper (1 - lower) (1 - exp(-gap))`. In that form nothing cancels.
    fn differentiate(&mut self) {
        let Self { levels, upper, lower, covariates, slopes, step, odds, level_sizes, .. } = self;
        let (cuts, count, samples) = (self.thresholds.len(), slopes.len(), levels.len());
        zeroed(&mut step.diagonal, cuts);
        zeroed(&mut step.links, cuts);
        zeroed(&mut step.borders, (count + 1) * cuts);
        zeroed(&mut step.corner, count * (count + 1));
        let (borders, gradient) = step.borders.split_at_mut(count * cuts);
        let spread = |chance: f64| chance * (1.0 - chance);
        let spread_over = |sums: &mut [f64], sample: usize, above: f64, below: f64| {
            for (level, amount) in [(levels[sample], above), (levels[sample].wrapping_sub(1), below)] {
                if let Some(sum) = sums.get_mut(level) {
                    *sum += amount;
                }
            }
        };
        for i in 0..samples {
            spread_over(gradient, i, 1.0 - upper[i], -lower[i]);
            spread_over(&mut step.diagonal, i, spread(upper[i]), spread(lower[i]));
        }
        for cut in 1..cuts {
            let push = odds[cut] / (odds[cut - 1] - odds[cut]);
            step.links[cut] = level_sizes[cut] * push * (1.0 + push);
            gradient[cut] += level_sizes[cut] * push;
            gradient[cut - 1] -= level_sizes[cut] * push;
            step.diagonal[cut] += step.links[cut];
            step.diagonal[cut - 1] += step.links[cut];
        }
        for (a, covariate) in covariates.chunks(samples).enumerate() {
            let (border, row) = (&mut borders[a * cuts..][..cuts], &mut step.corner[a * (count + 1)..][..=count]);
            step.weighted.clear();
            row[count] = -RIDGE * slopes[a];
            for (i, &x) in covariate.iter().enumerate() {
                let (above, below) = (x * spread(upper[i]), x * spread(lower[i]));
                spread_over(border, i, -above, -below);
                step.weighted.push(above + below);
                row[count] += x * (upper[i] + lower[i] - 1.0);
            }
            for (b, other) in covariates.chunks(samples).enumerate().skip(a) {
                row[b] = dot(&step.weighted, other) + if a == b { RIDGE } else { 0.0 };
            }
        }
    }

    fn advance(&mut self) {
        let Self { step, thresholds, slopes, predictors, covariates, .. } = self;
        zeroed(&mut step.shifts, predictors.len());
        for (covariate, change) in covariates.chunks(predictors.len()).zip(&step.slopes) {
            add(&mut step.shifts, *change, covariate);
        }
        let gaps = thresholds.windows(2).zip(step.thresholds.windows(2));
        let closing = gaps.map(|(now, change)| (change[0] - change[1]) / (now[1] - now[0])).fold(0.0, f64::max);
        let shift = step.shifts.iter().chain(&step.thresholds).fold(0.0, |most, shift| shift.abs().max(most));
        let length = 1.0 / (closing / MOST_CLOSING).max(shift / MOST_SHIFT).max(1.0);
        add(thresholds, length, &step.thresholds);
        add(slopes, length, &step.slopes);
        add(predictors, length, &step.shifts);
    }
}

impl Step {
    /// Solves by symmetric elimination, and gives twice the gain in log likelihood that the step promises.
    fn solve(&mut self, count: usize) -> f64 {
        let Self { diagonal, links, borders, corner, weighted, thresholds, slopes, .. } = self;
        let (cuts, width) = (diagonal.len(), count + 1);
        // The diagonal becomes the inverse pivots, and the links the multiples of each row added to the next.
        diagonal[0] = diagonal[0].recip();
        for cut in 1..cuts {
            let multiple = links[cut] * diagonal[cut - 1];
            diagonal[cut] = (diagonal[cut] - multiple * links[cut]).recip();
            links[cut] = multiple;
            borders.chunks_exact_mut(cuts).for_each(|border| border[cut] += multiple * border[cut - 1]);
        }
        let mut gain = 0.0;
        for (a, border) in borders.chunks(cuts).enumerate() {
            weighted.clear();
            weighted.extend(border.iter().zip(&*diagonal).map(|(value, inverse)| value * inverse));
            for (b, other) in borders.chunks(cuts).enumerate().skip(a) {
                *(if a < count { &mut corner[a * width + b] } else { &mut gain }) -= dot(weighted, other);
            }
        }
        gain = -gain;
        for a in 0..count {
            let (done, rest) = corner.split_at_mut((a + 1) * width);
            let pivot_row = &done[a * width..];
            gain += pivot_row[count] * pivot_row[count] / pivot_row[a];
            for (b, row) in (a + 1..).zip(rest.chunks_mut(width)) {
                add(&mut row[b..], -pivot_row[b] / pivot_row[a], &pivot_row[b..]);
            }
        }
        zeroed(slopes, count);
        thresholds.clear();
        thresholds.extend_from_slice(&borders[count * cuts..]);
        for a in (0..count).rev() {
            let row = &corner[a * width..][..width];
            slopes[a] = (row[count] - dot(&row[a + 1..count], &slopes[a + 1..])) / row[a];
            add(thresholds, -slopes[a], &borders[a * cuts..]);
        }
        let mut carried = 0.0;
        for cut in (0..cuts).rev() {
            thresholds[cut] = thresholds[cut] * diagonal[cut] + carried;
            carried = links[cut] * thresholds[cut];
        }
        gain
    }
}

fn zeroed(values: &mut Vec<f64>, length: usize) {
    values.clear();
    values.resize(length, 0.0);
}

fn add(values: &mut [f64], factor: f64, others: &[f64]) {
    values.iter_mut().zip(others).for_each(|(value, other)| *value += factor * other);
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    ndarray::aview1(a).dot(&ndarray::aview1(b))
}
