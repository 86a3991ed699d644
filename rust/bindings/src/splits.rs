use foldwise_core::splits::{self, Splits};
use numpy::PyReadonlyArray2;
use pyo3::prelude::*;

use crate::arrays::{AnyMatrix, NewTable};
use crate::fields::{Named, named};
use crate::normalize::AnyTransform;
use crate::runtime::{run, run_table};

crate::exports!(group_moments, sam_scores);

#[pyfunction]
fn group_moments<'py>(
    py: Python<'py>,
    values: AnyMatrix,
    transform: AnyTransform,
    orders: PyReadonlyArray2<usize>,
    first: usize,
    paired: bool,
) -> PyResult<Named<'py>> {
    let (values, transform) = (values.view()?, transform.view()?);
    let splits = Splits { orders: orders.as_array(), first, paired };
    let moments = run(py, |runner| splits::group_moments(runner, values, transform, &splits))?;
    named!(py, moments => mean, variance, other_mean, other_variance)
}

#[pyfunction]
fn sam_scores<'py>(
    py: Python<'py>,
    values: AnyMatrix,
    transform: AnyTransform,
    orders: PyReadonlyArray2<usize>,
    first: usize,
    paired: bool,
    fudge: f64,
) -> PyResult<NewTable<'py>> {
    let (values, transform) = (values.view()?, transform.view()?);
    let splits = Splits { orders: orders.as_array(), first, paired };
    run_table(py, |runner| splits::sam_scores(runner, values, transform, &splits, fudge))
}
