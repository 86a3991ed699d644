//! The thresholds' part of Newton's equations. It is tridiagonal, so one sweep up the ranks and one down solve it.
//!
//! Genes tie in different places, so nothing is stored by threshold. Each sample has a pair of numbers instead, for the
//! thresholds below and above its run of ties, and a sweep passes from one threshold to the next where a run ends.

use crate::simd::{Lanes, Mask, Simd};

/// No step closes more than this share of a gap between thresholds, so that they stay in order.
const MAX_CLOSING: f64 = 0.75;
/// Nor does it move a sample's log odds by more than this, beyond which the quadratic model says little.
const MAX_SHIFT: f64 = 5.0;
/// Log odds this large stand for infinite ones, and still keep clear of slow, subnormal numbers.
const CERTAIN: f64 = 200.0;

type Pair<S> = [Lanes<S>; 2];

pub struct Thresholds<S: Simd> {
    /// In rising order of the values.
    samples: Vec<Sample<S>>,
    /// The log odds of each share of the samples, from none to all.
    logits: Vec<f64>,
}

#[derive(Clone, Copy)]
struct Sample<S: Simd> {
    ends_run: Mask<S>,
    /// Of a lower value than its own, and of no higher one.
    log_odds: Pair<S>,
    gradient: Pair<S>,
    /// Minus the curvature, apart from what links the two thresholds.
    curvature: Pair<S>,
    /// At the end of a run: the inverse pivot of the threshold below, and the share of its row added to the next.
    inverse_pivot: Lanes<S>,
    multiplier: Lanes<S>,
    /// The change in the log odds that the last solve gave, and the step so far.
    response: Pair<S>,
    step: Pair<S>,
}

impl<S: Simd> Thresholds<S> {
    pub fn new(simd: S, count: usize) -> Self {
        let (zero, pair) = (Lanes::splat(simd, 0.0), [Lanes::splat(simd, 0.0); 2]);
        let sample = Sample {
            ends_run: Mask::splat(simd, true),
            log_odds: pair,
            gradient: pair,
            curvature: pair,
            inverse_pivot: zero,
            multiplier: zero,
            response: pair,
            step: pair,
        };
        let logits = (0..=count).map(|below| libm::log(below as f64 / (count - below) as f64)).collect();
        Self { samples: vec![sample; count], logits }
    }

    /// Starts from the exact fit without covariates.
    #[inline(always)]
    pub fn start(&mut self, ends: &[Lanes<S>]) {
        let mut threshold = ends[0].like(f64::NEG_INFINITY);
        for ((sample, end), &logit) in self.samples.iter_mut().zip(ends).zip(&self.logits[1..]) {
            (sample.ends_run, sample.log_odds[0]) = (end.gt(0.0), threshold);
            threshold = sample.ends_run.select(logit, threshold);
        }
        for (sample, &logit) in self.samples.iter_mut().zip(&self.logits[1..]).rev() {
            threshold = sample.ends_run.select(logit, threshold);
            sample.log_odds[1] = threshold;
        }
    }

    /// Factors the equations, and starts the step as it would be if the slopes stood still. Sets `scores` to the
    /// gradient that then remains in each sample's predictor.
    ///
    /// A sample's likelihood, `upper - lower`, is `upper (1 - lower) (1 - exp(-gap))`. In that form nothing cancels.
    #[inline(always)]
    pub fn differentiate(&mut self, scores: &mut [Lanes<S>]) {
        for sample in &mut self.samples {
            let (below, above) = (odds_against(sample.log_odds[0]), odds_against(sample.log_odds[1]));
            let (lower, upper, push) = ((below + 1.0).recip(), (above + 1.0).recip(), above / (below - above));
            sample.gradient = [-lower - push, above.mul_add(upper, push)];
            sample.curvature = [below * lower * lower, above * upper * upper];
            (sample.response, sample.multiplier) = (sample.gradient, push * (push + 1.0));
        }
        let [mut below, mut above, mut link] = [scores[0].like(0.0); 3];
        for sample in &mut self.samples {
            let (Sample { ends_run, curvature, .. }, is_real) = (*sample, sample.log_odds[0].gt(f64::NEG_INFINITY));
            (below, above, link) = (below + curvature[0], above + curvature[1], link + sample.multiplier);
            sample.inverse_pivot = is_real.select((below + link).recip(), 0.0);
            sample.multiplier = link * sample.inverse_pivot;
            below = ends_run.select(above + is_real.select(below * sample.multiplier, link), below);
            (above, link) = (ends_run.select(0.0, above), ends_run.select(0.0, link));
        }
        self.solve();
        for (sample, score) in self.samples.iter_mut().zip(scores) {
            sample.step = sample.response;
            *score = sample.curvature[0] * sample.step[0] + sample.curvature[1] * sample.step[1]
                - (sample.gradient[0] + sample.gradient[1]);
        }
    }

    /// Lets the thresholds follow a change in the predictors, and replaces that by the gradient which it takes away.
    #[inline(always)]
    pub fn respond(&mut self, changes: &mut [Lanes<S>]) {
        for (sample, &change) in self.samples.iter_mut().zip(&*changes) {
            sample.response = [sample.curvature[0] * change, sample.curvature[1] * change];
        }
        self.solve();
        for (Sample { response, curvature, .. }, change) in self.samples.iter_mut().zip(changes) {
            *response = [response[0] - *change, response[1] - *change];
            *change = -(curvature[0] * response[0] + curvature[1] * response[1]);
        }
    }

    /// Replaces the responses, which are parts of the right-hand sides, by the thresholds' solution.
    #[inline(always)]
    fn solve(&mut self) {
        let [mut below, mut above] = [self.samples[0].multiplier.like(0.0); 2];
        for Sample { ends_run, multiplier, response, .. } in &mut self.samples {
            (below, above) = (below + response[0], above + response[1]);
            response[0] = below;
            (below, above) = (ends_run.select(multiplier.mul_add(below, above), below), ends_run.select(0.0, above));
        }
        below = above;
        for Sample { ends_run, multiplier, inverse_pivot, response, .. } in self.samples.iter_mut().rev() {
            above = ends_run.select(below, above);
            below = ends_run.select(multiplier.mul_add(below, response[0] * *inverse_pivot), below);
            *response = [below, above];
        }
    }

    #[inline(always)]
    pub fn add_response(&mut self, length: Lanes<S>) {
        for Sample { step, response, .. } in &mut self.samples {
            *step = [length.mul_add(response[0], step[0]), length.mul_add(response[1], step[1])];
        }
    }

    /// Twice the gain in log likelihood that the step promises.
    #[inline(always)]
    pub fn gain(&self) -> Lanes<S> {
        let mut gain = self.samples[0].multiplier.like(0.0);
        for Sample { step, gradient, .. } in &self.samples {
            gain += step[0] * gradient[0] + step[1] * gradient[1];
        }
        gain
    }

    /// Takes as much of the step as is safe, in the `open` lanes, and gives that share.
    #[inline(always)]
    pub fn advance(&mut self, open: Mask<S>) -> Lanes<S> {
        let mut excess = self.samples[0].multiplier.like(1.0);
        for &Sample { step, log_odds, .. } in &self.samples {
            let closing = (step[0] - step[1]) / (log_odds[1] - log_odds[0]) * (1.0 / MAX_CLOSING);
            excess = excess.max(closing.max(step[0].abs().max(step[1].abs()) * (1.0 / MAX_SHIFT)));
        }
        let length = excess.recip();
        for Sample { step, log_odds, .. } in &mut self.samples {
            for side in 0..2 {
                log_odds[side] = open.select(length.mul_add(step[side], log_odds[side]), log_odds[side]);
            }
        }
        length
    }

    #[inline(always)]
    pub fn residuals(&self, residuals: &mut [Lanes<S>]) {
        for (Sample { log_odds, .. }, residual) in self.samples.iter().zip(residuals) {
            *residual = (odds_against(log_odds[0]) + 1.0).recip() + (odds_against(log_odds[1]) + 1.0).recip() - 1.0;
        }
    }
}

#[inline(always)]
fn odds_against<S: Simd>(log_odds: Lanes<S>) -> Lanes<S> {
    (-log_odds.clamp(-CERTAIN, CERTAIN)).exp()
}
