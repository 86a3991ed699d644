//! Quantile normalisation (Bolstad et al., 2003).

use ndarray::Array2;

use crate::genewise::map_rows;
use crate::order::Sorter;
use crate::{Matrix, Result, Runner};

/// Gives every sample the mean of the samples' distributions. Ties share their mean rank, and NaN stays NaN.
pub fn quantile_normalised(runner: &Runner, values: Matrix) -> Result<Array2<f64>> {
    let (genes, samples) = (values.rows(), [values.transposed()]);
    let workspace = || (Sorter::default(), Vec::new());
    let quantiles = map_rows(runner, &samples, genes, workspace, |(sorter, known), _, values, quantiles| {
        keep_known(values, known);
        let sorted = sorter.sort(known);
        for (i, quantile) in quantiles.iter_mut().enumerate() {
            *quantile = read_between(sorted.len(), |place| sorted[place].0, i as f64, genes);
        }
    })?;
    let mean = |quantiles: ndarray::ArrayView1<f64>| {
        let known = quantiles.iter().filter(|value| !value.is_nan());
        known.clone().sum::<f64>() / known.count() as f64
    };
    let target: Vec<f64> = quantiles.columns().into_iter().map(mean).collect();
    let normalised = map_rows(runner, &samples, genes, workspace, |(sorter, ranks), _, values, normalised| {
        keep_known(values, ranks);
        sorter.rank(ranks);
        normalised.fill(f64::NAN);
        let known = normalised.iter_mut().zip(&*values).filter(|(_, value)| !value.is_nan());
        for ((slot, _), rank) in known.zip(&*ranks) {
            *slot = read_between(genes, |place| target[place], rank - 1.0, ranks.len());
        }
    })?;
    Ok(normalised.reversed_axes())
}

fn keep_known(values: &[f64], known: &mut Vec<f64>) {
    known.clear();
    known.extend(values.iter().filter(|value| !value.is_nan()));
}

/// Reads a list of `length` values as far along as `position` is among `count` places. A lone place is the middle.
fn read_between(length: usize, value: impl Fn(usize) -> f64, position: f64, count: usize) -> f64 {
    let Some(last) = length.checked_sub(1) else { return f64::NAN };
    let place = if count > 1 { position * last as f64 / (count - 1) as f64 } else { last as f64 / 2.0 };
    let below = (place as usize).min(last);
    value(below) + (place - below as f64) * (value((below + 1).min(last)) - value(below))
}
