//! Voom's two fits under many shuffles of the design's rows. A gene is read, and its logarithms are taken, once for all.
//!
//! In a shuffle, sample `i` has row `order[i]`. So the design stays as it is, and the values move to their rows.

use ndarray::Array2;

use super::observations::voom_weights;
use super::{Observations, Solver};
use crate::fields::{Block, Fields};
use crate::genewise::{self, Kernel};
use crate::simd::{Lanes, Simd};
use crate::smooth::Curve;
use crate::{Error, Result, Runner, require};

/// Genes by shuffles.
pub struct ShuffledFits {
    pub variance: Block,
    /// Of the contrast, as is its variance if the gene's own were one.
    pub estimate: Block,
    pub unscaled_variance: Block,
}

/// What the weighted fits need.
pub struct Weighting<'a> {
    /// For each shuffle, as in [`Voom`](super::Voom).
    pub trends: &'a [Curve],
    pub offsets: &'a [f64],
    pub contrast: &'a [f64],
}

/// Genes by shuffles: the residual variances without weights.
pub fn variances(runner: &Runner, observations: &Observations, orders: &[Vec<usize>]) -> Result<Array2<f64>> {
    Shuffled { observations, orders, weighting: None }.run(runner)
}

/// The fits with voom's weights.
pub fn fit(
    runner: &Runner,
    observations: &Observations,
    orders: &[Vec<usize>],
    weighting: &Weighting,
) -> Result<ShuffledFits> {
    let (Weighting { trends, offsets, contrast }, design) = (weighting, observations.design);
    require(
        [trends.len(), offsets.len(), contrast.len()] == [orders.len(), design.samples(), design.coefficients()],
        Error::Shape("the weights are not of these shuffles"),
    )?;
    let mut table = Fields::from(Shuffled { observations, orders, weighting: Some(weighting) }.run(runner)?);
    let (variance, estimate) = (table.block(orders.len()), table.block(orders.len()));
    Ok(ShuffledFits { variance, estimate, unscaled_variance: table.rest() })
}

struct Shuffled<'a> {
    observations: &'a Observations<'a>,
    orders: &'a [Vec<usize>],
    weighting: Option<&'a Weighting<'a>>,
}

impl Shuffled<'_> {
    fn run(&self, runner: &Runner) -> Result<Array2<f64>> {
        let Observations { design, voom, sample_weights, weights, incomplete, .. } = self.observations;
        let plain = voom.is_none() && weights.is_none() && !incomplete && sample_weights.iter().all(|&w| w == 1.0);
        require(plain, Error::Domain("shuffled values must be complete, and have no weights"))?;
        let permutes = |order: &Vec<usize>| {
            let mut rows = order.clone();
            rows.sort_unstable();
            rows.into_iter().eq(0..design.samples())
        };
        require(self.orders.iter().all(permutes), Error::Domain("a shuffle gives each row to one sample"))?;
        genewise::run(runner, [self.observations.inputs()?[0]], self)
    }
}

struct Workspace<S: Simd> {
    logs: Vec<Lanes<S>>,
    offsets: Vec<f64>,
    /// Its factors serve every gene and shuffle.
    plain: Solver<S>,
    weighted: Solver<S>,
    solution: Vec<Lanes<S>>,
}

impl Kernel<1> for Shuffled<'_> {
    type Workspace<S: Simd> = Workspace<S>;

    fn outputs(&self) -> usize {
        self.orders.len() * if self.weighting.is_some() { 3 } else { 1 }
    }

    fn workspace<S: Simd>(&self, simd: S) -> Workspace<S> {
        let design = self.observations.design;
        Workspace {
            logs: Lanes::zeros(simd, design.samples()),
            offsets: vec![0.0; design.samples()],
            plain: Solver::shared(simd, self.observations),
            weighted: Solver::new(simd, design),
            solution: Lanes::zeros(simd, design.coefficients()),
        }
    }

    #[inline(always)]
    fn block<S: Simd>(&self, simd: S, [given]: [&[Lanes<S>]; 1], own: &mut Workspace<S>, outputs: &mut [Lanes<S>]) {
        let Workspace { logs, offsets, plain, weighted, solution } = own;
        let (&Observations { design, transform, sample_weights, .. }, count) = (self.observations, self.orders.len());
        transform.apply(given, logs);
        for (shuffle, order) in self.orders.iter().enumerate() {
            for (&row, &log) in order.iter().zip(&*logs) {
                plain.values[row] = log;
            }
            plain.solve_again(design);
            let Some(weighting) = self.weighting else {
                outputs[shuffle] = plain.squares(design) / plain.df;
                continue;
            };
            for (&row, &offset) in order.iter().zip(weighting.offsets) {
                offsets[row] = offset;
            }
            let trend = &weighting.trends[shuffle];
            voom_weights(trend, design, &plain.coefficients, offsets, sample_weights, &mut weighted.weights);
            std::mem::swap(&mut plain.values, &mut weighted.values);
            weighted.accumulate(design);
            weighted.solve(design);
            outputs[shuffle] = weighted.squares(design) / weighted.df;
            std::mem::swap(&mut plain.values, &mut weighted.values);
            for (entry, &weight) in solution.iter_mut().zip(weighting.contrast) {
                *entry = Lanes::splat(simd, weight);
            }
            design.system().solve(&weighted.factors.matrix, solution);
            let [mut estimate, mut variance] = [Lanes::splat(simd, 0.0); 2];
            for (i, &weight) in weighting.contrast.iter().enumerate() {
                estimate = weighted.coefficients[i].mul_add(weight, estimate);
                variance = solution[i].mul_add(weight, variance);
            }
            (outputs[count + shuffle], outputs[2 * count + shuffle]) = (estimate, variance);
        }
    }
}
