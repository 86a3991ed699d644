use foldwise_core::ranks::{self, Alternative, Layout, Options, Scale};
use pyo3::prelude::*;

use crate::arrays::{AnyMatrix, NewTable, Vector};
use crate::runtime::{named, run_table};

crate::exports!(rank_sum, signed_rank, van_elteren, compare_groups);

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
