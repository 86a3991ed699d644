use foldwise_core::smooth;
use numpy::IntoPyArray;
use pyo3::prelude::*;

use crate::arrays::{NewVector, Vector};
use crate::runtime::run;

crate::exports!(local_fit, lowess, weighted_lowess);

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

#[pyfunction]
#[pyo3(signature = (x, y, at, weights=None, span=0.7, degree=2))]
fn local_fit<'py>(
    py: Python<'py>,
    x: Vector,
    y: Vector,
    at: Vector,
    weights: Option<Vector>,
    span: f64,
    degree: usize,
) -> PyResult<NewVector<'py>> {
    let (x, y, at) = (x.as_slice()?, y.as_array().insert_axis(foldwise_core::ndarray::Axis(1)), at.as_slice()?);
    let weights = weights.as_ref().map(Vector::as_slice).transpose()?;
    let heights = run(py, |runner| Ok(smooth::LocalFit::new(runner, x, y, weights, span, degree)?.predict(at)))?;
    Ok(heights.into_raw_vec_and_offset().0.into_pyarray(py))
}

#[pyfunction]
fn weighted_lowess<'py>(
    py: Python<'py>,
    x: Vector,
    y: Vector,
    weights: Vector,
    span: f64,
) -> PyResult<(NewVector<'py>, NewVector<'py>)> {
    let (x, y, weights) = (x.as_slice()?, y.as_slice()?, weights.as_slice()?);
    let (knots, heights) = run(py, |runner| smooth::weighted_lowess(runner, x, y, weights, span))?;
    Ok((knots.into_pyarray(py), heights.into_pyarray(py)))
}
