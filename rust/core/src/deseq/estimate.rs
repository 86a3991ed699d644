//! DESeq2's gene-wise dispersion, which is not always the maximum of the Cox-Reid profile.
//!
//! R climbs by short gradient steps from a moments estimate. On a peaked profile it arrives, so Newton's method finds
//! the same point sooner. But towards the Poisson limit the profile is flat, and R stops wherever its steps gain too
//! little. Which genes stay behind decides the trend, and so every final dispersion. Those genes get a climb with the
//! same step lengths and stopping rules.

use ndarray::Array2;

use super::LEAST_MEAN;
use crate::design::Design;
use crate::genewise::{self, Kernel};
use crate::negbin::{Block, Data, Dispersion, Loader, Profile, Search};
use crate::simd::{Lanes, Mask, Simd};
use crate::{Matrix, Result, Runner, require};

/// A profile is peaked if it curves this much at its maximum, and the start is this far above the Poisson plateau.
/// Short steps then cannot stall, and get within about 2e-3 of the maximum.
const PEAKED_CURVATURE: f64 = 0.6;
const ABOVE_PLATEAU: f64 = 0.3;
/// No step leaves this range of the log dispersion.
const REACH: [f64; 2] = [-30.0, 10.0];
const MOST_STEPS: usize = 100;
/// A step must gain this share of what the slope promised, and the climb ends on a gain below the next.
const SUFFICIENT_SHARE: f64 = 1e-4;
const LEAST_GAIN: f64 = 1e-6;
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

/// Runs one stage from the dispersions `start`, at the means that `coefficients` give.
///
/// The columns of the result are the estimate, whether the gene stays open, and its profile's curvature if known.
/// Genes of like curvature take a like number of short steps, so they should be neighbours in that stage.
pub fn genewise_dispersions(
    runner: &Runner,
    data: Data,
    coefficients: Matrix,
    start: Matrix,
    bounds: [f64; 2],
    stage: Stage,
) -> Result<Array2<f64>> {
    data.check(Some(coefficients))?;
    require(start.columns() == 1 && 0.0 < bounds[0] && bounds[0] < bounds[1], "each gene needs a start, and bounds")?;
    genewise::run(runner, [data.counts, data.offsets, coefficients, start], &Estimate { data, bounds, stage })
}

struct Estimate<'a> {
    data: Data<'a>,
    bounds: [f64; 2],
    stage: Stage,
}

impl Kernel<4> for Estimate<'_> {
    type Workspace<S: Simd> = (Loader<S>, Profile<S>);

    fn outputs(&self) -> usize {
        3
    }

    fn workspace<S: Simd>(&self, simd: S) -> Self::Workspace<S> {
        (self.data.loader(simd), Profile::new(simd, self.data.design))
    }

    #[inline(always)]
    fn block<S: Simd>(
        &self,
        _: S,
        inputs: [&[Lanes<S>]; 4],
        (loader, profile): &mut Self::Workspace<S>,
        outputs: &mut [Lanes<S>],
    ) {
        let ([counts, offsets, coefficients, start], design, [least, most]) = (inputs, self.data.design, self.bounds);
        let block = loader.load(counts, offsets, &[]);
        profile.means.set(design, block, coefficients, LEAST_MEAN);
        let (mut gene, start) = (Gene { design, block, profile, least }, start[0].ln());
        let (estimate, open, curvature) = match self.stage {
            Stage::Newton => gene.newton(start),
            Stage::Steps => gene.short_steps(start),
            Stage::Grid => {
                (gene.grid(start.like(least.ln()), most.ln()), Mask::splat(start.simd(), false), start.like(0.0))
            }
        };
        outputs.copy_from_slice(&[estimate.exp().clamp(least, most), open.count(), curvature]);
    }
}

/// One vector of genes. Positions are log dispersions.
struct Gene<'a, S: Simd> {
    design: &'a Design,
    block: Block<'a, S>,
    profile: &'a mut Profile<S>,
    least: f64,
}

impl<S: Simd> Gene<'_, S> {
    #[inline(always)]
    fn height(&mut self, at: Lanes<S>) -> Lanes<S> {
        self.profile.value(self.design, self.block, Dispersion::from_log(at))
    }

    #[inline(always)]
    fn slope(&mut self, at: Lanes<S>) -> Lanes<S> {
        self.profile.derivatives(self.design, self.block, Dispersion::from_log(at)).slope
    }

    /// Whether the climb gained more than a millionth of the starting height, as R measures that: without the terms
    /// `count ln mean`, so about the gene's total count. A gene that did not keeps its moments estimate.
    #[inline(always)]
    fn gained(&self, first: Lanes<S>, last: Lanes<S>) -> Mask<S> {
        let mut level = first;
        for (&count, &log) in self.block.counts.iter().zip(&self.profile.means.logs) {
            level -= count * log;
        }
        (last - first).ge(level.abs() * 1e-6)
    }

    #[inline(always)]
    fn newton(&mut self, start: Lanes<S>) -> (Lanes<S>, Mask<S>, Lanes<S>) {
        let search = Search { bounds: [self.least, REACH[1].exp()], tolerance: 1e-2, ..Search::default() };
        let (best, last) = search.climb(self.profile, self.design, self.block, start, start);
        let (first, plateau) = (self.height(start), self.height(start.like(self.least.ln())));
        let peaked = last.curvature.lt(-PEAKED_CURVATURE) & (first - plateau).gt(ABOVE_PLATEAU);
        let top = if peaked.any() { self.height(best) } else { first };
        (self.gained(first, top).select(best, start), !peaked, last.curvature)
    }

    #[inline(always)]
    fn short_steps(&mut self, start: Lanes<S>) -> (Lanes<S>, Mask<S>, Lanes<S>) {
        let first = self.height(start);
        let (mut at, mut height, mut slope) = (start, first, self.slope(start));
        let (mut rate, mut since_slowing, mut tries) = (start.like(1.0), start.like(0.0), start.like(0.0));
        let mut climbing = Mask::splat(start.simd(), true);
        for _ in 0..MOST_STEPS {
            tries += climbing.count();
            let wanted = slope.mul_add(rate, at);
            let trial = wanted.clamp(REACH[0], REACH[1]);
            rate = trial.eq(wanted).select(rate, (trial - at) / slope);
            let gain = self.height(trial) - height;
            let accepted = climbing & gain.ge(rate * slope.square() * SUFFICIENT_SHARE);
            (at, height) = (accepted.select(trial, at), accepted.select(height + gain, height));
            climbing = climbing & !(accepted & (gain.lt(LEAST_GAIN) | at.lt((self.least / 10.0).ln())));
            if !climbing.any() {
                break;
            }
            if accepted.any() {
                slope = accepted.select(self.slope(at), slope);
            }
            // The rate grows a tenth with each success, and halves on a failure and on every fifth success.
            since_slowing += accepted.count();
            let slowing = since_slowing.eq(5.0);
            rate = accepted.select((rate * 1.1).min(1.0), rate) * (slowing | !accepted).select(0.5, 1.0);
            since_slowing = slowing.select(0.0, since_slowing);
        }
        let estimate = self.gained(first, height).select(at, start);
        let suspect = tries.eq(1.0) | tries.eq(MOST_STEPS as f64);
        (estimate, suspect & estimate.gt((self.least * 10.0).ln()), start.like(0.0))
    }

    #[inline(always)]
    fn grid(&mut self, low: Lanes<S>, high: f64) -> Lanes<S> {
        let spacing = (high - low) / (GRID_POINTS - 1) as f64;
        let coarse = self.highest(low, spacing);
        self.highest(coarse - spacing, spacing * (2.0 / (GRID_POINTS - 1) as f64))
    }

    #[inline(always)]
    fn highest(&mut self, first: Lanes<S>, spacing: Lanes<S>) -> Lanes<S> {
        let (mut best, mut top) = (first, first.like(f64::NEG_INFINITY));
        for point in 0..GRID_POINTS {
            let at = spacing.mul_add(point as f64, first);
            let height = self.height(at);
            (best, top) = (height.gt(top).select(at, best), height.max(top));
        }
        best
    }
}
