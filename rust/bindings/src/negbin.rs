use foldwise_core::design::Design;
use foldwise_core::ndarray::Array2;
use foldwise_core::negbin::{self, Algorithm, Data, Prior, Search};
use foldwise_core::{Matrix, Runner};
use pyo3::prelude::*;

use crate::arrays::{AnyMatrix, NewTable, Table};
use crate::runtime::run_table;

crate::exports!(fit, log_likelihood, dispersions, at_means);

/// A `foldwise.negbin.CountData`.
#[derive(FromPyObject)]
pub struct CountData<'py> {
    counts: AnyMatrix<'py>,
    offsets: AnyMatrix<'py>,
    weights: Option<AnyMatrix<'py>>,
    design: Table<'py>,
}

impl CountData<'_> {
    /// The matrix, or one with no columns for these genes.
    pub fn or_absent<'a>(&self, matrix: &'a Option<AnyMatrix>) -> PyResult<Matrix<'a>> {
        matrix.as_ref().map_or(Ok(Matrix::absent(self.counts.view()?.rows())), AnyMatrix::view)
    }

    /// Runs `work` on the data, with the interpreter released.
    pub fn run<'py>(
        &self,
        py: Python<'py>,
        work: impl FnOnce(&Runner, Data) -> foldwise_core::Result<Array2<f64>> + Send,
    ) -> PyResult<NewTable<'py>> {
        let (counts, offsets, weights) = (self.counts.view()?, self.offsets.view()?, self.or_absent(&self.weights)?);
        let matrix = self.design.as_array();
        run_table(py, |runner| work(runner, Data { counts, offsets, weights, design: &Design::new(matrix)? }))
    }
}

/// A `foldwise.negbin.Solver`.
#[derive(FromPyObject)]
struct Solver {
    ridge: Vec<f64>,
    cauchy: Option<(usize, f64)>,
    floor: Option<f64>,
    tolerance: f64,
    observed: bool,
}

#[pyfunction]
fn fit<'py>(
    py: Python<'py>,
    data: CountData,
    dispersions: AnyMatrix,
    start: Option<AnyMatrix>,
    solver: Solver,
    summarised: bool,
) -> PyResult<NewTable<'py>> {
    let Solver { ridge, cauchy, floor, tolerance, observed } = solver;
    let algorithm = floor.map_or(Algorithm::Newton { observed }, |floor| Algorithm::Scoring { tolerance, floor });
    let (dispersions, start, prior) = (dispersions.view()?, data.or_absent(&start)?, Prior { ridge: &ridge, cauchy });
    let fit = if summarised { negbin::fit } else { negbin::coefficients };
    data.run(py, |runner, data| fit(runner, data, dispersions, start, prior, algorithm))
}

#[pyfunction]
fn log_likelihood<'py>(
    py: Python<'py>,
    data: CountData,
    dispersions: AnyMatrix,
    coefficients: AnyMatrix,
) -> PyResult<NewTable<'py>> {
    let (dispersions, coefficients) = (dispersions.view()?, coefficients.view()?);
    data.run(py, |runner, data| negbin::fit(runner, data, dispersions, coefficients, Prior::default(), Algorithm::Stay))
}

/// A `foldwise.negbin.Search`.
#[derive(FromPyObject)]
pub struct SearchOptions {
    bounds: [f64; 2],
    tolerance: f64,
    prior_variance: f64,
    least_mean: f64,
    cox_reid: bool,
}

impl From<SearchOptions> for Search {
    fn from(SearchOptions { bounds, tolerance, prior_variance, least_mean, cox_reid }: SearchOptions) -> Self {
        Self { bounds, tolerance, prior_variance, least_mean, cox_reid }
    }
}

#[pyfunction]
fn dispersions<'py>(
    py: Python<'py>,
    data: CountData,
    coefficients: AnyMatrix,
    guides: AnyMatrix,
    search: SearchOptions,
) -> PyResult<NewTable<'py>> {
    let (coefficients, guides) = (coefficients.view()?, guides.view()?);
    data.run(py, |runner, data| negbin::dispersions(runner, data, coefficients, guides, search.into()))
}

#[pyfunction]
fn at_means<'py>(
    py: Python<'py>,
    design: Table,
    means: AnyMatrix,
    dispersions: AnyMatrix,
    ridge: Option<f64>,
) -> PyResult<NewTable<'py>> {
    let (matrix, means, dispersions) = (design.as_array(), means.view()?, dispersions.view()?);
    run_table(py, |runner| negbin::at_means(runner, &Design::new(matrix)?, means, dispersions, ridge))
}
