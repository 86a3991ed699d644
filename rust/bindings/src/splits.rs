use foldwise_core::splits::{self, Splits};
use numpy::PyReadonlyArray2;
use pyo3::prelude::*;

use crate::arrays::{AnyMatrix, NewTable};
use crate::normalize::AnyTransform;
use crate::runtime::run_table;

crate::exports!(summarise);

#[pyfunction]
fn summarise<'py>(
    py: Python<'py>,
    values: AnyMatrix,
    transform: AnyTransform,
    orders: PyReadonlyArray2<usize>,
    first: usize,
    paired: bool,
    fudge: Option<f64>,
) -> PyResult<NewTable<'py>> {
    let (values, transform) = (values.view()?, transform.view()?);
    let splits = Splits { orders: orders.as_array(), first, paired };
    run_table(py, |runner| splits::summarise(runner, values, transform, &splits, fudge))
}
