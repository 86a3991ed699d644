//! Each gene's most likely dispersion, by Newton's method on its logarithm.

use ndarray::Array2;

use super::{Block, Data, Dispersion, Loader, Point, Profile};
use crate::design::Design;
use crate::genewise::{self, Kernel};
use crate::simd::{Lanes, Mask, Simd};
use crate::{Error, Matrix, Result, Runner, require, vectorized};

/// Bisection alone would have narrowed any bracket to nothing by then.
const MAX_STEPS: usize = 60;
const LONGEST_FIRST_STEP: f64 = 2.0;

#[derive(Clone, Copy, Debug)]
pub struct Search {
    /// The least and the greatest dispersion.
    pub bounds: [f64; 2],
    /// The search ends with a step in the log this short. The error left is about its square.
    pub tolerance: f64,
    /// The variance of a normal prior on the log dispersion; infinite for none.
    pub prior_variance: f64,
    /// Means are raised to this.
    pub least_mean: f64,
    pub cox_reid: bool,
}

impl Default for Search {
    fn default() -> Self {
        Self { bounds: [1e-8, 1e4], tolerance: 1e-4, prior_variance: f64::INFINITY, least_mean: 1e-10, cox_reid: true }
    }
}

impl Search {
    /// Climbs from the log dispersion `start`. Returns the log of the maximum, and the derivatives at the last
    /// point tried.
    pub fn climb<S: Simd>(
        &self,
        profile: &mut Profile<S>,
        design: &Design,
        block: Block<S>,
        start: Lanes<S>,
        prior_mean: Lanes<S>,
    ) -> (Lanes<S>, Point<S>) {
        vectorized!(start.simd(), {
            let ([least, most], precision) = (self.bounds.map(f64::ln), self.prior_variance.recip());
            let mut at = start.clamp(least, most);
            // The maximum lies between these. They start outside the bounds, so that a bound itself can be tried.
            let (mut below, mut above) = (at.like(least - 1.0), at.like(most + 1.0));
            let (mut searching, mut reach) = (Mask::splat(at.simd(), true), at.like(LONGEST_FIRST_STEP));
            let mut last = Point { slope: at, curvature: at };
            let mut last_step = at.like(0.0);
            for _ in 0..MAX_STEPS {
                let point = profile.derivatives(design, block, Dispersion::from_log(at));
                let (slope, curvature) = (point.slope - (at - prior_mean) * precision, point.curvature - precision);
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
                let next = (at + trusted.select(newton, stride)).clamp(least, most);
                let inside = (next.gt(below) & next.lt(above)) | next.eq(at);
                let next = inside.select(next, (below.max(least) + above.min(most)) * 0.5);
                last_step = next - at;
                at = searching.select(next, at);
                searching = searching & last_step.abs().gt(self.tolerance);
                if !searching.any() {
                    break;
                }
            }
            (at, last)
        })
    }
}

/// Each gene's most likely dispersion, at the means that `coefficients` give.
///
/// `guides` has two columns: the dispersion to start from, and the centre of the prior (any positive number if there is
/// no prior). Where the profile has several maxima, this finds one uphill from the start.
pub fn dispersions(
    runner: &Runner,
    data: Data,
    coefficients: Matrix,
    guides: Matrix,
    search: Search,
) -> Result<Array2<f64>> {
    data.check(Some(coefficients))?;
    require(guides.columns() == 2, Error::Shape("each gene needs a start and a prior"))?;
    require(
        0.0 < search.bounds[0] && search.bounds[0] <= search.bounds[1],
        Error::Domain("the bounds must be positive and in order"),
    )?;
    genewise::run(runner, [data.counts, data.offsets, data.weights, coefficients, guides], &Maximum { data, search })
}

struct Maximum<'a> {
    data: Data<'a>,
    search: Search,
}

impl Kernel<5> for Maximum<'_> {
    type Workspace<S: Simd> = (Loader<S>, Profile<S>);

    fn outputs(&self) -> usize {
        1
    }

    fn workspace<S: Simd>(&self, simd: S) -> Self::Workspace<S> {
        (self.data.loader(simd), Profile::new(simd, self.data.design))
    }

    #[inline(always)]
    fn block<S: Simd>(
        &self,
        _: S,
        inputs: [&[Lanes<S>]; 5],
        (loader, profile): &mut Self::Workspace<S>,
        outputs: &mut [Lanes<S>],
    ) {
        let ([counts, offsets, weights, coefficients, guides], design) = (inputs, self.data.design);
        let block = loader.load(counts, offsets, weights);
        profile.cox_reid = self.search.cox_reid;
        profile.means.set(design, block, coefficients, self.search.least_mean);
        let (best, _) = self.search.climb(profile, design, block, guides[0].ln(), guides[1].ln());
        outputs[0] = best.exp().clamp(self.search.bounds[0], self.search.bounds[1]);
    }
}
