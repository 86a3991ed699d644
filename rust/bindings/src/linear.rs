use foldwise_core::Runner;
use foldwise_core::design::Design;
use foldwise_core::linear::{self, Observations, Voom, blocks};
use foldwise_core::smooth::Curve;
use numpy::IntoPyArray;
use pyo3::prelude::*;

use crate::arrays::{AnyMatrix, NewTable, NewVector, Table, Vector};
use crate::normalize::AnyTransform;
use crate::runtime::{raise, run};

crate::exports!(fit, fit_blocks, block_correlations, sample_weights);

#[derive(FromPyObject)]
struct VoomWeights<'py> {
    knots: Vector<'py>,
    heights: Vector<'py>,
    coefficients: AnyMatrix<'py>,
    offsets: Vector<'py>,
}

#[derive(FromPyObject)]
struct AnyObservations<'py> {
    values: AnyMatrix<'py>,
    transform: AnyTransform<'py>,
    matrix: Table<'py>,
    voom: Option<VoomWeights<'py>>,
    sample_weights: Option<Vector<'py>>,
}

impl AnyObservations<'_> {
    fn run<T: Send>(
        &self,
        py: Python,
        work: impl FnOnce(&Runner, &Observations) -> foldwise_core::Result<T> + Send,
    ) -> PyResult<T> {
        let (values, transform, matrix) = (self.values.view()?, self.transform.view()?, self.matrix.as_array());
        let voom = match &self.voom {
            None => None,
            Some(voom) => Some(Voom {
                trend: Curve::new(voom.knots.as_slice()?, voom.heights.as_slice()?).map_err(raise)?,
                coefficients: voom.coefficients.view()?,
                offsets: voom.offsets.as_slice()?,
            }),
        };
        let ones = vec![1.0; values.columns()];
        let sample_weights = self.sample_weights.as_ref().map_or(Ok(&ones[..]), |weights| weights.as_slice())?;
        run(py, |runner| {
            work(runner, &Observations { values, transform, design: &Design::new(matrix)?, voom, sample_weights })
        })
    }
}

#[pyfunction]
fn fit<'py>(py: Python<'py>, observations: AnyObservations, incomplete: bool) -> PyResult<NewTable<'py>> {
    Ok(observations.run(py, |runner, observations| linear::fit(runner, observations, incomplete))?.into_pyarray(py))
}

#[pyfunction]
fn fit_blocks<'py>(
    py: Python<'py>,
    observations: AnyObservations,
    members: Vec<Vec<usize>>,
    correlation: f64,
) -> PyResult<NewTable<'py>> {
    let table =
        observations.run(py, |runner, observations| blocks::fit(runner, observations, &members, correlation))?;
    Ok(table.into_pyarray(py))
}

#[pyfunction]
fn block_correlations<'py>(
    py: Python<'py>,
    observations: AnyObservations,
    members: Vec<Vec<usize>>,
) -> PyResult<NewTable<'py>> {
    let table = observations.run(py, |runner, observations| blocks::correlations(runner, observations, &members))?;
    Ok(table.into_pyarray(py))
}

#[pyfunction]
fn sample_weights<'py>(py: Python<'py>, observations: AnyObservations) -> PyResult<NewVector<'py>> {
    Ok(observations.run(py, linear::sample_weights)?.into_pyarray(py))
}
