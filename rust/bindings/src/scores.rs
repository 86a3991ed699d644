use foldwise_core::ranks::{Layout, Null, Options, Scale};
use foldwise_core::{ordinal, shuffled};
use pyo3::prelude::*;

use crate::arrays::{AnyMatrix, NewTable, Table, Vector};
use crate::fields::{Named, named};
use crate::ranks::{direction, scale};
use crate::runtime::{run, run_table};

crate::exports!(group_scores, pair_scores, pvalues, ordinal_residuals);

#[pyfunction]
fn group_scores<'py>(
    py: Python<'py>,
    values: AnyMatrix,
    sizes: Option<Vector>,
    groups: Vec<usize>,
    block_sizes: Vec<usize>,
) -> PyResult<Named<'py>> {
    let (values, scale) = (values.view()?, scale(&sizes, Scale::Cpm)?);
    let scored = run(py, |runner| shuffled::group_scores(runner, values, scale, &Layout::new(&groups, &block_sizes)?))?;
    named!(py, scored => scores, variance, tied)
}

#[pyfunction]
fn pair_scores<'py>(py: Python<'py>, values: AnyMatrix, sizes: Option<Vector>) -> PyResult<Named<'py>> {
    let (values, scale) = (values.view()?, scale(&sizes, Scale::LogCpm)?);
    named!(py, run(py, |runner| shuffled::pair_scores(runner, values, scale))? => scores, variance, tied)
}

#[derive(FromPyObject)]
struct Scored<'py> {
    scores: Table<'py>,
    variance: Vector<'py>,
    tied: Vector<'py>,
}

/// `sizes` are those of the two groups, or the number of pairs, or empty for the plain normal approximation.
#[pyfunction]
fn pvalues<'py>(
    py: Python<'py>,
    scored: Scored,
    weights: Table,
    sizes: Vec<usize>,
    alternative: &str,
) -> PyResult<NewTable<'py>> {
    let (Scored { scores, variance, tied }, weights) = (&scored, weights.as_array());
    let scored = shuffled::Scored { scores: scores.as_array(), variance: variance.as_array(), tied: tied.as_array() };
    let options = Options { alternative: direction(alternative)?, ..Options::default() };
    run_table(py, |runner| {
        let null = match sizes[..] {
            [first, second] => Null::rank_sum(first, second, options),
            [pairs] => Null::signed_rank(pairs, options),
            _ => Null::signed_rank(0, Options { exact: Some(false), continuity: false, ..options }),
        };
        shuffled::pvalues(runner, scored, weights, &null?)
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
