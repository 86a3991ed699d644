//! Robust locally weighted regression (Cleveland, 1979), with the conventions of R's `lowess`.

use super::line::{Anchor, Conventions, Points};
use crate::order::Selector;
use crate::simd::sum_by;
use crate::{Result, Runner, autovectorized};

/// Lines are fitted at points about this share of the range apart, and joined.
const SPACING: f64 = 0.01;
/// Distances within this share of either end of a weight function's range count as that end.
const MARGIN: f64 = 0.001;

/// The knots `(x, y)` of the curve through the points. Each local line uses the nearest `span` of them, and outliers
/// are weighted down `iterations` times.
pub fn lowess(runner: &Runner, x: &[f64], y: &[f64], span: f64, iterations: usize) -> Result<(Vec<f64>, Vec<f64>)> {
    let mut points = Points::new(x, y, |_| 1.0)?;
    let count = points.count;
    let anchors = anchors(points.x(), ((span * count as f64 + 1e-7) as usize).max(2).min(count));
    let knots: Vec<f64> = anchors.iter().map(|anchor| points.x[anchor.point]).collect();
    let min_variance = (MARGIN * (points.x[count - 1] - points.x[0])).powi(2);
    let conventions = Conventions { margin: MARGIN, min_variance, min_squares: 0.0 };
    let (mut residuals, mut selector) = (vec![0.0; count], Selector::default());
    let mut heights = points.heights(runner, &anchors, conventions)?;
    for _ in 0..iterations {
        points.residuals(&anchors, &heights, &mut residuals);
        let limit = 6.0 * selector.median(&residuals);
        if limit < 1e-7 * sum_by(&residuals, |r| r) / count as f64 {
            break;
        }
        autovectorized!(for (weight, &residual) in points.weights.iter_mut().zip(&residuals) {
            let bisquare =
                if residual > (1.0 - MARGIN) * limit { 0.0 } else { (1.0 - (residual / limit).powi(2)).powi(2) };
            *weight = if residual <= MARGIN * limit { 1.0 } else { bisquare };
        });
        heights = points.heights(runner, &anchors, conventions)?;
    }
    Ok((knots, heights))
}

fn anchors(x: &[f64], neighbours: usize) -> Vec<Anchor> {
    let spacing = SPACING * (x[x.len() - 1] - x[0]);
    let through = |limit: f64| x.partition_point(|&other| other <= limit);
    let (mut anchors, mut point, mut left) = (Vec::new(), 0, 0);
    while point < x.len() {
        let centre = x[point];
        while left + neighbours < x.len() && centre - x[left] > x[left + neighbours] - centre {
            left += 1;
        }
        let radius = (centre - x[left]).max(x[left + neighbours - 1] - centre);
        anchors.push(Anchor { point, window: left..through(centre + radius), radius });
        point = through(centre).max(through(centre + spacing) - 1);
    }
    anchors
}
