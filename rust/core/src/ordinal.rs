//! Ranks adjusted for covariates, by the proportional-odds model (McCullagh, 1980).
//!
//! The model has a threshold between each two neighbouring values of a gene, so it sees only their order. A sample's
//! residual is the fitted chance of a lower value less that of a higher one (Li and Shepherd, 2012). The residuals are
//! the score for one more covariate; with no covariates they are the centred ranks, and that test is Wilcoxon's.
//!
//! The fit is by Newton's method. Each step eliminates the thresholds exactly, and finds the slopes by conjugate
//! gradients, which need few products with the covariates since those are uncorrelated.

mod covariates;
mod thresholds;

use ndarray::{Array2, ArrayView2};

use self::covariates::{Covariates, Ranking};
use self::thresholds::Thresholds;
use crate::genewise::{self, Kernel};
use crate::ranks::Scale;
use crate::simd::{Lanes, Mask, Simd};
use crate::{Error, Matrix, Result, Runner, require};

/// Keeps the slopes finite where a covariate orders a gene perfectly. One sample brings over 100 times as much.
const RIDGE: f64 = 1e-3;
/// Newton's method squares its error, so after a step that promises this gain the fit is good to about six digits.
const LAST_GAIN: f64 = 1e-5;
const MAX_STEPS: usize = 60;
/// A step is solved until this share of the squared gradient is left: roughly at first, and closely near the end.
const SHARE_LEFT: [f64; 2] = [1e-5, 1e-2];
/// A squared gradient below this promises nothing, even against the ridge alone.
const NEGLIGIBLE: f64 = 1e-11;

/// Genes x samples: the residuals, between -1 and 1.
///
/// `covariates` has a row for each sample. Its columns should be centred, uncorrelated and of variance one.
pub fn residuals(runner: &Runner, values: Matrix, scale: Scale, covariates: ArrayView2<f64>) -> Result<Array2<f64>> {
    require(covariates.nrows() == values.columns(), Error::Shape("each sample needs its covariates"))?;
    scale.check(values.columns())?;
    genewise::run(runner, [values], &Residuals { scale, covariates: Covariates::new(covariates) })
}

struct Residuals<'a> {
    scale: Scale<'a>,
    covariates: Covariates,
}

struct Workspace<S: Simd> {
    ranking: Ranking<S>,
    thresholds: Thresholds<S>,
    /// For each sample, in rising order of the values.
    amounts: Vec<Lanes<S>>,
    slopes: Vec<Lanes<S>>,
    /// The step in the slopes; and the gradient left, the direction and its image, of the conjugate gradients.
    search: [Vec<Lanes<S>>; 4],
}

impl Kernel<1> for Residuals<'_> {
    type Workspace<S: Simd> = Workspace<S>;

    fn outputs(&self) -> usize {
        self.covariates.samples
    }

    fn is_uneven(&self) -> bool {
        true
    }

    fn workspace<S: Simd>(&self, simd: S) -> Workspace<S> {
        let (samples, slopes) = (self.covariates.samples, Lanes::zeros(simd, self.covariates.count));
        Workspace {
            ranking: Ranking::new(simd, samples),
            thresholds: Thresholds::new(simd, samples),
            amounts: Lanes::zeros(simd, samples),
            search: [(); 4].map(|()| slopes.clone()),
            slopes,
        }
    }

    #[inline(always)]
    fn block<S: Simd>(&self, simd: S, [values]: [&[Lanes<S>]; 1], own: &mut Workspace<S>, outputs: &mut [Lanes<S>]) {
        let complete = own.ranking.sort(values, self.scale);
        own.thresholds.start(&own.ranking.ends);
        Lanes::clear(&mut own.slopes);
        let mut open = Mask::splat(simd, true);
        for _ in 0..MAX_STEPS {
            self.find_step(own, open);
            let [step, ..] = &own.search;
            let gain = own.thresholds.gain() - dot(simd, &own.slopes, step) * RIDGE;
            open = open & gain.abs().lt(f64::INFINITY);
            let length = own.thresholds.advance(open);
            for (slope, &change) in own.slopes.iter_mut().zip(step) {
                *slope = open.select(length.mul_add(change, *slope), *slope);
            }
            open = open & gain.ge(LAST_GAIN);
            if !open.any() {
                break;
            }
        }
        own.thresholds.residuals(&mut own.amounts);
        for residual in &mut own.amounts {
            *residual = complete.gt(0.0).select(*residual, f64::NAN);
        }
        own.ranking.unsort(&own.amounts, outputs);
    }
}

impl Residuals<'_> {
    #[inline(always)]
    fn find_step<S: Simd>(&self, own: &mut Workspace<S>, mut open: Mask<S>) {
        let Workspace { ranking, thresholds, amounts, slopes, search: [step, gradient, direction, image] } = own;
        let simd = amounts[0].simd();
        thresholds.differentiate(amounts);
        self.covariates.totals(ranking, amounts, gradient);
        for (gradient, &slope) in gradient.iter_mut().zip(&*slopes) {
            *gradient -= slope * RIDGE;
        }
        Lanes::clear(step);
        direction.copy_from_slice(gradient);
        let mut left = dot(simd, gradient, gradient);
        let enough = (left * (left / amounts.len() as f64).clamp(SHARE_LEFT[0], SHARE_LEFT[1])).max(NEGLIGIBLE);
        for _ in 0..2 * slopes.len() {
            open = open & left.gt(enough);
            if !open.any() {
                break;
            }
            self.covariates.predict(ranking, direction, amounts);
            thresholds.respond(amounts);
            self.covariates.totals(ranking, amounts, image);
            for (image, &direction) in image.iter_mut().zip(&*direction) {
                *image += direction * RIDGE;
            }
            let length = open.select(left / dot(simd, direction, image), 0.0);
            thresholds.add_response(length);
            for i in 0..step.len() {
                (step[i], gradient[i]) = (step[i] + length * direction[i], gradient[i] - length * image[i]);
            }
            let before = left;
            left = dot(simd, gradient, gradient);
            for (direction, &gradient) in direction.iter_mut().zip(&*gradient) {
                *direction = open.select(direction.mul_add(left / before, gradient), 0.0);
            }
        }
    }
}

#[inline(always)]
fn dot<S: Simd>(simd: S, first: &[Lanes<S>], second: &[Lanes<S>]) -> Lanes<S> {
    let mut sum = Lanes::splat(simd, 0.0);
    for (first, &second) in first.iter().zip(second) {
        sum = first.mul_add(second, sum);
    }
    sum
}
