//! Lowess of points with prior weights, with the conventions of limma's `weightedLowess`.

use super::line::{Anchor, Conventions, Points};
use crate::order::Sorter;
use crate::{Error, Result, Runner, require};

/// Lines are fitted at about this many points, and joined.
const ANCHORS: usize = 200;
const CONVENTIONS: Conventions = Conventions { margin: 0.0, min_variance: 0.0, min_squares: 1e-7 };

/// The knots `(x, y)` of the curve. Each local line uses the nearest points that hold `span` of all the weight, and
/// outliers are weighted down `iterations` times.
pub fn weighted_lowess(
    runner: &Runner,
    x: &[f64],
    y: &[f64],
    weights: &[f64],
    span: f64,
    iterations: usize,
) -> Result<(Vec<f64>, Vec<f64>)> {
    require(
        weights.len() == x.len() && weights.iter().all(|&w| w > 0.0),
        Error::Domain("each point needs a positive weight"),
    )?;
    let mut points = Points::new(x, y, |i| weights[i])?;
    let (x, last) = (points.x(), points.count - 1);
    let mut before = vec![0.0; x.len() + 1];
    for i in 0..x.len() {
        before[i + 1] = before[i] + points.weights[i];
    }
    let (spacing, needed) = (spacing(x), span * before[x.len()]);
    let next = |&point: &usize| {
        (x[point] < x[last]).then(|| x.partition_point(|&other| other - x[point] <= spacing).min(last))
    };
    let anchor = |point: usize| {
        let centre = x[point];
        let window = |radius: f64| {
            x.partition_point(|&other| centre - other > radius)..x.partition_point(|&other| other - centre <= radius)
        };
        let enough = |other: f64| {
            let window = window((other - centre).abs());
            before[window.end] - before[window.start] >= needed
        };
        let left = x[..=point].partition_point(|&other| enough(other)).checked_sub(1).map(|i| centre - x[i]);
        let right = x.get(point + x[point..].partition_point(|&other| !enough(other))).map(|other| other - centre);
        let radius = left.into_iter().chain(right).fold((centre - x[0]).max(x[last] - centre), f64::min);
        Anchor { point, window: window(radius), radius }
    };
    let anchors: Vec<Anchor> = std::iter::successors(Some(0), next).map(anchor).collect();
    let knots = anchors.iter().map(|anchor| x[anchor.point]).collect();
    let (prior, mut residuals) = (points.weights[..=last].to_vec(), vec![0.0; last + 1]);
    let mut heights = points.heights(runner, &anchors, CONVENTIONS)?;
    for _ in 0..iterations {
        points.residuals(&anchors, &heights, &mut residuals);
        let limit = 6.0 * weighted_median(&residuals, &prior);
        if limit <= 1e-7 * residuals.iter().sum::<f64>() / residuals.len() as f64 {
            break;
        }
        for ((weight, prior), residual) in points.weights.iter_mut().zip(&prior).zip(&residuals) {
            *weight = prior * (1.0 - (residual / limit).powi(2)).max(0.0).powi(2);
        }
        heights = points.heights(runner, &anchors, CONVENTIONS)?;
    }
    Ok((knots, heights))
}

/// Midway between the first value with half of the weight at or below it, and the first with more than half.
fn weighted_median(values: &[f64], weights: &[f64]) -> f64 {
    let (mut sorter, mut total) = (Sorter::default(), 0.0);
    let accumulate = |&(value, i): &(f64, u32)| {
        total += weights[i as usize];
        (value, total)
    };
    let rising: Vec<(f64, f64)> = sorter.sort(values).iter().map(accumulate).collect();
    let reaching = rising.partition_point(|point| point.1 < total / 2.0);
    (rising[reaching].0 + rising[rising.partition_point(|point| point.1 <= total / 2.0)].0) / 2.0
}

/// The least distance between anchors. A wide gap costs one anchor, and the others share what is left of the range.
fn spacing(x: &[f64]) -> f64 {
    if x.len() <= ANCHORS {
        return 0.0;
    }
    let mut gaps: Vec<f64> = x.windows(2).map(|pair| pair[1] - pair[0]).collect();
    let cut = gaps.len() - ANCHORS;
    gaps.select_nth_unstable_by(cut, f64::total_cmp);
    let (narrow, wide) = gaps.split_at_mut(cut);
    wide.sort_by(f64::total_cmp);
    let mut covered: f64 = narrow.iter().sum();
    let shares = wide.iter().zip(1..).map(|(gap, sharing)| {
        covered += gap;
        covered / f64::from(sharing)
    });
    shares.fold(f64::INFINITY, f64::min)
}
