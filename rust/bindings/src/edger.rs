use foldwise_core::edger::{self, Moments};
use pyo3::prelude::*;

use crate::arrays::{AnyMatrix, NewTable, Table};
use crate::negbin::CountData;
use crate::runtime::run_table;

crate::exports!(
    profiles,
    count_parts,
    fit,
    deviances,
    deviance_moments,
    adjusted_deviances,
    huber_weights,
    equalized,
    exact_tails
);

#[pyfunction]
fn profiles<'py>(
    py: Python<'py>,
    data: CountData,
    centres: AnyMatrix,
    steps: Vec<f64>,
    whole: bool,
) -> PyResult<NewTable<'py>> {
    let centres = centres.view()?;
    data.run(py, |runner, data| edger::profiles(runner, data, centres, &steps, whole))
}

#[pyfunction]
fn count_parts<'py>(py: Python<'py>, counts: AnyMatrix, dispersions: Vec<f64>) -> PyResult<NewTable<'py>> {
    let counts = counts.view()?;
    run_table(py, |runner| edger::count_parts(runner, counts, &dispersions))
}

#[pyfunction]
fn fit<'py>(
    py: Python<'py>,
    data: CountData,
    dispersions: AnyMatrix,
    start: Option<AnyMatrix>,
    prior_count: f64,
    scored: bool,
) -> PyResult<NewTable<'py>> {
    let (dispersions, start) = (dispersions.view()?, data.or_absent(&start)?);
    data.run(py, |runner, data| edger::fit(runner, data, dispersions, start, prior_count, scored))
}

#[pyfunction]
fn deviances<'py>(
    py: Python<'py>,
    data: CountData,
    coefficients: AnyMatrix,
    dispersions: AnyMatrix,
) -> PyResult<NewTable<'py>> {
    let (coefficients, dispersions) = (coefficients.view()?, dispersions.view()?);
    data.run(py, |runner, data| edger::deviances(runner, data, coefficients, dispersions))
}

#[pyfunction]
fn deviance_moments(py: Python<'_>, dispersion: f64) -> PyResult<NewTable<'_>> {
    run_table(py, |runner| Moments::tabulate(runner, dispersion))
}

#[pyfunction]
fn adjusted_deviances<'py>(
    py: Python<'py>,
    data: CountData,
    coefficients: AnyMatrix,
    dispersions: AnyMatrix,
    moments: Table,
    scale: f64,
) -> PyResult<NewTable<'py>> {
    let (coefficients, dispersions, moments) = (coefficients.view()?, dispersions.view()?, moments.as_array());
    data.run(py, |runner, data| {
        edger::adjusted_deviances(runner, data, coefficients, dispersions, &Moments::new(moments)?, scale)
    })
}

#[pyfunction]
fn huber_weights<'py>(
    py: Python<'py>,
    data: CountData,
    coefficients: AnyMatrix,
    dispersions: AnyMatrix,
    limit: f64,
) -> PyResult<NewTable<'py>> {
    let (coefficients, dispersions) = (coefficients.view()?, dispersions.view()?);
    data.run(py, |runner, data| edger::huber_weights(runner, data, coefficients, dispersions, limit))
}

#[pyfunction]
fn equalized<'py>(
    py: Python<'py>,
    data: CountData,
    coefficients: AnyMatrix,
    dispersions: AnyMatrix,
    columns: Vec<usize>,
) -> PyResult<NewTable<'py>> {
    let (coefficients, dispersions) = (coefficients.view()?, dispersions.view()?);
    data.run(py, |runner, data| edger::equalized(runner, data, coefficients, dispersions, &columns))
}

#[pyfunction]
fn exact_tails<'py>(py: Python<'py>, rows: AnyMatrix, samples: [f64; 2]) -> PyResult<NewTable<'py>> {
    let rows = rows.view()?;
    run_table(py, |runner| edger::exact_tails(runner, rows, samples))
}
