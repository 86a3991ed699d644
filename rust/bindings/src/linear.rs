use foldwise_core::Runner;
use foldwise_core::design::Design;
use foldwise_core::linear::{self, Observations, Voom, blocks, shuffled};
use foldwise_core::smooth::Curve;
use numpy::IntoPyArray;
use pyo3::prelude::*;

use crate::arrays::{AnyMatrix, NewTable, NewVector, Table, Vector};
use crate::fields::{Field, Named, named};
use crate::normalize::AnyTransform;
use crate::runtime::{raise, run};

crate::exports!(fit, precisions, block_correlations, sample_weights, shuffled_variances, shuffled_fits);

#[derive(FromPyObject)]
struct VoomWeights<'py> {
    knots: Vector<'py>,
    heights: Vector<'py>,
    matrix: Table<'py>,
    coefficients: AnyMatrix<'py>,
    offsets: Vector<'py>,
}

#[derive(FromPyObject)]
pub(crate) struct AnyObservations<'py> {
    values: AnyMatrix<'py>,
    transform: AnyTransform<'py>,
    matrix: Table<'py>,
    voom: Option<VoomWeights<'py>>,
    sample_weights: Option<Vector<'py>>,
    weights: Option<AnyMatrix<'py>>,
    incomplete: bool,
}

impl AnyObservations<'_> {
    pub(crate) fn run<T: Send>(
        &self,
        py: Python,
        work: impl FnOnce(&Runner, &Observations) -> foldwise_core::Result<T> + Send,
    ) -> PyResult<T> {
        let (values, transform, matrix) = (self.values.view()?, self.transform.view()?, self.matrix.as_array());
        let design = &Design::new(matrix).map_err(raise)?;
        let other_matrix = self.voom.as_ref().map(|voom| voom.matrix.as_array()).filter(|other| *other != matrix);
        let other_design = other_matrix.map(Design::new).transpose().map_err(raise)?;
        let voom = match &self.voom {
            None => None,
            Some(voom) => Some(Voom {
                trend: Curve::new(voom.knots.as_slice()?, voom.heights.as_slice()?).map_err(raise)?,
                design: other_design.as_ref().unwrap_or(design),
                coefficients: voom.coefficients.view()?,
                offsets: voom.offsets.as_slice()?,
            }),
        };
        let ones = vec![1.0; values.columns()];
        let sample_weights = self.sample_weights.as_ref().map_or(Ok(&ones[..]), |weights| weights.as_slice())?;
        let (weights, incomplete) = (self.weights.as_ref().map(AnyMatrix::view).transpose()?, self.incomplete);
        let observations = Observations { values, transform, design, voom, sample_weights, weights, incomplete };
        run(py, |runner| work(runner, &observations))
    }
}

#[derive(FromPyObject)]
struct Correlated {
    members: Vec<Vec<usize>>,
    correlation: f64,
}

#[pyfunction]
fn fit<'py>(py: Python<'py>, observations: AnyObservations, correlated: Option<Correlated>) -> PyResult<Named<'py>> {
    let fit = observations.run(py, |runner, observations| match &correlated {
        None => linear::fit(runner, observations),
        Some(Correlated { members, correlation }) => blocks::fit(runner, observations, members, *correlation),
    })?;
    named!(py, fit => mean, variance, df, coefficients, pinned, information)
}

#[pyfunction]
fn precisions<'py>(py: Python<'py>, observations: AnyObservations) -> PyResult<NewTable<'py>> {
    Ok(observations.run(py, |runner, observations| observations.precisions(runner))?.into_pyarray(py))
}

#[pyfunction]
fn block_correlations<'py>(
    py: Python<'py>,
    observations: AnyObservations,
    members: Vec<Vec<usize>>,
) -> PyResult<Bound<'py, PyAny>> {
    observations.run(py, |runner, observations| blocks::correlations(runner, observations, &members))?.into_field(py)
}

#[pyfunction]
fn sample_weights<'py>(py: Python<'py>, observations: AnyObservations) -> PyResult<NewVector<'py>> {
    Ok(observations.run(py, linear::sample_weights)?.into_pyarray(py))
}

#[pyfunction]
fn shuffled_variances<'py>(
    py: Python<'py>,
    observations: AnyObservations,
    orders: Vec<Vec<usize>>,
) -> PyResult<NewTable<'py>> {
    Ok(observations
        .run(py, |runner, observations| shuffled::variances(runner, observations, &orders))?
        .into_pyarray(py))
}

#[pyfunction]
fn shuffled_fits<'py>(
    py: Python<'py>,
    observations: AnyObservations,
    orders: Vec<Vec<usize>>,
    trends: Vec<(Vector, Vector)>,
    offsets: Vector,
    contrast: Vec<f64>,
) -> PyResult<Named<'py>> {
    let curve = |(x, y): &(Vector, Vector)| Curve::new(x.as_slice()?, y.as_slice()?).map_err(raise);
    let trends = trends.iter().map(curve).collect::<PyResult<Vec<_>>>()?;
    let weighting = shuffled::Weighting { trends: &trends, offsets: offsets.as_slice()?, contrast: &contrast };
    let fits = observations.run(py, |runner, observations| shuffled::fit(runner, observations, &orders, &weighting))?;
    named!(py, fits => variance, estimate, unscaled_variance)
}
