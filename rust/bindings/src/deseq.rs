use foldwise_core::deseq::{self, Cooks, Options, Stage};
use pyo3::prelude::*;

use crate::arrays::{AnyMatrix, NewTable, Vector};
use crate::negbin::CountData;
use crate::runtime::{named, run, run_table};

crate::exports!(log_geometric_means, median_ratios, moments, dispersions, simulated_residuals, cooks, calls_by_cutoff);

#[pyfunction]
fn log_geometric_means<'py>(py: Python<'py>, counts: AnyMatrix) -> PyResult<NewTable<'py>> {
    let counts = counts.view()?;
    run_table(py, |runner| deseq::log_geometric_means(runner, counts))
}

#[pyfunction]
fn median_ratios<'py>(py: Python<'py>, counts: AnyMatrix, typical: Vector) -> PyResult<NewTable<'py>> {
    let (counts, typical) = (counts.view()?, typical.as_slice()?);
    run_table(py, |runner| deseq::median_ratios(runner, counts, typical))
}

#[pyfunction]
fn moments<'py>(py: Python<'py>, data: CountData) -> PyResult<NewTable<'py>> {
    data.run(py, deseq::moments)
}

#[pyfunction]
fn dispersions<'py>(
    py: Python<'py>,
    data: CountData,
    coefficients: AnyMatrix,
    guides: AnyMatrix,
    bounds: [f64; 2],
    prior_variance: f64,
    stage: &str,
) -> PyResult<NewTable<'py>> {
    let stage = named(stage, &[("newton", Stage::Newton), ("steps", Stage::Steps), ("grid", Stage::Grid)])?;
    let (coefficients, guides, options) =
        (coefficients.view()?, guides.view()?, Options { stage, bounds, prior_variance });
    data.run(py, |runner, data| deseq::dispersions(runner, data, coefficients, guides, options))
}

#[pyfunction]
fn simulated_residuals(py: Python<'_>, df: usize) -> PyResult<NewTable<'_>> {
    run_table(py, |_| deseq::simulated_residuals(df))
}

#[pyfunction]
fn cooks<'py>(
    py: Python<'py>,
    data: CountData,
    fit: (AnyMatrix, AnyMatrix, AnyMatrix),
    ridge: f64,
    fewest_to_replace: usize,
    replace_above: Option<f64>,
) -> PyResult<NewTable<'py>> {
    let fit = [fit.0.view()?, fit.1.view()?, fit.2.view()?];
    data.run(py, |runner, data| deseq::cooks(runner, data, fit, Cooks { ridge, fewest_to_replace, replace_above }))
}

#[pyfunction]
fn calls_by_cutoff(
    py: Python,
    pvalues: Vector,
    means: Vector,
    cutoffs: Vec<f64>,
    method: &str,
    level: f64,
) -> PyResult<Vec<usize>> {
    let (pvalues, means, correction) = (pvalues.as_slice()?, means.as_slice()?, crate::adjust::correction(method)?);
    run(py, |_| deseq::calls_by_cutoff(pvalues, means, &cutoffs, correction, level))
}
