use foldwise_core::ranks::{Layout, Null, Options, Scale};
use foldwise_core::{ordinal, shuffled};
use pyo3::prelude::*;

use crate::arrays::{AnyMatrix, NewTable, Table, Vector};
use crate::ranks::{direction, scale};
use crate::runtime::run_table;

crate::exports!(group_scores, pair_scores, pvalues, ordinal_residuals);

#[pyfunction]
fn group_scores<'py>(
    py: Python<'py>,
    values: AnyMatrix,
    sizes: Option<Vector>,
    groups: Vec<usize>,
    block_sizes: Vec<usize>,
) -> PyResult<NewTable<'py>> {
    let (values, scale) = (values.view()?, scale(&sizes, Scale::Cpm)?);
    run_table(py, |runner| shuffled::group_scores(runner, values, scale, &Layout::new(&groups, &block_sizes)?))
}

#[pyfunction]
fn pair_scores<'py>(py: Python<'py>, values: AnyMatrix, sizes: Option<Vector>) -> PyResult<NewTable<'py>> {
    let (values, scale) = (values.view()?, scale(&sizes, Scale::LogCpm)?);
    run_table(py, |runner| shuffled::pair_scores(runner, values, scale))
}

/// `sizes` are those of the two groups, or the number of pairs, or empty for the plain normal approximation.
#[pyfunction]
fn pvalues<'py>(
    py: Python<'py>,
    scores: Table,
    weights: Table,
    sizes: Vec<usize>,
    alternative: &str,
) -> PyResult<NewTable<'py>> {
    let (scores, weights) = (scores.as_array(), weights.as_array());
    let options = Options { alternative: direction(alternative)?, ..Options::default() };
    run_table(py, |runner| {
        let null = match sizes[..] {
            [first, second] => Null::rank_sum(first, second, options),
            [pairs] => Null::signed_rank(pairs, options),
            _ => Null::signed_rank(0, Options { exact: Some(false), continuity: false, ..options }),
        };
        shuffled::pvalues(runner, scores, weights, &null?)
    })
}

#[pyfunction]
fn ordinal_residuals<'py>(
    py: Python<'py>,
    values: AnyMatrix,
    sizes: Option<Vector>,
    covariates: Table,
) -> PyResult<NewTable<'py>> {
    let (values, scale, covariates) = (values.view()?, scale(&sizes, Scale::Cpm)?, covariates.as_array());
    run_table(py, |runner| ordinal::residuals(runner, values, scale, covariates))
}
