use foldwise_core::smooth;
use numpy::IntoPyArray;
use pyo3::prelude::*;

use crate::arrays::{NewVector, Vector};
use crate::runtime::run;

crate::exports!(lowess);

#[pyfunction]
fn lowess<'py>(
    py: Python<'py>,
    x: Vector,
    y: Vector,
    span: f64,
    iterations: usize,
) -> PyResult<(NewVector<'py>, NewVector<'py>)> {
    let (x, y) = (x.as_slice()?, y.as_slice()?);
    let (knots, heights) = run(py, |runner| smooth::lowess(runner, x, y, span, iterations))?;
    Ok((knots.into_pyarray(py), heights.into_pyarray(py)))
}
