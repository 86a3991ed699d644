use foldwise_core::normalize::{self, Transform};
use numpy::IntoPyArray;
use pyo3::prelude::*;
use pyo3::types::PyNone;

use crate::arrays::{AnyMatrix, NewTable, NewVector, Table, Vector};
use crate::fields::{Named, named};
use crate::runtime::{run, run_table};

crate::exports!(sample_summaries, sample_quantiles, quantile_normalised, gene_support, weighted_sums, transformed, tmm);

/// Priors and offsets for logarithms, library sizes for counts per million, or `None`.
#[derive(FromPyObject)]
pub enum AnyTransform<'py> {
    Log2 { priors: Vector<'py>, offsets: Vector<'py> },
    Cpm(Vector<'py>),
    Identity(#[expect(dead_code, reason = "only its type is read")] Bound<'py, PyNone>),
}

impl AnyTransform<'_> {
    pub fn view(&self) -> PyResult<Transform<'_>> {
        Ok(match self {
            Self::Log2 { priors, offsets } => {
                Transform::Log2 { priors: priors.as_slice()?, offsets: offsets.as_slice()? }
            }
            Self::Cpm(sizes) => Transform::Cpm { sizes: sizes.as_slice()? },
            Self::Identity(_) => Transform::Identity,
        })
    }
}

#[pyfunction]
fn sample_summaries<'py>(py: Python<'py>, values: AnyMatrix) -> PyResult<Named<'py>> {
    let values = values.view()?;
    named!(py, run(py, |runner| normalize::sample_summaries(runner, values))? => total, min, max, fractional)
}

#[pyfunction]
fn sample_quantiles<'py>(py: Python<'py>, values: AnyMatrix, probability: f64) -> PyResult<Named<'py>> {
    let values = values.view()?;
    named!(py, run(py, |runner| normalize::sample_quantiles(runner, values, probability))? => total, quantile)
}

#[pyfunction]
fn quantile_normalised<'py>(py: Python<'py>, values: AnyMatrix) -> PyResult<NewTable<'py>> {
    let values = values.view()?;
    run_table(py, |runner| normalize::quantile_normalised(runner, values))
}

#[pyfunction]
fn gene_support<'py>(py: Python<'py>, counts: AnyMatrix, sizes: Vector, cutoff: f64) -> PyResult<Named<'py>> {
    let (counts, sizes) = (counts.view()?, sizes.as_slice()?);
    named!(py, run(py, |runner| normalize::gene_support(runner, counts, sizes, cutoff))? => total, reaching, exceeding)
}

#[pyfunction]
fn weighted_sums<'py>(py: Python<'py>, values: AnyMatrix, weights: Table) -> PyResult<NewTable<'py>> {
    let (values, weights) = (values.view()?, weights.as_array());
    run_table(py, |runner| normalize::weighted_sums(runner, values, weights))
}

#[pyfunction]
fn transformed<'py>(py: Python<'py>, counts: AnyMatrix, transform: AnyTransform) -> PyResult<NewTable<'py>> {
    let (counts, transform) = (counts.view()?, transform.view()?);
    run_table(py, |runner| normalize::transformed(runner, counts, transform))
}

#[pyfunction]
fn tmm<'py>(
    py: Python<'py>,
    counts: AnyMatrix,
    totals: Vector,
    reference: usize,
    singletons: bool,
) -> PyResult<NewVector<'py>> {
    let (counts, totals) = (counts.view()?, totals.as_slice()?);
    let factors = if singletons { normalize::tmm_with_singletons } else { normalize::tmm };
    Ok(run(py, |runner| factors(runner, counts, totals, reference))?.into_pyarray(py))
}
