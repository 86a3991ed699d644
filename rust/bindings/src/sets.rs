use foldwise_core::sets::{Sets, effects, gsea, overlap, rotation, walk};
use numpy::IntoPyArray;
use pyo3::prelude::*;

use crate::arrays::{AnyMatrix, NewTable, NewVector, Table, Vector};
use crate::fields::{Named, named};
use crate::runtime::{raise, run};

crate::exports!(translated, sums, weighted_effects, rotate, walks, preranked, hypergeometric, group);

#[derive(FromPyObject)]
struct Membership<'py> {
    starts: Vector<'py, usize>,
    genes: Vector<'py, u32>,
    universe: usize,
}

impl Membership<'_> {
    fn view(&self) -> PyResult<Sets<'_>> {
        Sets::new(self.starts.as_slice()?, self.genes.as_slice()?, self.universe).map_err(raise)
    }
}

#[pyfunction]
fn translated<'py>(py: Python<'py>, sets: Membership, images: Membership) -> PyResult<Named<'py>> {
    let (sets, images) = (sets.view()?, images.view()?);
    named!(py, run(py, |_| sets.translated(&images))? => starts, genes)
}

#[pyfunction]
fn sums<'py>(py: Python<'py>, sets: Membership, values: Table) -> PyResult<NewTable<'py>> {
    let (sets, values) = (sets.view()?, values.as_array());
    Ok(run(py, |runner| sets.sums(runner, values))?.into_pyarray(py))
}

#[pyfunction]
fn weighted_effects<'py>(
    py: Python<'py>,
    values: AnyMatrix,
    weights: AnyMatrix,
    design: Table,
    whitening: Option<Table>,
) -> PyResult<NewTable<'py>> {
    let (values, weights, design) = (values.view()?, weights.view()?, design.as_array());
    let whitening = whitening.as_ref().map(|matrix| matrix.as_array());
    Ok(run(py, |runner| effects::weighted(runner, values, weights, design, whitening))?.into_pyarray(py))
}

#[pyfunction]
fn rotate<'py>(
    py: Python<'py>,
    sets: Membership,
    effects: Table,
    prior: Vector,
    prior_df: Vector,
    directions: Table,
) -> PyResult<Named<'py>> {
    let (sets, directions) = (sets.view()?, directions.as_array());
    let genes =
        rotation::Genes { effects: effects.as_array(), prior: prior.as_slice()?, prior_df: prior_df.as_slice()? };
    named!(py, run(py, |runner| rotation::rotate(runner, sets, &genes, directions))? => scores, beyond, beyond_mixed)
}

#[pyfunction]
fn walks<'py>(py: Python<'py>, sets: Membership, weights: Vector) -> PyResult<Named<'py>> {
    let (sets, weights) = (sets.view()?, weights.as_slice()?);
    named!(py, run(py, |_| walk::walk(sets, weights))? => top, bottom, before_top, after_bottom)
}

#[pyfunction]
fn preranked<'py>(py: Python<'py>, sets: Membership, weights: Vector, draws: usize, seed: u64) -> PyResult<Named<'py>> {
    let (sets, weights) = (sets.view()?, weights.as_slice()?);
    named!(py, run(py, |runner| gsea::preranked(runner, sets, weights, draws, seed))? => score, normalized, pvalue)
}

#[pyfunction]
fn hypergeometric<'py>(
    py: Python<'py>,
    hits: Vector<usize>,
    sizes: Vector<usize>,
    listed: usize,
    universe: usize,
) -> PyResult<NewVector<'py>> {
    Ok(overlap::hypergeometric(hits.as_slice()?, sizes.as_slice()?, listed, universe).map_err(raise)?.into_pyarray(py))
}

#[pyfunction]
fn group<'py>(py: Python<'py>, sets: Membership, order: Vector<usize>) -> PyResult<NewVector<'py, usize>> {
    let (sets, order) = (sets.view()?, order.as_slice()?);
    Ok(run(py, |_| overlap::group(sets, order))?.into_pyarray(py))
}
