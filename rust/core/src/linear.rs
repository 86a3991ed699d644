//! A linear model for each gene, by weighted least squares.

pub mod blocks;
mod observations;
mod sample_weights;
pub mod shuffled;
mod solver;

use ndarray::{Array2, aview1};
pub use observations::{Observations, Voom};
use pulp::Scalar;
pub use sample_weights::sample_weights;
pub(crate) use solver::Solver;

use crate::design::Design;
use crate::fields::{Block, Column, Fields};
use crate::genewise::{self, Kernel};
use crate::simd::{Lanes, Simd};
use crate::{Result, Runner};

pub struct LinearFit {
    /// Of the values that are not NaN.
    pub mean: Column,
    /// NaN where there are no residual degrees of freedom.
    pub variance: Column,
    pub df: Column,
    pub coefficients: Block,
    /// For incomplete values, what was added to the information of each coefficient: zero unless the other samples
    /// leave it undetermined. A contrast can be estimated if, and only if, it does not depend on those amounts.
    pub pinned: Block,
    /// `X' W X` by slot. One row stands for all genes if they share their weights.
    pub information: Block,
}

impl LinearFit {
    fn new(table: Array2<f64>, design: &Design, incomplete: bool) -> Self {
        let (mut fields, size) = (Fields::from(table), design.coefficients());
        Self {
            mean: fields.column(),
            variance: fields.column(),
            df: fields.column(),
            coefficients: fields.block(size),
            pinned: fields.block(size * usize::from(incomplete)),
            information: fields.rest(),
        }
    }

    /// The columns before the information.
    fn width(design: &Design, incomplete: bool) -> usize {
        3 + design.coefficients() * (1 + usize::from(incomplete))
    }

    /// Writes those columns, and returns the rest of `outputs`.
    #[inline(always)]
    fn write<'a, S: Simd>(solver: &Solver<S>, squares: Lanes<S>, outputs: &'a mut [Lanes<S>]) -> &'a mut [Lanes<S>] {
        let (summary, rest) = outputs.split_at_mut(3);
        let (coefficients, rest) = rest.split_at_mut(solver.coefficients.len());
        let (pinned, rest) = rest.split_at_mut(solver.pinned.len());
        let Solver { known, df, .. } = *solver;
        summary.copy_from_slice(&[Lanes::sum(&solver.values) / known, df.gt(0.0).select(squares / df, f64::NAN), df]);
        coefficients.copy_from_slice(&solver.coefficients);
        pinned.copy_from_slice(&solver.pinned);
        rest
    }
}

/// Fits the design to each gene.
pub fn fit(runner: &Runner, observations: &Observations) -> Result<LinearFit> {
    let Observations { design, voom, weights, incomplete, .. } = observations;
    let kernel = LeastSquares { observations, shared: voom.is_none() && weights.is_none() && !incomplete };
    let mut fit = LinearFit::new(genewise::run(runner, observations.inputs()?, &kernel)?, design, *incomplete);
    if kernel.shared {
        let information = kernel.workspace(Scalar).information;
        fit.information = aview1(Lanes::flatten(&information)).insert_axis(ndarray::Axis(0)).to_shared();
    }
    Ok(fit)
}

struct LeastSquares<'a> {
    observations: &'a Observations<'a>,
    /// Whether all genes have the same weights, so that one factorisation serves them all.
    shared: bool,
}

impl Kernel<3> for LeastSquares<'_> {
    type Workspace<S: Simd> = Solver<S>;

    fn outputs(&self) -> usize {
        let Observations { design, incomplete, .. } = *self.observations;
        LinearFit::width(design, incomplete) + if self.shared { 0 } else { design.system().slots() }
    }

    fn workspace<S: Simd>(&self, simd: S) -> Solver<S> {
        if self.shared { Solver::shared(simd, self.observations) } else { Solver::of(simd, self.observations) }
    }

    #[inline(always)]
    fn block<S: Simd>(&self, _: S, inputs: [&[Lanes<S>]; 3], solver: &mut Solver<S>, outputs: &mut [Lanes<S>]) {
        let design = self.observations.design;
        if self.shared {
            self.observations.transform.apply(inputs[0], &mut solver.values);
            solver.solve_again(design);
        } else {
            solver.read(self.observations, inputs);
            solver.solve(design);
        }
        let information = LinearFit::write(solver, solver.squares(design), outputs);
        information.copy_from_slice(&solver.information[..information.len()]);
    }
}
