use foldwise_core::edger::{self, Moments};
use pyo3::prelude::*;

use crate::arrays::{AnyMatrix, NewTable, Table};
use crate::fields::{Field, Named, named};
use crate::negbin::CountData;
use crate::runtime::{run, run_table};

crate::exports!(
    profiles,
    count_parts,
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
) -> PyResult<Named<'py>> {
    let centres = centres.view()?;
    let found = data.run(|runner, data| edger::profiles(runner, data, centres, &steps, whole))?;
    named!(py, found => log_likelihood, df)
}

#[pyfunction]
fn count_parts<'py>(py: Python<'py>, counts: AnyMatrix, dispersions: Vec<f64>) -> PyResult<NewTable<'py>> {
    let counts = counts.view()?;
    run_table(py, |runner| edger::count_parts(runner, counts, &dispersions))
}

#[pyfunction]
fn deviances<'py>(
    py: Python<'py>,
    data: CountData,
    coefficients: AnyMatrix,
    dispersions: AnyMatrix,
) -> PyResult<Named<'py>> {
    let (coefficients, dispersions) = (coefficients.view()?, dispersions.view()?);
    let found = data.run(|runner, data| edger::deviances(runner, data, coefficients, dispersions))?;
    named!(py, found => deviance, df, min_mu)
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
) -> PyResult<Named<'py>> {
    let (coefficients, dispersions, moments) = (coefficients.view()?, dispersions.view()?, moments.as_array());
    let found = data.run(|runner, data| {
        edger::adjusted_deviances(runner, data, coefficients, dispersions, &Moments::new(moments)?, scale)
    })?;
    named!(py, found => deviance, df)
}

#[pyfunction]
fn huber_weights<'py>(
    py: Python<'py>,
    data: CountData,
    coefficients: AnyMatrix,
    dispersions: AnyMatrix,
    limit: f64,
) -> PyResult<Named<'py>> {
    let (coefficients, dispersions) = (coefficients.view()?, dispersions.view()?);
    data.run(|runner, data| edger::huber_weights(runner, data, coefficients, dispersions, limit))?.into_field(py)
}

#[pyfunction]
fn equalized<'py>(
    py: Python<'py>,
    data: CountData,
    coefficients: AnyMatrix,
    dispersions: AnyMatrix,
    columns: Vec<usize>,
) -> PyResult<Named<'py>> {
    let (coefficients, dispersions) = (coefficients.view()?, dispersions.view()?);
    data.run(|runner, data| edger::equalized(runner, data, coefficients, dispersions, &columns))?.into_field(py)
}

#[pyfunction]
fn exact_tails<'py>(py: Python<'py>, rows: AnyMatrix, samples: [f64; 2]) -> PyResult<Named<'py>> {
    let rows = rows.view()?;
    let found = run(py, |runner| edger::exact_tails(runner, rows, samples))?;
    named!(py, found => lower, upper)
}
