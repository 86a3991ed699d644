use foldwise_core::design::{self, Design};
use pyo3::prelude::*;

use crate::arrays::{AnyMatrix, NewTable, Table};
use crate::fields::{Named, named};
use crate::runtime::{run, run_table};

crate::exports!(contrast_estimates, covariances);

#[pyfunction]
fn contrast_estimates<'py>(
    py: Python<'py>,
    design: Table,
    coefficients: AnyMatrix,
    information: AnyMatrix,
    weights: Table,
    ridge: Vec<f64>,
) -> PyResult<Named<'py>> {
    let (matrix, weights) = (design.as_array(), weights.as_array());
    let (coefficients, information) = (coefficients.view()?, information.view()?);
    let found =
        run(py, |runner| design::contrasts(runner, &Design::new(matrix)?, coefficients, information, weights, &ridge))?;
    named!(py, found => estimate, variance)
}

#[pyfunction]
fn covariances<'py>(py: Python<'py>, design: Table, information: AnyMatrix) -> PyResult<NewTable<'py>> {
    let (matrix, information) = (design.as_array(), information.view()?);
    run_table(py, |runner| design::covariances(runner, &Design::new(matrix)?, information))
}
