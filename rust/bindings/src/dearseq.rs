use foldwise_core::dearseq::{self, Weighted};
use foldwise_core::design::Design;
use foldwise_core::smooth::Curve;
use numpy::PyReadonlyArray3;
use pyo3::prelude::*;

use crate::arrays::{AnyMatrix, NewTable, Table, Vector};
use crate::fields::{Named, named};
use crate::normalize::AnyTransform;
use crate::runtime::{run, run_table};

crate::exports!(log_residuals, scores, exceedances);

#[derive(FromPyObject)]
struct Precision<'py> {
    matrix: Table<'py>,
    coefficients: AnyMatrix<'py>,
    knots: Vector<'py>,
    log_variances: Vector<'py>,
}

#[pyfunction]
fn log_residuals<'py>(
    py: Python<'py>,
    values: AnyMatrix,
    transform: AnyTransform,
    design: Table,
) -> PyResult<Named<'py>> {
    let (values, transform, matrix) = (values.view()?, transform.view()?, design.as_array());
    let found = run(py, |runner| dearseq::log_residuals(runner, values, transform, &Design::new(matrix)?))?;
    named!(py, found => coefficients, fitted, counts, logs)
}

#[pyfunction]
fn scores<'py>(
    py: Python<'py>,
    values: AnyMatrix,
    transform: AnyTransform,
    precision: Precision,
    null: Table,
    units: Vec<Vec<usize>>,
    tested: Option<Table>,
) -> PyResult<Named<'py>> {
    let (values, transform, coefficients) = (values.view()?, transform.view()?, precision.coefficients.view()?);
    let (full, null, tested) = (precision.matrix.as_array(), null.as_array(), tested.as_ref().map(|t| t.as_array()));
    let (knots, heights) = (precision.knots.as_slice()?, precision.log_variances.as_slice()?);
    let found = run(py, |runner| {
        let (design, null, trend) = (&Design::new(full)?, &Design::new(null)?, &Curve::new(knots, heights)?);
        Weighted { values, transform, null, trend, design, coefficients, units: &units }.scores(runner, tested)
    })?;
    named!(py, found => scores, covariance)
}

#[pyfunction]
fn exceedances<'py>(
    py: Python<'py>,
    sums: AnyMatrix,
    threshold: AnyMatrix,
    shuffled: PyReadonlyArray3<f64>,
) -> PyResult<NewTable<'py>> {
    let (sums, threshold, shuffled) = (sums.view()?, threshold.view()?, shuffled.as_array());
    run_table(py, |runner| dearseq::exceedances(runner, sums, threshold, shuffled))
}
