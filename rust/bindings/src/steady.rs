use foldwise_core::steady::{self, Components, Residuals, Sandwich};
use numpy::IntoPyArray;
use pyo3::prelude::*;

use crate::arrays::{AnyMatrix, NewTable, Table, Vector};
use crate::fields::{Named, named};
use crate::linear::AnyObservations;
use crate::runtime::run;

crate::exports!(gram, thinned_logs, residuals, spread);

#[pyfunction]
fn gram<'py>(py: Python<'py>, table: AnyMatrix, weights: Vector) -> PyResult<NewTable<'py>> {
    let (table, weights) = (table.view()?, weights.as_slice()?);
    Ok(run(py, |runner| steady::gram(runner, table, weights))?.into_pyarray(py))
}

#[pyfunction]
fn thinned_logs<'py>(
    py: Python<'py>,
    counts: AnyMatrix,
    shares: Vector,
    offsets: Vector,
    scales: Vector,
    origins: Vector,
) -> PyResult<NewTable<'py>> {
    let (by_sample, by_gene) = ([shares.as_slice()?, offsets.as_slice()?], [scales.as_slice()?, origins.as_slice()?]);
    let counts = counts.view()?;
    Ok(run(py, |runner| steady::thinned_logs(runner, counts, by_sample, by_gene))?.into_pyarray(py))
}

#[pyfunction]
fn residuals<'py>(py: Python<'py>, observations: AnyObservations, coefficients: AnyMatrix) -> PyResult<NewTable<'py>> {
    let coefficients = coefficients.view()?;
    let table = observations.run(py, |runner, observations| Residuals { observations, coefficients }.table(runner))?;
    Ok(table.into_pyarray(py))
}

#[derive(FromPyObject)]
struct AnyComponents<'py> {
    directions: Table<'py>,
    shares: Vector<'py>,
}

#[pyfunction]
fn spread<'py>(
    py: Python<'py>,
    observations: AnyObservations,
    coefficients: AnyMatrix,
    components: AnyComponents,
    weights: Table,
    whole: usize,
    units: Vec<usize>,
) -> PyResult<Named<'py>> {
    let components = Components { directions: components.directions.as_array(), shares: components.shares.as_slice()? };
    let (coefficients, sandwich) =
        (coefficients.view()?, Sandwich { weights: weights.as_array(), whole, units: &units });
    let spread = observations.run(py, |runner, observations| {
        Residuals { observations, coefficients }.spread(runner, &components, &sandwich)
    })?;
    named!(py, spread => loadings, left, squares, support)
}
