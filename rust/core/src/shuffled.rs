//! Rank tests under many labellings: each gene is ranked once, and a labelling is then a weighted sum of its scores.
//!
//! A table of scores has a column for each sample or pair, then the variance of the sum and whether there are ties.

use ndarray::{Array2, ArrayView2, Axis, s};

use crate::genewise::map_rows;
use crate::normalize::weighted_sums;
use crate::order::Sorter;
use crate::ranks::{Layout, Null, Scale, Scores, signed_ranks};
use crate::{Error, Matrix, Result, Runner, require};

/// The scores of the rank-sum and van Elteren tests. A labelling gives the first group weight one, and the rest zero.
pub fn group_scores(runner: &Runner, values: Matrix, scale: Scale, layout: &Layout) -> Result<Array2<f64>> {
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
}

/// The scores of the signed-rank test, for columns that list all the firsts of the pairs and then all the seconds. A
/// labelling gives weight minus one to the pairs that it swaps, and one to the others.
pub fn pair_scores(runner: &Runner, values: Matrix, scale: Scale) -> Result<Array2<f64>> {
    let pairs = values.columns() / 2;
    scale.check(values.columns())?;
    map_rows(runner, &[values], pairs + 2, Sorter::default, |sorter, _, values, results| {
        scale.apply(values);
        let (firsts, seconds) = values.split_at_mut(pairs);
        let ranks = signed_ranks(firsts, seconds, sorter);
        results[..pairs].copy_from_slice(firsts);
        results[pairs..].copy_from_slice(&[ranks.variance, f64::from(ranks.tied)]);
    })
}

/// Genes x labellings: the p-value for each row of `weights`.
pub fn pvalues(runner: &Runner, scores: ArrayView2<f64>, weights: ArrayView2<f64>, null: &Null) -> Result<Array2<f64>> {
    let units = weights.ncols();
    require(scores.ncols() == units + 2, Error::Shape("each score needs a weight"))?;
    let (variances, tied) = (scores.column(units).to_vec(), scores.column(units + 1).to_vec());
    let mut table = weighted_sums(runner, scores.slice(s![.., ..units]).into(), weights)?;
    runner.for_each(
        table.axis_iter_mut(Axis(1)),
        || (),
        |(), sums| {
            for ((sum, &variance), &tied) in sums.into_iter().zip(&variances).zip(&tied) {
                *sum = null.pvalue(*sum, variance, tied != 0.0);
            }
        },
    )?;
    Ok(table)
}
