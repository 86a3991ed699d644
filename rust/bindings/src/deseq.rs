use foldwise_core::deseq::{self, Cooks};
use pyo3::prelude::*;

use crate::arrays::{AnyMatrix, Vector};
use crate::fields::{Field, Named, named};
use crate::negbin::CountData;
use crate::runtime::run;

crate::exports!(
    log_geometric_means,
    median_ratios,
    moments,
    dispersions,
    simulated_residuals,
    cooks_distances,
    replace_outliers,
    rejections_by_cutoff
);

#[pyfunction]
fn log_geometric_means<'py>(py: Python<'py>, counts: AnyMatrix) -> PyResult<Named<'py>> {
    let counts = counts.view()?;
    named!(py, run(py, |runner| deseq::log_geometric_means(runner, counts))? => log_mean, positive)
}

#[pyfunction]
fn median_ratios<'py>(py: Python<'py>, counts: AnyMatrix, typical: Vector) -> PyResult<Named<'py>> {
    let (counts, typical) = (counts.view()?, typical.as_slice()?);
    run(py, |runner| deseq::median_ratios(runner, counts, typical))?.into_field(py)
}

#[pyfunction]
fn moments<'py>(py: Python<'py>, data: CountData) -> PyResult<Named<'py>> {
    named!(py, data.run(deseq::moments)? => mean, variance, rough_dispersion, coefficients)
}

#[pyfunction]
fn dispersions<'py>(
    py: Python<'py>,
    data: CountData,
    coefficients: AnyMatrix,
    start: AnyMatrix,
    trend: AnyMatrix,
    prior_variance: f64,
) -> PyResult<Named<'py>> {
    let (coefficients, guides) = (coefficients.view()?, [start.view()?, trend.view()?]);
    data.run(|runner, data| deseq::dispersions(runner, data, coefficients, guides, prior_variance))?.into_field(py)
}

#[pyfunction]
fn simulated_residuals(py: Python<'_>, df: usize) -> PyResult<Option<Named<'_>>> {
    deseq::simulated_residuals(df).map(|simulation| named!(py, simulation => histograms, variances, edges)).transpose()
}

#[pyfunction]
fn cooks_distances<'py>(
    py: Python<'py>,
    data: CountData,
    fit: [AnyMatrix; 3],
    ridge: f64,
    min_to_replace: usize,
) -> PyResult<Named<'py>> {
    let (fit, options) = ([fit[0].view()?, fit[1].view()?, fit[2].view()?], Cooks { ridge, min_to_replace });
    let distances = data.run(|runner, data| deseq::cooks_distances(runner, data, fit, options))?;
    named!(py, distances => flaggable, replaceable, larger_counts)
}

#[pyfunction]
fn replace_outliers<'py>(
    py: Python<'py>,
    data: CountData,
    fit: [AnyMatrix; 3],
    ridge: f64,
    min_to_replace: usize,
    cutoff: f64,
) -> PyResult<Named<'py>> {
    let (fit, options) = ([fit[0].view()?, fit[1].view()?, fit[2].view()?], Cooks { ridge, min_to_replace });
    data.run(|runner, data| deseq::replace_outliers(runner, data, fit, options, cutoff))?.into_field(py)
}

#[pyfunction]
fn rejections_by_cutoff(
    py: Python,
    pvalues: Vector,
    means: Vector,
    cutoffs: Vec<f64>,
    method: &str,
    level: f64,
) -> PyResult<Vec<usize>> {
    let (pvalues, means, correction) = (pvalues.as_slice()?, means.as_slice()?, crate::adjust::correction(method)?);
    run(py, |_| deseq::rejections_by_cutoff(pvalues, means, &cutoffs, correction, level))
}
