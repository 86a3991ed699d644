use foldwise_core::noiseq;
use numpy::IntoPyArray;
use pyo3::prelude::*;

use crate::arrays::{AnyMatrix, NewVector, Vector};
use crate::fields::{Named, named};
use crate::runtime::run;

crate::exports!(pooled_noise, dominated);

type Points<'py> = (Vector<'py, u32>, Vector<'py>);

#[pyfunction]
fn pooled_noise<'py>(py: Python<'py>, values: AnyMatrix, first: usize, seed: u64) -> PyResult<Named<'py>> {
    let values = values.view()?;
    let deals = run(py, |runner| noiseq::pooled_noise(runner, values, first, seed))?;
    named!(py, deals => mean, variance, other_mean, other_variance, genes)
}

#[pyfunction]
fn dominated<'py>(py: Python<'py>, points: Points, noise: Points) -> PyResult<NewVector<'py>> {
    let (points, noise) = ((points.0.as_slice()?, points.1.as_slice()?), (noise.0.as_slice()?, noise.1.as_slice()?));
    Ok(run(py, |_| noiseq::dominated(points, noise))?.into_pyarray(py))
}
