//! The model of every gene: the one GLM driver, for DESeq2, edgeR and the drop-ins.

use ndarray::Array2;

use super::{Block, Data, Dispersion, Glm, Irls, Loader, Means, Prior};
use crate::fields::{self, Column, Fields};
use crate::genewise::{self, Kernel};
use crate::simd::{Lanes, Mask, Simd};
use crate::{Matrix, Result, Runner};

/// A mean that has sunk below this is a poor start once its gene has gained reads.
const SUNK: f64 = 1e-2;
/// Where Newton's method stands in for IRLS, this still ends it far nearer to the maximum than IRLS would.
const STAND_IN_TOLERANCE: f64 = 1e-5;

/// How the coefficients are found. The default is the maximum of the likelihood, by Newton's method.
#[derive(Clone, Copy)]
pub struct Solver<'a> {
    pub prior: Prior<'a>,
    /// The deviance that Newton's method may leave ungained, before its last step.
    pub tolerance: f64,
    /// Each count gains this, scaled by its library's size, and each library twice that, as in edgeR's `addPriorCount`.
    pub prior_count: f64,
    /// If set, DESeq2's iteration, and Newton's method only for the genes on which that fails.
    pub irls: Option<Irls>,
}

impl Default for Solver<'_> {
    fn default() -> Self {
        Self { prior: Prior::default(), tolerance: 1e-10, prior_count: 0.0, irls: None }
    }
}

/// How much of a [`GlmFit`] is worked out. Each includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Report {
    Coefficients,
    Likelihood,
    Information,
}

pub struct GlmFit {
    /// One or zero.
    pub converged: Column,
    /// On the natural log scale.
    pub coefficients: fields::Block,
    /// The sum of [`Dispersion::mean_part`].
    pub log_likelihood: Option<Column>,
    /// By slot: the expected `X' W X` at means raised to [`Irls::min_mu`] or, with a Cauchy prior, the curvature of the
    /// log posterior.
    pub information: Option<fields::Block>,
}

/// Fits each gene at its dispersion, from `start` or, if that is [absent](Matrix::absent), from the counts.
///
/// ```
/// use foldwise_core::negbin::{Data, Report, Solver, fit};
/// use foldwise_core::{Matrix, Runner, design::Design, ndarray::array};
///
/// let (counts, offsets) = (array![[9, 11, 35, 45]], array![[0.0, 0.0, 0.0, 0.0]]);
/// let design = Design::new(array![[1.0, 0.0], [1.0, 0.0], [1.0, 1.0], [1.0, 1.0]].view())?;
/// let (absent, dispersions) = (Matrix::absent(1), Matrix::from_column(&[0.1]));
/// let data = Data { counts: counts.view().into(), offsets: offsets.view().into(), weights: absent, design: &design };
/// let fitted = fit(&Runner::default(), data, dispersions, absent, Solver::default(), Report::Coefficients)?;
/// assert!((fitted.coefficients[[0, 1]] - 4f64.ln()).abs() < 1e-9);
/// # Ok::<(), foldwise_core::Error>(())
/// ```
pub fn fit(
    runner: &Runner,
    data: Data,
    dispersions: Matrix,
    start: Matrix,
    solver: Solver,
    report: Report,
) -> Result<GlmFit> {
    let (inputs, size) = (data.inputs(dispersions, start)?, data.design.coefficients());
    let pass = |task| Pass { data, solver, task, report };
    let Some(irls) = solver.irls else {
        return Ok(GlmFit::new(genewise::run(runner, inputs, &pass(Task::Maximize))?, size, report));
    };
    let found = GlmFit::new(irls.run(runner, data, inputs, solver)?, size, Report::Coefficients);
    if report == Report::Coefficients {
        return Ok(found);
    }
    let table =
        genewise::run(runner, data.inputs(dispersions, found.coefficients.view().into())?, &pass(Task::Evaluate))?;
    Ok(GlmFit { converged: found.converged.to_owned().into(), ..GlmFit::new(table, size, report) })
}

/// As [`GlmFit::log_likelihood`], at given coefficients.
pub fn log_likelihood(runner: &Runner, data: Data, dispersions: Matrix, coefficients: Matrix) -> Result<Column> {
    let pass = Pass { data, solver: Solver::default(), task: Task::Evaluate, report: Report::Likelihood };
    let mut table = Fields::from(genewise::run(runner, data.inputs(dispersions, coefficients)?, &pass)?);
    table.block(1 + data.design.coefficients());
    Ok(table.column())
}

impl GlmFit {
    fn new(table: Array2<f64>, size: usize, report: Report) -> Self {
        let mut table = Fields::from(table);
        Self {
            converged: table.column(),
            coefficients: table.block(size),
            log_likelihood: (report >= Report::Likelihood).then(|| table.column()),
            information: (report == Report::Information).then(|| table.rest()),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Task {
    Evaluate,
    Maximize,
    /// A gene counts as converged only if its means are above [`Irls::min_mu`], at the start and at the end.
    MaximizeAboveMinMu,
}

/// One pass over the genes. It writes the fields of a [`GlmFit`] in order.
pub(super) struct Pass<'a> {
    pub data: Data<'a>,
    pub solver: Solver<'a>,
    pub task: Task,
    pub report: Report,
}

impl Kernel<5> for Pass<'_> {
    type Workspace<S: Simd> = (Loader<S>, Glm<S>, Means<S>, [Vec<Lanes<S>>; 3]);

    fn outputs(&self) -> usize {
        let design = self.data.design;
        1 + design.coefficients() + [0, 1, 1 + design.system().slots()][self.report as usize]
    }

    fn is_uneven(&self) -> bool {
        self.task != Task::Evaluate && !self.data.design.is_one_way()
    }

    fn workspace<S: Simd>(&self, simd: S) -> Self::Workspace<S> {
        let (design, samples) = (self.data.design, self.data.design.samples());
        let raised = [(); 3].map(|()| Lanes::zeros(simd, samples));
        (self.data.loader(simd), Glm::new(simd, design), Means::new(simd, samples), raised)
    }

    #[inline(always)]
    fn block<S: Simd>(
        &self,
        simd: S,
        inputs: [&[Lanes<S>]; 5],
        own: &mut Self::Workspace<S>,
        outputs: &mut [Lanes<S>],
    ) {
        let ([counts, offsets, weights, dispersion, start], design) = (inputs, self.data.design);
        let ((loader, glm, means, raised), Solver { prior, tolerance, prior_count, irls }) = (own, self.solver);
        let (mut block, dispersion) = (loader.load(counts, offsets, weights), Dispersion::new(dispersion[0]));
        let (coefficients, summary) = outputs[1..].split_at_mut(design.coefficients());
        let (min_mu, mut afresh) = (irls.map_or(0.0, |irls| irls.min_mu), Mask::splat(simd, start.is_empty()));
        if prior_count > 0.0 {
            block = with_prior_count(block, prior_count, raised);
        }
        if prior_count > 0.0 && !start.is_empty() {
            glm.coefficients.copy_from_slice(start);
            afresh = !glm.is_above(design, block, SUNK);
        }
        if afresh.any() {
            glm.start_by_cells(design, block);
        }
        for (coefficient, &given) in glm.coefficients.iter_mut().zip(start) {
            *coefficient = afresh.select(*coefficient, given);
        }
        let all = Mask::splat(simd, true);
        let failed = match self.task {
            Task::Evaluate => !all,
            Task::Maximize if prior.cauchy.is_some() => {
                glm.posterior_mode(design, block, dispersion, self.solver, means, coefficients)
            }
            Task::Maximize => glm.newton(design, block, dispersion, prior, tolerance, all),
            Task::MaximizeAboveMinMu => {
                let tried = glm.is_above(design, block, min_mu);
                let failed = glm.newton(design, block, dispersion, prior, STAND_IN_TOLERANCE, tried);
                failed | !(tried & glm.is_above(design, block, min_mu))
            }
        };
        coefficients.copy_from_slice(&glm.coefficients);
        if let Some((log_likelihood, information)) = summary.split_first_mut() {
            *log_likelihood = glm.log_likelihood(design, block, dispersion, means);
            if !information.is_empty() {
                glm.information(design, block, dispersion, prior, min_mu, information);
            }
        }
        outputs[0] = (!failed).count();
    }
}

#[inline(always)]
fn with_prior_count<'a, S: Simd>(
    block: Block<'a, S>,
    prior_count: f64,
    room: &'a mut [Vec<Lanes<S>>; 3],
) -> Block<'a, S> {
    let [counts, offsets, factors] = room;
    let rate = prior_count * counts.len() as f64 / Lanes::sum(block.factors);
    let (growth, log_growth) = (rate.mul_add(2.0, 1.0), (rate * 2.0).ln_1p());
    for i in 0..counts.len() {
        counts[i] = block.factors[i].mul_add(rate, block.counts[i]);
        (factors[i], offsets[i]) = (block.factors[i] * growth, block.offsets[i] + log_growth);
    }
    Block { counts, offsets, factors, ..block }
}
