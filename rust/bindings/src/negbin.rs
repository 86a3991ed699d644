use foldwise_core::design::Design;
use foldwise_core::negbin::{self, Data, Prior, Report};
use foldwise_core::{Matrix, Runner};
use pyo3::prelude::*;

use crate::arrays::{AnyMatrix, NewTable, Table};
use crate::fields::{Field, Named, named};
use crate::runtime::{self, run, run_table};

crate::exports!(fit, log_likelihood, dispersions, information, leverages);

/// A `foldwise._kernels.negbin.CountData`. The other structs here are also that module's.
#[derive(FromPyObject)]
pub struct CountData<'py> {
    counts: AnyMatrix<'py>,
    offsets: AnyMatrix<'py>,
    weights: Option<AnyMatrix<'py>>,
    design: Table<'py>,
}

impl CountData<'_> {
    /// The matrix, or one with no columns for these genes.
    fn or_absent<'a>(&self, matrix: &'a Option<AnyMatrix>) -> PyResult<Matrix<'a>> {
        matrix.as_ref().map_or(Ok(Matrix::absent(self.counts.view()?.rows())), AnyMatrix::view)
    }

    /// Runs `work` on the data, with the interpreter released.
    pub fn run<T: Send>(&self, work: impl FnOnce(&Runner, Data) -> foldwise_core::Result<T> + Send) -> PyResult<T> {
        let (counts, offsets, weights) = (self.counts.view()?, self.offsets.view()?, self.or_absent(&self.weights)?);
        let matrix = self.design.as_array();
        run(self.design.py(), |runner| work(runner, Data { counts, offsets, weights, design: &Design::new(matrix)? }))
    }
}

#[derive(FromPyObject)]
struct Solver {
    ridge: Vec<f64>,
    cauchy: Option<(usize, f64)>,
    tolerance: f64,
    prior_count: f64,
    irls: Option<Irls>,
}

#[derive(FromPyObject)]
struct Irls {
    min_mu: f64,
    tolerance: f64,
    newton_first: bool,
}

#[derive(FromPyObject)]
struct Search {
    bounds: [f64; 2],
    tolerance: f64,
    prior_variance: f64,
    min_mu: f64,
    cox_reid: bool,
}

#[pyfunction]
fn fit<'py>(
    py: Python<'py>,
    data: CountData,
    dispersions: AnyMatrix,
    start: Option<AnyMatrix>,
    solver: Solver,
    report: &str,
) -> PyResult<Named<'py>> {
    let reports = [
        ("coefficients", Report::Coefficients),
        ("likelihood", Report::Likelihood),
        ("information", Report::Information),
    ];
    let (dispersions, start, report) =
        (dispersions.view()?, data.or_absent(&start)?, runtime::named(report, &reports)?);
    let Solver { ridge, cauchy, tolerance, prior_count, irls } = solver;
    let irls = irls.map(|Irls { min_mu, tolerance, newton_first }| negbin::Irls { min_mu, tolerance, newton_first });
    let solver = negbin::Solver { prior: Prior { ridge: &ridge, cauchy }, tolerance, prior_count, irls };
    let fit = data.run(|runner, data| negbin::fit(runner, data, dispersions, start, solver, report))?;
    named!(py, fit => converged, coefficients, log_likelihood, information)
}

#[pyfunction]
fn log_likelihood<'py>(
    py: Python<'py>,
    data: CountData,
    dispersions: AnyMatrix,
    coefficients: AnyMatrix,
) -> PyResult<Named<'py>> {
    let (dispersions, coefficients) = (dispersions.view()?, coefficients.view()?);
    data.run(|runner, data| negbin::log_likelihood(runner, data, dispersions, coefficients))?.into_field(py)
}

#[pyfunction]
fn dispersions<'py>(
    py: Python<'py>,
    data: CountData,
    coefficients: Option<AnyMatrix>,
    start: AnyMatrix,
    prior_mean: AnyMatrix,
    search: Search,
) -> PyResult<Named<'py>> {
    let (coefficients, guides) = (data.or_absent(&coefficients)?, [start.view()?, prior_mean.view()?]);
    let Search { bounds, tolerance, prior_variance, min_mu, cox_reid } = search;
    let search = negbin::Search { bounds, tolerance, prior_variance, min_mu, cox_reid };
    data.run(|runner, data| negbin::dispersions(runner, data, coefficients, guides, search))?.into_field(py)
}

#[pyfunction]
fn information<'py>(
    py: Python<'py>,
    design: Table,
    means: AnyMatrix,
    dispersions: AnyMatrix,
) -> PyResult<NewTable<'py>> {
    let (matrix, means, dispersions) = (design.as_array(), means.view()?, dispersions.view()?);
    run_table(py, |runner| negbin::information(runner, &Design::new(matrix)?, means, dispersions))
}

#[pyfunction]
fn leverages<'py>(
    py: Python<'py>,
    design: Table,
    means: AnyMatrix,
    dispersions: AnyMatrix,
    ridge: f64,
) -> PyResult<NewTable<'py>> {
    let (matrix, means, dispersions) = (design.as_array(), means.view()?, dispersions.view()?);
    run_table(py, |runner| negbin::leverages(runner, &Design::new(matrix)?, means, dispersions, ridge))
}
