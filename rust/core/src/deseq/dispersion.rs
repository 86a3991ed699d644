//! DESeq2's dispersion estimates, as its `fitDisp`. They are not always the maximum of the Cox-Reid profile.
//!
//! R runs a line search from a moments estimate. On a peaked profile it arrives, so Newton's method finds the same point
//! sooner. But towards the Poisson limit the profile is flat, and R stops wherever its steps gain too little. Which genes
//! stay behind decides the trend, and so every final dispersion. Those genes get a search with the same rules, which
//! `docs/deseq2.md` states.

mod line_search;

use ndarray::{Array2, ShapeBuilder};

use super::{MIN_DISPERSION, MIN_MU};
use crate::design::Design;
use crate::genewise::{self, Kernel, rows_where};
use crate::negbin::{Adjustment, Block, Data, Dispersion, Loader, Profile, Search};
use crate::simd::{self, Function, Lanes, Mask, Simd};
use crate::{Error, Matrix, Result, Runner, require};

/// With fewer residual degrees of freedom, few profiles are peaked enough for Newton's method to save time.
const PEAKED_DF: usize = 24;
/// A profile is peaked if it curves this much at its maximum, and the start is this far above the Poisson plateau.
/// The line search then cannot stall, and gets within about 2e-3 of the maximum.
const PEAKED_CURVATURE: f64 = 0.6;
const ABOVE_PLATEAU: f64 = 0.3;
/// Shrunken estimates reach the result, so they are held closer: from this curvature, R ends within about 4e-4.
const SHARP_CURVATURE: f64 = 12.0;
/// Newton's last step may be this long. The error left is below 1e-4 for a shrunken estimate, and 1e-3 for the other.
const SHRUNKEN_TOLERANCE: f64 = 1.5e-2;
const GENEWISE_TOLERANCE: f64 = 4e-2;
/// From here `X' W X` is most of the work, and a first search without it saves time.
const MANY_COEFFICIENTS: usize = 10;
/// A gene-wise estimate stays at its start unless it gains this share of its value there.
const REQUIRED_GAIN: f64 = 1e-6;
const GRID_POINTS: usize = 20;

/// What a gene needs next. It is the first column of each stage's table, and the log dispersion is the second.
const LINE_SEARCH: f64 = 0.0;
const GRID: f64 = 1.0;
const NOTHING: f64 = 2.0;

/// The estimates that R reaches from `start`, at the means that `coefficients` give.
///
/// The normal prior on the log dispersion is centred on the log of `trend`. Its variance is infinite for the gene-wise
/// estimate.
pub fn dispersions(
    runner: &Runner,
    data: Data,
    coefficients: Matrix,
    [start, trend]: [Matrix; 2],
    prior_variance: f64,
) -> Result<Vec<f64>> {
    let ([counts, offsets, _, start, coefficients], design) = (data.inputs(start, coefficients)?, data.design);
    require(trend.columns() == 1 && coefficients.columns() > 0, Error::Shape("each gene needs a prior and a fit"))?;
    let max_dispersion = design.samples().max(10) as f64;
    let mut table = Array2::zeros((counts.rows(), line_search::COLUMNS).f());
    let mut run = |stage: Stage, needed: f64| -> Result<()> {
        let mut genes = rows_where(&table, |next| next == needed);
        if let Stage::Newton = stage {
            let start = start.column(0);
            genes.retain(|&gene| start[gene] > MIN_DISPERSION);
        }
        let so_far =
            if let Stage::LineSearch(1..) = stage { table.view().into() } else { Matrix::absent(table.nrows()) };
        let kernel = Estimate { data, stage, max_dispersion, precision: prior_variance.recip() };
        genewise::run_on(runner, [counts, offsets, coefficients, start, trend, so_far], &genes, &kernel)?
            .store(&mut table);
        Ok(())
    };
    if design.samples() >= design.coefficients() + PEAKED_DF {
        run(Stage::Newton, LINE_SEARCH)?;
    }
    (0..line_search::ROUNDS.len()).try_for_each(|round| run(Stage::LineSearch(round), LINE_SEARCH))?;
    run(Stage::Grid, GRID)?;
    let mut estimates = table.column(1).to_vec();
    simd::apply(Function::Exp, &mut estimates);
    Ok(estimates.into_iter().map(|estimate| estimate.clamp(MIN_DISPERSION, max_dispersion)).collect())
}

#[derive(Clone, Copy)]
enum Stage {
    Newton,
    /// With the number of its round.
    LineSearch(usize),
    Grid,
}

struct Estimate<'a> {
    data: Data<'a>,
    stage: Stage,
    max_dispersion: f64,
    precision: f64,
}

impl Kernel<6> for Estimate<'_> {
    type Workspace<S: Simd> = (Loader<S>, Profile<S>);

    fn outputs(&self) -> usize {
        if let Stage::LineSearch(_) = self.stage { line_search::COLUMNS } else { 2 }
    }

    fn workspace<S: Simd>(&self, simd: S) -> Self::Workspace<S> {
        (self.data.loader(simd), Profile::new(simd, self.data.design))
    }

    #[inline(always)]
    fn block<S: Simd>(
        &self,
        _: S,
        inputs: [&[Lanes<S>]; 6],
        (loader, profile): &mut Self::Workspace<S>,
        outputs: &mut [Lanes<S>],
    ) {
        let ([counts, offsets, coefficients, start, trend, so_far], design) = (inputs, self.data.design);
        let (block, start) = (loader.load(counts, offsets, &[]), start[0].ln());
        profile.means.set(design, block, coefficients, MIN_MU);
        let mut posterior =
            LogPosterior { design, block, profile, prior_mean: trend[0].ln(), precision: self.precision };
        match self.stage {
            Stage::Newton => {
                let (estimate, peaked) = posterior.newton(start);
                outputs.copy_from_slice(&[peaked.select(NOTHING, LINE_SEARCH), estimate]);
            }
            Stage::LineSearch(round) => line_search::run(&mut posterior, start, round, so_far, outputs),
            Stage::Grid => {
                let estimate = posterior.grid(start.like(MIN_DISPERSION.ln()), self.max_dispersion.ln());
                outputs.copy_from_slice(&[start.like(NOTHING), estimate]);
            }
        }
    }
}

/// Of one vector of genes, as a function of the log dispersion.
struct LogPosterior<'a, S: Simd> {
    design: &'a Design,
    block: Block<'a, S>,
    profile: &'a mut Profile<S>,
    prior_mean: Lanes<S>,
    precision: f64,
}

impl<S: Simd> LogPosterior<'_, S> {
    #[inline(always)]
    fn has_prior(&self) -> bool {
        self.precision > 0.0
    }

    #[inline(always)]
    fn value(&mut self, at: Lanes<S>) -> Lanes<S> {
        let prior = (at - self.prior_mean).square() * (-0.5 * self.precision);
        self.profile.value(self.design, self.block, Dispersion::from_log(at)) + prior
    }

    #[inline(always)]
    fn value_and_gradient(&mut self, at: Lanes<S>) -> [Lanes<S>; 2] {
        let [value, gradient] = self.profile.value_and_slope(self.design, self.block, Dispersion::from_log(at));
        let pull = (self.prior_mean - at) * self.precision;
        [value - pull * (self.prior_mean - at) * 0.5, gradient + pull]
    }

    /// A value as R measures it, without the terms `count ln mean`. That is about minus the gene's total count.
    #[inline(always)]
    fn without_log_means(&self, mut value: Lanes<S>) -> Lanes<S> {
        for (&count, &log) in self.block.counts.iter().zip(&self.profile.means.logs) {
            value -= count * log;
        }
        value
    }

    /// The estimate, and whether the profile is peaked enough for it to be R's.
    #[inline(always)]
    fn newton(&mut self, start: Lanes<S>) -> (Lanes<S>, Mask<S>) {
        let (bounds, prior_variance) = ([MIN_DISPERSION, line_search::RANGE[1].exp()], self.precision.recip());
        let tolerance = if self.has_prior() { SHRUNKEN_TOLERANCE } else { GENEWISE_TOLERANCE };
        let search = Search { bounds, tolerance, prior_variance, ..Search::default() };
        // A shrunken estimate starts at the gene-wise one, where the curvature is about half the degrees of freedom.
        let half_df = (self.design.samples() - self.design.coefficients()) as f64 / 2.0;
        let guess = (self.prior_mean - start).mul_add(self.precision / (self.precision + half_df), start);
        let costly = !self.design.is_one_way() && self.design.coefficients() >= MANY_COEFFICIENTS;
        self.profile.adjustment = if costly { Adjustment::EqualLeverages } else { Adjustment::CoxReid };
        let (mut best, [first, mut last]) =
            search.maximize(self.profile, self.design, self.block, guess, self.prior_mean);
        if costly {
            self.profile.adjustment = Adjustment::CoxReid;
            (best, [_, last]) = search.maximize(self.profile, self.design, self.block, best, self.prior_mean);
        }
        if self.has_prior() {
            return (best, last.curvature.le(-SHARP_CURVATURE));
        }
        // The gain is the slope's integral, by Hermite's rule. Over a long way that falls short, but is then ample.
        let (way, dispersion, means) = (best - start, Dispersion::from_log(start), &self.profile.means);
        let gain = (way * (first.curvature - last.curvature)).mul_add(1.0 / 6.0, first.slope) * way * 0.5;
        // Without the Cox-Reid term, which would only lift it further above the Poisson likelihood.
        let initial =
            dispersion.mean_parts(self.block, means) + dispersion.count_parts(&dispersion.baseline(), self.block);
        let level = self.without_log_means(initial);
        let peaked = last.curvature.lt(-PEAKED_CURVATURE) & (level + Lanes::sum(&means.values)).gt(ABOVE_PLATEAU);
        (gain.max(first.slope * way * 0.125).ge(level.abs() * REQUIRED_GAIN).select(best, start), peaked)
    }

    /// A coarse grid over the bounds, then a fine one, as DESeq2's `fitDispGrid`.
    #[inline(always)]
    fn grid(&mut self, low: Lanes<S>, high: f64) -> Lanes<S> {
        let spacing = (high - low) / (GRID_POINTS - 1) as f64;
        // R cannot see a peak that rises less above the Poisson limit than its own rounding there.
        let coarse = self.argmax(low, spacing, if self.has_prior() { 0.0 } else { line_search::MIN_GAIN });
        self.argmax(coarse - spacing, spacing * (2.0 / (GRID_POINTS - 1) as f64), 0.0)
    }

    #[inline(always)]
    fn argmax(&mut self, first: Lanes<S>, spacing: Lanes<S>, head_start: f64) -> Lanes<S> {
        let (mut best, mut top) = (first, self.value(first) + head_start);
        for point in 1..GRID_POINTS {
            let at = spacing.mul_add(point as f64, first);
            let value = self.value(at);
            (best, top) = (value.gt(top).select(at, best), value.max(top));
        }
        best
    }
}
