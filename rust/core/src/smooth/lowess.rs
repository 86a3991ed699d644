//! Robust locally weighted regression (Cleveland, 1979), with the conventions of R's `lowess`.

use std::ops::Range;

use super::Curve;
use crate::order::{Selector, Sorter};
use crate::simd::{Lanes, Simd, WithSimd, arch, sum_by};
use crate::{Result, Runner, require};

/// Lines are fitted at points about this share of the range apart, and joined.
const SPACING: f64 = 0.01;
/// Distances within this share of either end of a weight function's range count as that end.
const MARGIN: f64 = 0.001;
/// Room to read whole vectors past the last point.
const PADDING: usize = 8;

/// The knots `(x, y)` of the curve through the points. Each local line uses the nearest `span` of them, and outliers
/// are weighted down `iterations` times.
pub fn lowess(runner: &Runner, x: &[f64], y: &[f64], span: f64, iterations: usize) -> Result<(Vec<f64>, Vec<f64>)> {
    let count = x.len();
    require(count > 0 && y.len() == count && x.iter().chain(y).all(|v| v.is_finite()), "lowess needs finite points")?;
    let (mut x, mut y): (Vec<f64>, Vec<f64>) =
        Sorter::default().sort(x).iter().map(|&(x, i)| (x, y[i as usize])).unzip();
    let anchors = anchors(&x, ((span * count as f64 + 1e-7) as usize).max(2).min(count));
    let knots: Vec<f64> = anchors.iter().map(|anchor| x[anchor.point]).collect();
    let range = x[count - 1] - x[0];
    let mut robustness = vec![1.0; count];
    for column in [&mut x, &mut y, &mut robustness] {
        column.resize(count + PADDING, 0.0);
    }
    for iteration in 0.. {
        let line = |anchor| LocalLine { x: &x, y: &y, robustness: &robustness, range, anchor };
        let heights = runner.map(anchors.len(), || (), |(), i| arch().dispatch(line(&anchors[i])))?;
        let curve = Curve::new(&knots, &heights)?;
        let mut residuals = Vec::with_capacity(count);
        for (segment, anchor) in anchors.iter().enumerate() {
            let end = anchors.get(segment + 1).map_or(count, |next| next.point);
            residuals.extend((anchor.point..end).map(|i| (y[i] - curve.height(x[i], segment)).abs()));
        }
        let limit = 6.0 * Selector::default().median(&residuals);
        if iteration == iterations || limit < 1e-7 * sum_by(&residuals, |r| r) / count as f64 {
            return Ok((knots, heights));
        }
        for (weight, residual) in robustness.iter_mut().zip(residuals) {
            let bisquare =
                if residual > (1.0 - MARGIN) * limit { 0.0 } else { (1.0 - (residual / limit).powi(2)).powi(2) };
            *weight = if residual <= MARGIN * limit { 1.0 } else { bisquare };
        }
    }
    unreachable!("the last iteration returns")
}

/// A point at which a line is fitted.
struct Anchor {
    point: usize,
    window: Range<usize>,
    radius: f64,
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

struct LocalLine<'a> {
    x: &'a [f64],
    y: &'a [f64],
    robustness: &'a [f64],
    range: f64,
    anchor: &'a Anchor,
}

impl WithSimd for LocalLine<'_> {
    type Output = f64;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> f64 {
        let Anchor { point, ref window, radius } = *self.anchor;
        let mut sums = [Lanes::splat(simd, 0.0); 5];
        for i in window.clone().step_by(Lanes::<S>::WIDTH) {
            let (offset, y) = (Lanes::load(simd, &self.x[i..]) - self.x[point], Lanes::load(simd, &self.y[i..]));
            let (distance, scaled) = (offset.abs(), offset.abs() * (1.0 / radius));
            let remainder = 1.0 - scaled.square() * scaled;
            let tricube = distance.le((1.0 - MARGIN) * radius).select(remainder.square() * remainder, 0.0);
            let weight = distance.le(MARGIN * radius).select(1.0, tricube) * Lanes::load(simd, &self.robustness[i..]);
            let moment = weight * offset;
            sums = [
                sums[0] + weight,
                sums[1] + moment,
                moment.mul_add(offset, sums[2]),
                weight.mul_add(y, sums[3]),
                moment.mul_add(y, sums[4]),
            ];
        }
        let total = sums[0].total();
        if total <= 0.0 {
            return self.y[point];
        }
        let [_, centre, square, level, product] = sums.map(|sum| sum.total() / total);
        let variance = square - centre * centre;
        // Points bunched together give no slope worth trusting.
        if variance.sqrt() > MARGIN * self.range {
            level - centre * (product - centre * level) / variance
        } else {
            level
        }
    }
}
