//! Robust locally weighted regression (Cleveland, 1979).
//!
//! The curve joins its heights at a few knots. The height at `c` is that of the least squares line in which a point at
//! `x` has the weight `p B (1 - (|x - c| / h)³)³`, and none beyond the radius `h`. `p` is the point's prior weight. `B` is
//! one at first, and after each pass `(1 - (r / 6 m)²)²` for a residual `r` below `6 m`, where `m` is the median one.
//!
//! These choices fix R's answers:
//!
//! | | R's `lowess` | limma's `weightedLowess` |
//! |---|---|---|
//! | Knots | Up to 1% of the range apart | About 200 |
//! | Within `h` lie | `⌊span n + 1e-7⌋` points, and at least two | `span` of the prior weight |
//! | `m` | The median | The median by prior weight |
//! | Ratios to `h` and `6 m` count as 0 or 1 | Within 0.001 of those | Never |
//! | The line is level if the weighted `x` have | A deviation up to 0.1% of the range | Squares below 1e-7 |
//! | Passes end early if | `6 m` is 1e-7 of the mean residual, or less | The same |

use super::line::{Anchor, Conventions, Points};
use super::{knots, neighbours};
use crate::order::{Selector, Sorter};
use crate::simd::sum_by;
use crate::{Error, Result, Runner, autovectorized, require};

const OUTLIER_MEDIANS: f64 = 6.0;
const NEGLIGIBLE: f64 = 1e-7;
const MARGIN: f64 = 0.001;

/// The `x` and `y` of a curve's knots.
type Knots = (Vec<f64>, Vec<f64>);

/// As R's `lowess`. Each local line uses the nearest `span` of the points, and outliers are weighted down `iterations`
/// times.
pub fn lowess(runner: &Runner, x: &[f64], y: &[f64], span: f64, iterations: usize) -> Result<Knots> {
    let points = Points::new(x, y, |_| 1.0)?;
    let (x, mut selector) = (points.x(), Selector::default());
    let neighbours = ((span * x.len() as f64 + 1e-7) as usize).max(2).min(x.len());
    let anchors = anchors(x, knots::at_most_a_step_apart(x), |first| first + neighbours - 1);
    let min_variance = (MARGIN * (x[x.len() - 1] - x[0])).powi(2);
    let conventions = Conventions { margin: MARGIN, min_variance, min_squares: 0.0 };
    robust_curve(runner, points, &anchors, conventions, iterations, |residuals, _| selector.median(residuals))
}

/// As limma's `weightedLowess`. Each local line uses the nearest points that hold `span` of all the weight.
pub fn weighted_lowess(
    runner: &Runner,
    x: &[f64],
    y: &[f64],
    weights: &[f64],
    span: f64,
    iterations: usize,
) -> Result<Knots> {
    require(
        weights.len() == x.len() && weights.iter().all(|&w| w > 0.0),
        Error::Domain("each point needs a positive weight"),
    )?;
    let points = Points::new(x, y, |i| weights[i])?;
    let (x, through) = (points.x(), running_totals(points.weights[..x.len()].iter().copied()));
    let needed = span.min(1.0) * through[x.len() - 1];
    let anchors = anchors(x, knots::over_a_step_apart(x), |first| {
        let before = through[..first].last().unwrap_or(&0.0);
        first + through[first..].partition_point(|total| total - before < needed)
    });
    let conventions = Conventions { margin: 0.0, min_variance: 0.0, min_squares: 1e-7 };
    robust_curve(runner, points, &anchors, conventions, iterations, weighted_median)
}

/// `last` is as in [`neighbours::radius`].
fn anchors(x: &[f64], knots: Vec<usize>, last: impl Fn(usize) -> usize) -> Vec<Anchor> {
    let anchor = |point: usize| {
        let radius = neighbours::radius(x, x[point], &last);
        Anchor { point, window: neighbours::within(x, x[point], radius), radius }
    };
    knots.into_iter().map(anchor).collect()
}

/// `median` is given the residuals and the prior weights.
fn robust_curve(
    runner: &Runner,
    mut points: Points,
    anchors: &[Anchor],
    conventions: Conventions,
    iterations: usize,
    mut median: impl FnMut(&[f64], &[f64]) -> f64,
) -> Result<Knots> {
    let (priors, mut residuals) = (points.weights[..points.count].to_vec(), vec![0.0; points.count]);
    let mut heights = points.heights(runner, anchors, conventions)?;
    for _ in 0..iterations {
        points.residuals(anchors, &heights, &mut residuals);
        let limit = OUTLIER_MEDIANS * median(&residuals, &priors);
        if limit <= NEGLIGIBLE * sum_by(&residuals, |r| r) / points.count as f64 {
            break;
        }
        let (near, far) = (conventions.margin * limit, (1.0 - conventions.margin) * limit);
        autovectorized!(for ((weight, &prior), &residual) in points.weights.iter_mut().zip(&priors).zip(&residuals) {
            let bisquare = if residual > far { 0.0 } else { (1.0 - (residual / limit).powi(2)).powi(2) };
            *weight = if residual <= near { prior } else { prior * bisquare };
        });
        heights = points.heights(runner, anchors, conventions)?;
    }
    Ok((anchors.iter().map(|anchor| points.x[anchor.point]).collect(), heights))
}

/// Midway between the first value with half of the weight at or below it, and the first with more than half.
fn weighted_median(values: &[f64], weights: &[f64]) -> f64 {
    let mut sorter = Sorter::default();
    let rising = sorter.sort(values);
    let through = running_totals(rising.iter().map(|&(_, i)| weights[i as usize]));
    let half = through[through.len() - 1] / 2.0;
    let (reaching, passing) = (through.partition_point(|&w| w < half), through.partition_point(|&w| w <= half));
    (rising[reaching].0 + rising[passing].0) / 2.0
}

fn running_totals(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut total = 0.0;
    let add = |value| {
        total += value;
        total
    };
    values.map(add).collect()
}
