use foldwise_core::{Matrix, smooth};
use numpy::IntoPyArray;
use pyo3::prelude::*;

use crate::arrays::{AnyMatrix, NewTable, NewVector, Table, Vector};
use crate::runtime::{run, run_table};

crate::exports!(gamma_line, local_fit, local_means, lowess, peaks, weighted_lowess);

#[pyfunction]
fn gamma_line<'py>(py: Python<'py>, x: Vector, y: Vector, start: Vector) -> PyResult<(NewVector<'py>, bool)> {
    let (x, y, start) = (x.as_slice()?, y.as_slice()?, start.as_slice()?.try_into()?);
    let (line, settled) = run(py, |_| smooth::gamma_line(x, y, start))?;
    Ok((line.to_vec().into_pyarray(py), settled))
}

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
#[pyo3(signature = (x, y, weights, span, iterations=0))]
fn weighted_lowess<'py>(
    py: Python<'py>,
    x: Vector,
    y: Vector,
    weights: Vector,
    span: f64,
    iterations: usize,
) -> PyResult<(NewVector<'py>, NewVector<'py>)> {
    let (x, y, weights) = (x.as_slice()?, y.as_slice()?, weights.as_slice()?);
    let (knots, heights) = run(py, |runner| smooth::weighted_lowess(runner, x, y, weights, span, iterations))?;
    Ok((knots.into_pyarray(py), heights.into_pyarray(py)))
}

/// A local fit of degree 0 to each column, at the points themselves.
#[pyfunction]
fn local_means<'py>(py: Python<'py>, x: Vector, y: Table, span: f64) -> PyResult<NewTable<'py>> {
    let (x, y) = (x.as_slice()?, y.as_array());
    run_table(py, |runner| Ok(smooth::LocalFit::new(runner, x, y, None, span, 0)?.predict(x)))
}

#[pyfunction]
#[pyo3(signature = (own, shared=None, weight=None))]
fn peaks<'py>(
    py: Python<'py>,
    own: AnyMatrix,
    shared: Option<AnyMatrix>,
    weight: Option<AnyMatrix>,
) -> PyResult<NewTable<'py>> {
    let own = own.view()?;
    let [shared, weight] =
        [&shared, &weight].map(|part| part.as_ref().map_or(Ok(Matrix::absent(own.rows())), AnyMatrix::view));
    let (shared, weight) = (shared?, weight?);
    run_table(py, |runner| smooth::peaks(runner, own, shared, weight))
}
