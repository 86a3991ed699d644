//! A linear model for each gene, by weighted least squares.

pub mod blocks;
mod observations;
mod sample_weights;
mod solver;

use ndarray::Array2;
pub use observations::{Observations, Voom};
pub use sample_weights::sample_weights;
pub(crate) use solver::Solver;

use crate::genewise::{self, Kernel};
use crate::simd::{Lanes, Simd};
use crate::{Result, Runner};

/// Fits the design to each gene.
///
/// The columns of the result are the mean value, the residual variance, the coefficients, and `X' W X` by slot.
///
/// If the values may be `incomplete`, NaN marks a missing one. Then follow the residual degrees of freedom, and for
/// each coefficient what was added to its diagonal: zero unless the other samples leave it undetermined. A contrast
/// can be estimated if, and only if, it does not depend on those amounts.
pub fn fit(runner: &Runner, observations: &Observations, incomplete: bool) -> Result<Array2<f64>> {
    let design = observations.design;
    let mut scales = vec![0.0; design.coefficients()];
    for cell in design.cells() {
        cell.entries.iter().for_each(|&(column, x)| scales[column] += x * x * cell.samples.len() as f64);
    }
    genewise::run(runner, observations.inputs()?, &LeastSquares { observations, scales: incomplete.then_some(scales) })
}

struct LeastSquares<'a> {
    observations: &'a Observations<'a>,
    /// Each column's sum of squares, if values may be missing.
    scales: Option<Vec<f64>>,
}

impl Kernel<2> for LeastSquares<'_> {
    type Workspace<S: Simd> = Solver<S>;

    fn outputs(&self) -> usize {
        let design = self.observations.design;
        2 + design.coefficients() + design.system().slots() + self.scales.as_ref().map_or(0, |scales| 1 + scales.len())
    }

    fn workspace<S: Simd>(&self, simd: S) -> Solver<S> {
        Solver::new(simd, self.observations.design)
    }

    #[inline(always)]
    fn block<S: Simd>(&self, simd: S, inputs: [&[Lanes<S>]; 2], solver: &mut Solver<S>, outputs: &mut [Lanes<S>]) {
        let design = self.observations.design;
        let (summary, rest) = outputs.split_at_mut(2);
        let (coefficients, rest) = rest.split_at_mut(design.coefficients());
        let (information, rest) = rest.split_at_mut(design.system().slots());
        self.observations.read(inputs, &mut solver.values, &mut solver.weights);
        let mut known = Lanes::splat(simd, design.samples() as f64);
        if self.scales.is_some() {
            known -= solver.leave_out_missing();
        }
        let mut df = known - design.coefficients() as f64;
        solver.accumulate(design);
        if let Some(scales) = &self.scales {
            df += solver.pin_undetermined(design, scales, &mut rest[1..]);
            rest[0] = df;
        }
        solver.solve(design);
        summary.copy_from_slice(&[
            Lanes::sum(&solver.values) / known,
            df.gt(0.0).select(solver.squares(design) / df, f64::NAN),
        ]);
        coefficients.copy_from_slice(&solver.coefficients);
        information.copy_from_slice(&solver.information);
    }
}
