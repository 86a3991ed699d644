//! DESeq2's estimates of the coefficients, as its `fitBeta`: iteratively reweighted least squares (IRLS).

use std::ops::Range;

use ndarray::{Array2, ShapeBuilder, s};

use super::fit::{Pass, Task};
use super::{Data, Dispersion, Glm, Loader, Prior, Report, Solver};
use crate::genewise::{self, Kernel, rows_where};
use crate::simd::{Lanes, Simd};
use crate::{Matrix, Result, Runner};

/// Most genes need a few iterations and some all hundred, so those still open are packed together after these many.
const ROUNDS: [usize; 10] = [0, 5, 8, 12, 16, 24, 32, 48, 72, 100];
const MAX_COEFFICIENT: f64 = 30.0;
/// To converge within the hundred, a change in the log-likelihood must stay below `scale * rate ^ iteration`. The first
/// few iterations are exempt.
const ENVELOPE: (f64, f64) = (20.0, 0.865);
const EXEMPT: usize = 10;
/// A gene's status. The first two are also those of a [`Pass`].
const OPEN: f64 = 0.0;
const CONVERGED: f64 = 1.0;
const DIVERGED: f64 = 2.0;

/// With raised means the iteration maximises nothing, and creeps where counts are zero, so the stopping rule is part of
/// the answer.
#[derive(Clone, Copy, Debug)]
pub struct Irls {
    /// Means are raised to this: DESeq2's `minmu`.
    pub min_mu: f64,
    /// The relative change in the log-likelihood at which to stop.
    pub tolerance: f64,
    /// Where no mean is raised, IRLS ends near the maximum. With this, such genes go there by Newton's method, which is
    /// sooner, and the start is for that method alone. And IRLS is given up once it is too slow to converge in time.
    pub newton_first: bool,
}

impl Irls {
    /// For each gene: whether it converged, its coefficients, and two values that the rounds hand on.
    pub(super) fn run(self, runner: &Runner, data: Data, inputs: [Matrix; 5], solver: Solver) -> Result<Array2<f64>> {
        let newton = |task| Pass { data, solver, task, report: Report::Coefficients };
        let ([counts, offsets, weights, dispersions, start], size) = (inputs, data.design.coefficients());
        let (mut table, absent) = (Array2::zeros((counts.rows(), size + 3).f()), Matrix::absent(counts.rows()));
        if self.newton_first {
            let all = rows_where(&table, |_| true);
            genewise::run_on(runner, inputs, &all, &newton(Task::MaximizeAboveMinMu))?.store(&mut table);
        }
        let reached = self.newton_first.then(|| table.slice(s![.., 1..=size]).to_owned());
        for round in ROUNDS.windows(2) {
            let start = if self.newton_first { absent } else { start };
            let inputs =
                [counts, offsets, weights, dispersions, if round[0] == 0 { start } else { table.view().into() }];
            let kernel = Round { data, prior: solver.prior, irls: self, iterations: round[0]..round[1] };
            genewise::run_on(runner, inputs, &rows_where(&table, |status| status == OPEN), &kernel)?.store(&mut table);
        }
        let failed = rows_where(&table, |status| status != CONVERGED);
        let inputs =
            [counts, offsets, weights, dispersions, reached.as_ref().map_or(start, |reached| reached.view().into())];
        genewise::run_on(runner, inputs, &failed, &newton(Task::Maximize))?.store(&mut table);
        Ok(table)
    }
}

struct Round<'a> {
    data: Data<'a>,
    prior: Prior<'a>,
    irls: Irls,
    iterations: Range<usize>,
}

impl Kernel<5> for Round<'_> {
    type Workspace<S: Simd> = (Loader<S>, Glm<S>);

    fn outputs(&self) -> usize {
        self.data.design.coefficients() + 3
    }

    fn workspace<S: Simd>(&self, simd: S) -> Self::Workspace<S> {
        (self.data.loader(simd), Glm::new(simd, self.data.design))
    }

    #[inline(always)]
    fn block<S: Simd>(
        &self,
        simd: S,
        inputs: [&[Lanes<S>]; 5],
        (loader, glm): &mut Self::Workspace<S>,
        outputs: &mut [Lanes<S>],
    ) {
        let ([counts, offsets, weights, dispersion, start], design) = (inputs, self.data.design);
        let (block, dispersion) = (loader.load(counts, offsets, weights), Dispersion::new(dispersion[0]));
        let (one, size) = (Lanes::splat(simd, 1.0), design.coefficients());
        let (start, mut previous, constant) = if self.iterations.start > 0 {
            (&start[1..=size], start[size + 1], start[size + 2])
        } else {
            // At a dispersion of one, the count part is the log factorial.
            let unit = Dispersion { value: one, log: one.like(0.0), size: one };
            (
                start,
                one,
                dispersion.count_parts(&dispersion.baseline(), block) - unit.count_parts(&unit.baseline(), block),
            )
        };
        if start.is_empty() {
            glm.start_by_logs(design, block);
        } else {
            glm.coefficients.copy_from_slice(start);
        }
        let mut status = one.like(OPEN);
        for iteration in self.iterations.clone() {
            let value = glm.evaluate::<false, true>(design, block, dispersion, self.irls.min_mu);
            if iteration >= 2 {
                let settled = (value - previous).abs().lt(((value + constant).abs() + 0.05) * self.irls.tolerance);
                status = (status.eq(OPEN) & settled).select(CONVERGED, status);
            }
            if self.irls.newton_first && iteration >= EXEMPT {
                let hopeless = (value - previous).abs().gt(ENVELOPE.0 * ENVELOPE.1.powi(iteration as i32));
                status = (status.eq(OPEN) & hopeless).select(DIVERGED, status);
            }
            let open = status.eq(OPEN);
            if !open.any() {
                break;
            }
            glm.solve(design, self.prior);
            glm.advance(open, one);
            for coefficient in &glm.coefficients {
                status = (open & !coefficient.abs().le(MAX_COEFFICIENT)).select(DIVERGED, status);
            }
            previous = value;
        }
        outputs[1..=size].copy_from_slice(&glm.coefficients);
        (outputs[0], outputs[size + 1], outputs[size + 2]) = (status, previous, constant);
    }
}
