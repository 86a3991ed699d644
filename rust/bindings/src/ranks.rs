use foldwise_core::ranks::{self, Alternative, Layout, Null, Options, Scale, sparse};
use numpy::IntoPyArray;
use pyo3::prelude::*;

use crate::arrays::{AnyMatrix, NewTable, NewVector, Vector};
use crate::runtime::{named, run, run_table};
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

#[pyfunction]
fn rank_sum<'py>(
    py: Python<'py>,
    groups: (AnyMatrix, AnyMatrix),
    sizes: Option<Vector>,
    alternative: &str,
    exact: Option<bool>,
    continuity: bool,
) -> PyResult<NewTable<'py>> {
    let (groups, scale) = ([groups.0.view()?, groups.1.view()?], scale(&sizes, Scale::Cpm)?);
    let options = Options { alternative: direction(alternative)?, exact, continuity };
    run_table(py, |runner| ranks::rank_sum(runner, groups, scale, options))
}

#[pyfunction]
fn signed_rank<'py>(
    py: Python<'py>,
    sides: (AnyMatrix, AnyMatrix),
    sizes: Option<Vector>,
    alternative: &str,
    exact: Option<bool>,
    continuity: bool,
) -> PyResult<NewTable<'py>> {
    let (sides, scale) = ([sides.0.view()?, sides.1.view()?], scale(&sizes, Scale::LogCpm)?);
    let options = Options { alternative: direction(alternative)?, exact, continuity };
    run_table(py, |runner| ranks::signed_rank(runner, sides, scale, options))
}

#[pyfunction]
fn van_elteren<'py>(
    py: Python<'py>,
    values: AnyMatrix,
    sizes: Option<Vector>,
    groups: Vec<usize>,
    block_sizes: Vec<usize>,
    alternative: &str,
) -> PyResult<NewTable<'py>> {
    let (values, scale, alternative) = (values.view()?, scale(&sizes, Scale::Cpm)?, direction(alternative)?);
    run_table(py, |runner| ranks::van_elteren(runner, values, scale, &Layout::new(&groups, &block_sizes)?, alternative))
}

#[pyfunction]
fn compare_groups<'py>(
    py: Python<'py>,
    parts: Vec<AnyMatrix>,
    sizes: Option<Vector>,
    groups: Vec<usize>,
    block_sizes: Vec<usize>,
) -> PyResult<NewTable<'py>> {
    let parts = parts.iter().map(AnyMatrix::view).collect::<PyResult<Vec<_>>>()?;
    let scale = scale(&sizes, Scale::Cpm)?;
    run_table(py, |runner| ranks::compare_groups(runner, &parts, scale, &Layout::new(&groups, &block_sizes)?))
}

#[pyfunction]
fn u_statistics<'py>(py: Python<'py>, groups: (AnyMatrix, AnyMatrix)) -> PyResult<NewTable<'py>> {
    let groups = [groups.0.view()?, groups.1.view()?];
    run_table(py, |runner| ranks::u_statistics(runner, groups))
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
) -> PyResult<NewTable<'py>> {
    let options = Options { alternative: direction(alternative)?, exact, continuity };
    let results = run_on_genes(matrix, &mut |runner, source| match first {
        Some(first) => sparse::rank_sum(runner, source, first, options),
        None => sparse::signed_rank(runner, source, options),
    })?;
    Ok(results.into_pyarray(matrix.py()))
}

#[pyfunction]
fn sparse_kruskal<'py>(matrix: &Bound<'py, PyAny>, sizes: Vec<usize>) -> PyResult<NewTable<'py>> {
    Ok(run_on_genes(matrix, &mut |runner, source| sparse::kruskal(runner, source, &sizes))?.into_pyarray(matrix.py()))
}
