//! Each gene's most likely dispersion, by Newton's method on its logarithm.

use super::{Adjustment, Block, Data, Dispersion, Glm, Loader, Point, Profile, Solver};
use crate::design::Design;
use crate::fields::{Column, Fields};
use crate::genewise::{self, Kernel};
use crate::simd::{Lanes, Mask, Simd};
use crate::{Error, Matrix, Result, Runner, require, vectorized};

/// Bisection alone would have narrowed any bracket to nothing by then.
const MAX_STEPS: usize = 60;
const MAX_FIRST_STEP: f64 = 2.0;
/// For large counts the profile is that of a gamma distribution, whose curvature decays at a rate of one.
const USUAL_DECAY: f64 = 0.7;
/// The means and the dispersion are nearly independent, so a few turns settle both, to this change in the log.
const MAX_TURNS: usize = 20;
const SETTLED: f64 = 1e-6;

#[derive(Clone, Copy, Debug)]
pub struct Search {
    /// The least and the greatest dispersion.
    pub bounds: [f64; 2],
    /// The search ends with a step in the log this short. The error left is about its square.
    pub tolerance: f64,
    /// The variance of a normal prior on the log dispersion; infinite for none.
    pub prior_variance: f64,
    /// Means are raised to this.
    pub min_mu: f64,
    pub cox_reid: bool,
}

impl Default for Search {
    fn default() -> Self {
        Self { bounds: [1e-8, 1e4], tolerance: 1e-4, prior_variance: f64::INFINITY, min_mu: 1e-10, cox_reid: true }
    }
}

impl Search {
    /// Starts from the log dispersion `start`. Returns the log of the maximum, and the derivatives at the first and
    /// the last point tried.
    pub fn maximize<S: Simd>(
        &self,
        profile: &mut Profile<S>,
        design: &Design,
        block: Block<S>,
        start: Lanes<S>,
        prior_mean: Lanes<S>,
    ) -> (Lanes<S>, [Point<S>; 2]) {
        vectorized!(start.simd(), {
            let ([lowest, highest], precision) = (self.bounds.map(f64::ln), self.prior_variance.recip());
            let mut at = start.clamp(lowest, highest);
            // The maximum lies between these. They start outside the bounds, so that a bound itself can be tried.
            let (mut below, mut above) = (at.like(lowest - 1.0), at.like(highest + 1.0));
            let (mut searching, mut reach) = (Mask::splat(at.simd(), true), at.like(MAX_FIRST_STEP));
            let [mut first, mut last] = [Point { slope: at, curvature: at }; 2];
            let mut last_step = at.like(0.0);
            for step in 0..MAX_STEPS {
                let point = profile.derivatives(design, block, Dispersion::from_log(at));
                let (slope, curvature) = (point.slope - (at - prior_mean) * precision, point.curvature - precision);
                // The rate at which the curvature decays, for Halley's correction to Newton's step.
                let decay = if step == 0 {
                    first = Point { slope, curvature };
                    at.like(USUAL_DECAY)
                } else {
                    ((last.curvature - curvature) * 2.0 / ((last.curvature + curvature) * last_step)).clamp(-1.0, 1.5)
                };
                last = Point {
                    slope: searching.select(slope, last.slope),
                    curvature: searching.select(curvature, last.curvature),
                };
                let rising = slope.gt(0.0);
                (below, above) = (rising.select(at, below), rising.select(above, at));
                let (newton, stride) = (-slope / curvature, rising.select(reach, -reach));
                // Towards the Poisson limit the profile flattens exponentially, and Newton's steps stay near one.
                let creeping = newton.lt(-0.8) & last_step.lt(-0.8);
                let trusted = curvature.lt(0.0) & newton.abs().lt(reach) & !creeping;
                reach = trusted.select(reach, reach * 2.0);
                let next = (at + trusted.select(newton / (decay * newton).mul_add(-0.5, 1.0).clamp(0.5, 2.0), stride))
                    .clamp(lowest, highest);
                let inside = (next.gt(below) & next.lt(above)) | next.eq(at);
                let next = inside.select(next, (below.max(lowest) + above.min(highest)) * 0.5);
                last_step = next - at;
                at = searching.select(next, at);
                searching = searching & last_step.abs().gt(self.tolerance);
                if !searching.any() {
                    break;
                }
            }
            (at, [first, last])
        })
    }
}

/// Each gene's most likely dispersion, at the means that `coefficients` give. If those are absent, the model and the
/// dispersion are fitted in turn.
///
/// The prior is centred on the log of `prior_mean`, which is any positive number if there is no prior. Where the profile
/// has several maxima, this finds one uphill from the start.
pub fn dispersions(
    runner: &Runner,
    data: Data,
    coefficients: Matrix,
    [start, prior_mean]: [Matrix; 2],
    search: Search,
) -> Result<Column> {
    let [counts, offsets, weights, start, coefficients] = data.inputs(start, coefficients)?;
    require(prior_mean.columns() == 1, Error::Shape("each gene needs a prior"))?;
    require(
        0.0 < search.bounds[0] && search.bounds[0] <= search.bounds[1],
        Error::Domain("the bounds must be positive and in order"),
    )?;
    let inputs = [counts, offsets, weights, coefficients, start, prior_mean];
    Ok(Fields::from(genewise::run(runner, inputs, &Maximum { data, search })?).column())
}

struct Maximum<'a> {
    data: Data<'a>,
    search: Search,
}

impl Kernel<6> for Maximum<'_> {
    type Workspace<S: Simd> = (Loader<S>, Glm<S>, Profile<S>);

    fn outputs(&self) -> usize {
        1
    }

    fn workspace<S: Simd>(&self, simd: S) -> Self::Workspace<S> {
        (self.data.loader(simd), Glm::new(simd, self.data.design), Profile::new(simd, self.data.design))
    }

    #[inline(always)]
    fn block<S: Simd>(
        &self,
        simd: S,
        inputs: [&[Lanes<S>]; 6],
        (loader, glm, profile): &mut Self::Workspace<S>,
        outputs: &mut [Lanes<S>],
    ) {
        let ([counts, offsets, weights, given, start, prior_mean], design) = (inputs, self.data.design);
        let (block, Solver { prior, tolerance, .. }) = (loader.load(counts, offsets, weights), Solver::default());
        let (mut at, mut moving) = (start[0].ln(), Mask::splat(simd, true));
        profile.adjustment = if self.search.cox_reid { Adjustment::CoxReid } else { Adjustment::None };
        if given.is_empty() {
            glm.start_by_cells(design, block);
        }
        for _ in 0..MAX_TURNS {
            if given.is_empty() {
                glm.newton(design, block, Dispersion::from_log(at), prior, tolerance, moving);
            }
            profile.means.set(
                design,
                block,
                if given.is_empty() { &glm.coefficients } else { given },
                self.search.min_mu,
            );
            let (best, _) = self.search.maximize(profile, design, block, at, prior_mean[0].ln());
            (at, moving) = (moving.select(best, at), moving & (best - at).abs().gt(SETTLED));
            if !given.is_empty() || !moving.any() {
                break;
            }
        }
        outputs[0] = at.exp().clamp(self.search.bounds[0], self.search.bounds[1]);
    }
}
