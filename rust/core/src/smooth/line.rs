//! The weighted straight line around one point, on which every lowess is built.

use std::ops::Range;

use crate::order::Sorter;
use crate::simd::{Lanes, Simd, WithSimd, dispatch};
use crate::{Error, Result, Runner, require};

/// Room to read whole vectors past the last point.
const PADDING: usize = 8;

/// A point at which a line is fitted.
pub(super) struct Anchor {
    pub point: usize,
    pub window: Range<usize>,
    pub radius: f64,
}

/// Weighted points in order of `x`. Each column runs on past `count`, with no weight.
pub(super) struct Points {
    pub count: usize,
    pub x: Vec<f64>,
    pub y: Vec<f64>,
    pub weights: Vec<f64>,
}

/// Where smoothers differ in fitting a line.
#[derive(Clone, Copy)]
pub(super) struct Conventions {
    /// Distances within this share of either end of the radius count as that end.
    pub margin: f64,
    /// Points bunched together give no slope worth trusting: their `x` must have this variance,
    pub min_variance: f64,
    /// and this weighted sum of squares.
    pub min_squares: f64,
}

impl Points {
    pub fn new(x: &[f64], y: &[f64], weight: impl Fn(usize) -> f64) -> Result<Self> {
        let (count, finite) = (x.len(), |values: &[f64]| values.iter().fold(true, |all, v| all & v.is_finite()));
        require(count > 0 && y.len() == count && finite(x) && finite(y), Error::Domain("lowess needs finite points"))?;
        let mut columns = [(); 3].map(|()| vec![0.0; count + PADDING]);
        for (place, &(x, i)) in Sorter::default().sort(x).iter().enumerate() {
            (columns[0][place], columns[1][place], columns[2][place]) = (x, y[i as usize], weight(i as usize));
        }
        let [x, y, weights] = columns;
        Ok(Self { count, x, y, weights })
    }

    pub fn x(&self) -> &[f64] {
        &self.x[..self.count]
    }

    /// Each point's distance from the curve that joins the anchors' `heights`.
    pub fn residuals(&self, anchors: &[Anchor], heights: &[f64], residuals: &mut [f64]) {
        for (i, (anchor, height)) in anchors.iter().zip(heights).enumerate() {
            let knot = self.x[anchor.point];
            let (part, slope) = match anchors.get(i + 1) {
                Some(next) => (anchor.point..next.point, (heights[i + 1] - height) / (self.x[next.point] - knot)),
                None => (anchor.point..self.count, 0.0),
            };
            for ((residual, x), y) in residuals[part.clone()].iter_mut().zip(&self.x[part.clone()]).zip(&self.y[part]) {
                *residual = (y - (height + (x - knot) * slope)).abs();
            }
        }
    }

    /// The height of the local line at each anchor.
    pub fn heights(&self, runner: &Runner, anchors: &[Anchor], conventions: Conventions) -> Result<Vec<f64>> {
        let line = |anchor| LocalLine { points: self, anchor, conventions };
        runner.map(anchors.len(), || (), |(), i| dispatch(line(&anchors[i])))
    }
}

struct LocalLine<'a> {
    points: &'a Points,
    anchor: &'a Anchor,
    conventions: Conventions,
}

impl WithSimd for LocalLine<'_> {
    type Output = f64;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> f64 {
        let (&Anchor { point, ref window, radius }, Points { x, y, weights, .. }) = (self.anchor, self.points);
        let (Conventions { margin, min_variance, min_squares }, width) = (self.conventions, Lanes::<S>::WIDTH);
        let length = window.len().next_multiple_of(width);
        let (xs, ys) = (&x[window.start..][..length], &y[window.start..][..length]);
        let weights = &weights[window.start..][..length];
        let (origin, scale) = (x[point], 1.0 / radius);
        let mut sums = [Lanes::splat(simd, 0.0); 5];
        for i in 0..length / width {
            let (x, y, weight) = (&xs[i * width..], &ys[i * width..], &weights[i * width..]);
            let (offset, y) = (Lanes::load(simd, x) - origin, Lanes::load(simd, y));
            let (distance, scaled) = (offset.abs(), offset.abs() * scale);
            let remainder = 1.0 - scaled.square() * scaled;
            let tricube = distance.le((1.0 - margin) * radius).select(remainder.square() * remainder, 0.0);
            let weight = distance.le(margin * radius).select(1.0, tricube) * Lanes::load(simd, weight);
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
            return y[point];
        }
        let [_, centre, square, level, product] = sums.map(|sum| sum.total() / total);
        let variance = square - centre * centre;
        if variance > min_variance && variance * total >= min_squares {
            level - centre * (product - centre * level) / variance
        } else {
            level
        }
    }
}
