//! DESeq2's dispersion estimates, which are not always the maximum of the Cox-Reid profile.
//!
//! R climbs by short gradient steps from a moments estimate. On a peaked profile it arrives, so Newton's method finds
//! the same point sooner. But towards the Poisson limit the profile is flat, and R stops wherever its steps gain too
//! little. Which genes stay behind decides the trend, and so every final dispersion. Those genes get a climb with the
//! same step lengths and stopping rules.

use ndarray::Array2;

use super::MIN_MEAN;
use crate::design::Design;
use crate::genewise::{self, Kernel};
use crate::negbin::{Block, Data, Dispersion, Loader, Profile, Search};
use crate::simd::{Lanes, Mask, Simd};
use crate::{Error, Matrix, Result, Runner, require};

/// A profile is peaked if it curves this much at its maximum, and the start is this far above the Poisson plateau.
/// Short steps then cannot stall, and get within about 2e-3 of the maximum.
const PEAKED_CURVATURE: f64 = 0.6;
const ABOVE_PLATEAU: f64 = 0.3;
/// Shrunken estimates reach the result, so they are held closer: from this curvature, R ends within about 4e-4.
const SHARP_CURVATURE: f64 = 12.0;
/// No step leaves this range of the log dispersion.
const REACH: [f64; 2] = [-30.0, 10.0];
const MAX_STEPS: usize = 100;
/// A step must gain this share of what the slope promised, and the climb ends on a gain below the next.
const SUFFICIENT_SHARE: f64 = 1e-4;
const MIN_GAIN: f64 = 1e-6;
const GRID_POINTS: usize = 20;

/// Each stage is for the genes that the one before left open.
#[derive(Clone, Copy, Debug)]
pub enum Stage {
    /// Newton's method. Genes whose profile is not peaked stay open.
    Newton,
    /// Short steps. Genes that stop at once or never stay open.
    Steps,
    /// A coarse grid over the bounds, then a fine one.
    Grid,
}

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub stage: Stage,
    pub bounds: [f64; 2],
    /// The variance of the normal prior on the log dispersion; infinite for the gene-wise estimate.
    pub prior_variance: f64,
}

/// Runs one stage, at the means that `coefficients` give. `guides` are as in [`crate::negbin::dispersions`].
///
/// The columns of the result are the estimate, and whether the gene stays open.
pub fn dispersions(
    runner: &Runner,
    data: Data,
    coefficients: Matrix,
    guides: Matrix,
    options: Options,
) -> Result<Array2<f64>> {
    data.check(Some(coefficients))?;
    let [least, most] = options.bounds;
    require(
        guides.columns() == 2 && 0.0 < least && least < most,
        Error::Domain("each gene needs a start, a prior and bounds"),
    )?;
    genewise::run(runner, [data.counts, data.offsets, coefficients, guides], &Estimate { data, options })
}

struct Estimate<'a> {
    data: Data<'a>,
    options: Options,
}

impl Kernel<4> for Estimate<'_> {
    type Workspace<S: Simd> = (Loader<S>, Profile<S>);

    fn outputs(&self) -> usize {
        2
    }

    fn workspace<S: Simd>(&self, simd: S) -> Self::Workspace<S> {
        (self.data.loader(simd), Profile::new(simd, self.data.design))
    }

    #[inline(always)]
    fn block<S: Simd>(
        &self,
        simd: S,
        inputs: [&[Lanes<S>]; 4],
        (loader, profile): &mut Self::Workspace<S>,
        outputs: &mut [Lanes<S>],
    ) {
        let ([counts, offsets, coefficients, guides], design) = (inputs, self.data.design);
        let Options { stage, bounds: [least, most], prior_variance } = self.options;
        let (block, start) = (loader.load(counts, offsets, &[]), guides[0].ln());
        profile.means.set(design, block, coefficients, MIN_MEAN);
        let mut gene =
            Gene { design, block, profile, least, prior_mean: guides[1].ln(), precision: prior_variance.recip() };
        let (estimate, open) = match stage {
            Stage::Newton => gene.newton(start),
            Stage::Steps => gene.short_steps(start),
            Stage::Grid => (gene.grid(start.like(least.ln()), most.ln()), Mask::splat(simd, false)),
        };
        outputs.copy_from_slice(&[estimate.exp().clamp(least, most), open.count()]);
    }
}

/// One vector of genes. Positions are log dispersions.
struct Gene<'a, S: Simd> {
    design: &'a Design,
    block: Block<'a, S>,
    profile: &'a mut Profile<S>,
    least: f64,
    prior_mean: Lanes<S>,
    precision: f64,
}

impl<S: Simd> Gene<'_, S> {
    #[inline(always)]
    fn height(&mut self, at: Lanes<S>) -> Lanes<S> {
        let prior = (at - self.prior_mean).square() * (-0.5 * self.precision);
        self.profile.value(self.design, self.block, Dispersion::from_log(at)) + prior
    }

    #[inline(always)]
    fn height_and_slope(&mut self, at: Lanes<S>) -> [Lanes<S>; 2] {
        let [height, slope] = self.profile.value_and_slope(self.design, self.block, Dispersion::from_log(at));
        let pull = (self.prior_mean - at) * self.precision;
        [height - pull * (self.prior_mean - at) * 0.5, slope + pull]
    }

    /// Whether the climb gained more than a millionth of the starting height, as R measures that: without the terms
    /// `count ln mean`, so about the gene's total count. A gene-wise estimate that did not stays at its start.
    #[inline(always)]
    fn gained(&self, first: Lanes<S>, last: Lanes<S>) -> Mask<S> {
        let mut level = first;
        for (&count, &log) in self.block.counts.iter().zip(&self.profile.means.logs) {
            level -= count * log;
        }
        (last - first).ge(level.abs() * 1e-6)
    }

    #[inline(always)]
    fn newton(&mut self, start: Lanes<S>) -> (Lanes<S>, Mask<S>) {
        let (bounds, prior_variance) = ([self.least, REACH[1].exp()], self.precision.recip());
        let search = Search { bounds, tolerance: 1e-2, prior_variance, ..Search::default() };
        let (best, last) = search.climb(self.profile, self.design, self.block, start, self.prior_mean);
        if self.precision > 0.0 {
            return (best, last.curvature.gt(-SHARP_CURVATURE));
        }
        let mut peaked = last.curvature.lt(-PEAKED_CURVATURE);
        if !peaked.any() {
            return (best, !peaked);
        }
        let (first, top) = (self.height(start), self.height(best));
        peaked = peaked & (first - self.height(start.like(self.least.ln()))).gt(ABOVE_PLATEAU);
        (self.gained(first, top).select(best, start), !peaked)
    }

    #[inline(always)]
    fn short_steps(&mut self, start: Lanes<S>) -> (Lanes<S>, Mask<S>) {
        let [first, mut slope] = self.height_and_slope(start);
        let (mut at, mut height) = (start, first);
        let (mut rate, mut since_slowing, mut tries) = (start.like(1.0), start.like(0.0), start.like(0.0));
        // At the floor a first step gains the slope squared. If that is too little, the gene stays where it is.
        let mut climbing = start.gt((self.least * 2.0).ln()) | slope.square().gt(0.9 * MIN_GAIN);
        for _ in 0..MAX_STEPS {
            if !climbing.any() {
                break;
            }
            tries += climbing.count();
            let wanted = slope.mul_add(rate, at);
            let trial = wanted.clamp(REACH[0], REACH[1]);
            rate = trial.eq(wanted).select(rate, (trial - at) / slope);
            let [trial_height, trial_slope] = self.height_and_slope(trial);
            let gain = trial_height - height;
            // At the top the gain is lost in rounding. In this form a step too short to matter passes, and ends the climb.
            let accepted = climbing & trial_height.ge(height + rate * slope.square() * SUFFICIENT_SHARE);
            (at, height, slope) = (
                accepted.select(trial, at),
                accepted.select(trial_height, height),
                accepted.select(trial_slope, slope),
            );
            climbing = climbing & !(accepted & (gain.lt(MIN_GAIN) | at.lt((self.least / 10.0).ln())));

            // The rate grows a tenth with each success, and halves on a failure and on every fifth success.
            since_slowing += accepted.count();
            let slowing = since_slowing.eq(5.0);
            rate = accepted.select((rate * 1.1).min(1.0), rate) * (slowing | !accepted).select(0.5, 1.0);
            since_slowing = slowing.select(0.0, since_slowing);
        }
        let endless = tries.eq(MAX_STEPS as f64);
        if self.precision > 0.0 {
            return (at, endless);
        }
        let estimate = self.gained(first, height).select(at, start);
        (estimate, (endless | tries.eq(1.0)) & estimate.gt((self.least * 10.0).ln()))
    }

    #[inline(always)]
    fn grid(&mut self, low: Lanes<S>, high: f64) -> Lanes<S> {
        let spacing = (high - low) / (GRID_POINTS - 1) as f64;
        // R cannot see a peak that rises less above the Poisson limit than its own rounding there.
        let coarse = self.highest(low, spacing, if self.precision > 0.0 { 0.0 } else { MIN_GAIN });
        self.highest(coarse - spacing, spacing * (2.0 / (GRID_POINTS - 1) as f64), 0.0)
    }

    #[inline(always)]
    fn highest(&mut self, first: Lanes<S>, spacing: Lanes<S>, head_start: f64) -> Lanes<S> {
        let (mut best, mut top) = (first, self.height(first) + head_start);
        for point in 1..GRID_POINTS {
            let at = spacing.mul_add(point as f64, first);
            let height = self.height(at);
            (best, top) = (height.gt(top).select(at, best), height.max(top));
        }
        best
    }
}
