use foldwise_core::ranks::{self, Alternative, Layout, Null, Options, RankTest, Scale, sparse};
use numpy::IntoPyArray;
use pyo3::prelude::*;

use crate::arrays::{AnyMatrix, NewVector, Vector};
use crate::fields::{self, Named};
use crate::runtime::{named, run};
use crate::sparse::run_on_genes;

crate::exports!(
    rank_sum,
    signed_rank,
    van_elteren,
    compare_groups,
    u_statistics,
    u_distribution,
    sparse_pair,
    sparse_kruskal
);

pub fn direction(name: &str) -> PyResult<Alternative> {
    named(name, &[("two-sided", Alternative::TwoSided), ("greater", Alternative::Greater), ("less", Alternative::Less)])
}

/// Counts per million where there are library sizes, else the values as given.
pub fn scale<'a>(sizes: &'a Option<Vector>, with_sizes: fn(&'a [f64]) -> Scale<'a>) -> PyResult<Scale<'a>> {
    sizes.as_ref().map_or(Ok(Scale::Given), |sizes| Ok(with_sizes(sizes.as_slice()?)))
}

fn rank_test(py: Python, test: RankTest) -> PyResult<Named> {
    fields::named!(py, test => statistic, pvalue, z)
}

#[pyfunction]
fn rank_sum<'py>(
    py: Python<'py>,
    groups: (AnyMatrix, AnyMatrix),
    sizes: Option<Vector>,
    alternative: &str,
    exact: Option<bool>,
    continuity: bool,
) -> PyResult<Named<'py>> {
    let (groups, scale) = ([groups.0.view()?, groups.1.view()?], scale(&sizes, Scale::Cpm)?);
    let options = Options { alternative: direction(alternative)?, exact, continuity };
    rank_test(py, run(py, |runner| ranks::rank_sum(runner, groups, scale, options))?)
}

#[pyfunction]
fn signed_rank<'py>(
    py: Python<'py>,
    sides: (AnyMatrix, AnyMatrix),
    sizes: Option<Vector>,
    alternative: &str,
    exact: Option<bool>,
    continuity: bool,
) -> PyResult<Named<'py>> {
    let (sides, scale) = ([sides.0.view()?, sides.1.view()?], scale(&sizes, Scale::LogCpm)?);
    let options = Options { alternative: direction(alternative)?, exact, continuity };
    rank_test(py, run(py, |runner| ranks::signed_rank(runner, sides, scale, options))?)
}

#[pyfunction]
fn van_elteren<'py>(
    py: Python<'py>,
    values: AnyMatrix,
    sizes: Option<Vector>,
    groups: Vec<usize>,
    block_sizes: Vec<usize>,
    alternative: &str,
) -> PyResult<Named<'py>> {
    let (values, scale, alternative) = (values.view()?, scale(&sizes, Scale::Cpm)?, direction(alternative)?);
    rank_test(
        py,
        run(py, |runner| ranks::van_elteren(runner, values, scale, &Layout::new(&groups, &block_sizes)?, alternative))?,
    )
}

#[pyfunction]
fn compare_groups<'py>(
    py: Python<'py>,
    parts: Vec<AnyMatrix>,
    sizes: Option<Vector>,
    groups: Vec<usize>,
    block_sizes: Vec<usize>,
) -> PyResult<Named<'py>> {
    let parts = parts.iter().map(AnyMatrix::view).collect::<PyResult<Vec<_>>>()?;
    let scale = scale(&sizes, Scale::Cpm)?;
    let test = run(py, |runner| ranks::compare_groups(runner, &parts, scale, &Layout::new(&groups, &block_sizes)?))?;
    fields::named!(py, test => statistic, df)
}

#[pyfunction]
fn u_statistics<'py>(py: Python<'py>, groups: (AnyMatrix, AnyMatrix)) -> PyResult<Named<'py>> {
    let groups = [groups.0.view()?, groups.1.view()?];
    let found = run(py, |runner| ranks::u_statistics(runner, groups))?;
    fields::named!(py, found => u, variance, tied, first_size, second_size)
}

#[pyfunction]
fn u_distribution(py: Python, first: usize, second: usize) -> PyResult<NewVector> {
    let null = run(py, |_| Null::rank_sum(first, second, Options { exact: Some(true), ..Options::default() }))?;
    Ok(null.cumulative().to_vec().into_pyarray(py))
}

/// The rank-sum test of the `first` cells against the others; or, without `first`, the signed-rank test of the halves.
#[pyfunction]
fn sparse_pair<'py>(
    matrix: &Bound<'py, PyAny>,
    first: Option<usize>,
    alternative: &str,
    exact: Option<bool>,
    continuity: bool,
) -> PyResult<Named<'py>> {
    let options = Options { alternative: direction(alternative)?, exact, continuity };
    let results = run_on_genes(matrix, &mut |runner, source| match first {
        Some(first) => sparse::rank_sum(runner, source, first, options),
        None => sparse::signed_rank(runner, source, options),
    })?;
    rank_test(matrix.py(), results)
}

#[pyfunction]
fn sparse_kruskal<'py>(matrix: &Bound<'py, PyAny>, sizes: Vec<usize>) -> PyResult<Named<'py>> {
    let test = run_on_genes(matrix, &mut |runner, source| sparse::kruskal(runner, source, &sizes))?;
    fields::named!(matrix.py(), test => statistic, df)
}
