//! Lowess of points with prior weights, with the conventions of limma's `weightedLowess`.

use super::line::{Anchor, Conventions, Points};
use crate::{Error, Result, Runner, require};

/// Lines are fitted at about this many points, and joined.
const ANCHORS: usize = 200;
const CONVENTIONS: Conventions = Conventions { margin: 0.0, least_variance: 0.0, least_squares: 1e-7 };

/// The knots `(x, y)` of the curve. Each local line uses the nearest points that hold `span` of all the weight.
pub fn weighted_lowess(
    runner: &Runner,
    x: &[f64],
    y: &[f64],
    weights: &[f64],
    span: f64,
) -> Result<(Vec<f64>, Vec<f64>)> {
    require(
        weights.len() == x.len() && weights.iter().all(|&w| w > 0.0),
        Error::Domain("each point needs a positive weight"),
    )?;
    let points = Points::new(x, y, |i| weights[i])?;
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
    Ok((anchors.iter().map(|anchor| x[anchor.point]).collect(), points.heights(runner, &anchors, CONVENTIONS)?))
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
