use foldwise_core::Runner;
use foldwise_core::mixed::{self, Information, Model, Prior, Term};
use pyo3::prelude::*;

use crate::arrays::{AnyMatrix, Table, Vector};
use crate::fields::{Named, named};
use crate::linear::AnyObservations;

crate::exports!(fit, contrasts);

#[derive(FromPyObject)]
struct AnyTerm<'py> {
    levels: Vector<'py, usize>,
    effects: Table<'py>,
}

#[derive(FromPyObject)]
struct AnyModel<'py> {
    observations: AnyObservations<'py>,
    terms: Vec<AnyTerm<'py>>,
    coefficients: AnyMatrix<'py>,
    pinned: AnyMatrix<'py>,
    df: AnyMatrix<'py>,
}

impl AnyModel<'_> {
    fn run<T: Send>(
        &self,
        py: Python,
        work: impl FnOnce(&Runner, &Model) -> foldwise_core::Result<T> + Send,
    ) -> PyResult<T> {
        let (coefficients, pinned, df) = (self.coefficients.view()?, self.pinned.view()?, self.df.view()?);
        let terms = self
            .terms
            .iter()
            .map(|term| Ok(Term { levels: term.levels.as_slice()?, effects: term.effects.as_array() }));
        let terms = &terms.collect::<PyResult<Vec<_>>>()?;
        self.observations
            .run(py, |runner, observations| work(runner, &Model { observations, terms, coefficients, pinned, df }))
    }
}

#[pyfunction]
fn fit<'py>(py: Python<'py>, model: AnyModel, means: Vec<f64>, precision: f64) -> PyResult<Named<'py>> {
    let found = model.run(py, |runner, model| mixed::fit(runner, model, &Prior { means: &means, precision }))?;
    named!(py, found => converged, variance, coefficients, parameters)
}

#[pyfunction]
fn contrasts<'py>(
    py: Python<'py>,
    model: AnyModel,
    parameters: AnyMatrix,
    weights: Table,
    expected: bool,
) -> PyResult<Named<'py>> {
    let (parameters, weights) = (parameters.view()?, weights.as_array());
    let information = if expected { Information::Expected } else { Information::Observed };
    let found = model.run(py, |runner, model| mixed::contrasts(runner, model, parameters, weights, information))?;
    named!(py, found => variance, covariance, scores, sensitivities)
}
