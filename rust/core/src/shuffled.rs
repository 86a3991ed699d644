//! Rank tests under many labellings: each gene is ranked once, and a labelling is then a weighted sum of its scores.

use ndarray::{Array2, ArrayView1, ArrayView2, Axis};

use crate::fields::{Block, Column, Fields};
use crate::genewise::map_rows;
use crate::normalize::weighted_sums;
use crate::order::Sorter;
use crate::ranks::{Conditional, Layout, Null, Options, Scale, Scores, signed_ranks};
use crate::{Error, Matrix, Result, Runner, require};

pub struct Scored<B = Block, C = Column> {
    /// A column for each sample or pair.
    pub scores: B,
    /// Of the weighted sum.
    pub variance: C,
    /// One if there are ties, and otherwise zero.
    pub tied: C,
}

impl From<Array2<f64>> for Scored {
    fn from(table: Array2<f64>) -> Self {
        let (units, mut fields) = (table.ncols() - 2, Fields::from(table));
        Self { scores: fields.block(units), variance: fields.column(), tied: fields.column() }
    }
}

/// The scores of the rank-sum and van Elteren tests. A labelling gives the first group weight one, and the rest zero.
pub fn group_scores(runner: &Runner, values: Matrix, scale: Scale, layout: &Layout) -> Result<Scored> {
    let samples = values.columns();
    scale.check(samples)?;
    layout.check(samples)?;
    map_rows(
        runner,
        &[values],
        samples + 2,
        || Scores::new(layout),
        |scores, _, values, results| {
            scale.apply(values);
            scores.fill(values);
            results[..samples].copy_from_slice(values);
            results[samples..].copy_from_slice(&[scores.first_variance(), f64::from(scores.tied)]);
        },
    )
    .map(Scored::from)
}

/// The scores of the signed-rank test, for columns that list all the firsts of the pairs and then all the seconds. A
/// labelling gives weight minus one to the pairs that it swaps, and one to the others.
pub fn pair_scores(runner: &Runner, values: Matrix, scale: Scale) -> Result<Scored> {
    let pairs = values.columns() / 2;
    scale.check(values.columns())?;
    let null = Null::signed_rank(pairs, Options::default())?;
    map_rows(runner, &[values], pairs + 2, Sorter::default, |sorter, _, values, results| {
        scale.apply(values);
        let (firsts, seconds) = values.split_at_mut(pairs);
        let ranks = signed_ranks(firsts, seconds, pairs, &null, sorter);
        results[..pairs].copy_from_slice(firsts);
        results[pairs..].copy_from_slice(&[ranks.variance, f64::from(ranks.tied)]);
    })
    .map(Scored::from)
}

/// Genes x labellings: the p-value for each row of `weights`.
pub fn pvalues(
    runner: &Runner,
    Scored { scores, variance, tied }: Scored<ArrayView2<f64>, ArrayView1<f64>>,
    weights: ArrayView2<f64>,
    null: &Null,
) -> Result<Array2<f64>> {
    require([variance.len(), tied.len()] == [scores.nrows(); 2], Error::Shape("each gene needs a variance"))?;
    let is_conditional = |gene: usize| tied[gene] != 0.0 && variance[gene] > 0.0 && null.is_exact_with_ties();
    let mut table = weighted_sums(runner, scores.into(), weights)?;
    runner.for_each(
        table.axis_iter_mut(Axis(1)),
        || (),
        |(), sums| {
            for (gene, sum) in sums.into_iter().enumerate().filter(|&(gene, _)| !is_conditional(gene)) {
                *sum = null.pvalue(*sum, variance[gene], tied[gene] != 0.0);
            }
        },
    )?;
    let rest: Vec<_> = table.outer_iter_mut().enumerate().filter(|&(gene, _)| is_conditional(gene)).collect();
    runner.for_each(
        rest.into_iter(),
        || Conditional::new(null),
        |null, (gene, mut sums)| {
            null.condition_on(&scores.row(gene).to_vec());
            sums.mapv_inplace(|sum| null.exact_pvalue(sum));
        },
    )?;
    Ok(table)
}
