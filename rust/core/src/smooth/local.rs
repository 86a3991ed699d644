//! Local polynomial regression on an adaptive grid (Loader, 1999), with the conventions of R's `locfit`.
//!
//! The regression is solved only at a few knots, which lie closer where the points do, and interpolated between them.
//!
//! At a knot `c`, the bandwidth `h` reaches the `⌊span n⌋`-th nearest point, and a polynomial in `x - c` is fitted with
//! the weights `(1 - (|x - c| / h)³)³`. The knots are the ends of the range, and the middle of every interval wider than
//! `0.8 h` at either end. Between two knots the curve is the cubic with their heights and slopes, or for degree 0 a line.

use std::ops::Range;

use ndarray::{Array2, ArrayView2};

use super::neighbours;
use crate::order::Sorter;
use crate::{Error, Result, Runner, autovectorized, require, simd};

/// An interval is halved while it is wider than this share of the bandwidth at either end.
const WIDEST: f64 = 0.8;
/// Beside a large tie the bandwidth shrinks with the interval, so halving would never end.
const MAX_HALVINGS: usize = 24;
/// A power that adds less than this share of its own square to the lower ones is left out.
const COLLINEAR: f64 = 1e-10;

/// Smooth curves through several columns of heights at the same points.
pub struct LocalFit {
    knots: Vec<f64>,
    /// For each knot and column: the height and the slope.
    heights: Vec<Vec<[f64; 2]>>,
    /// For each column, the square term of one parabola through all points, which bends the curve beyond the ends.
    bends: Vec<f64>,
    degree: usize,
}

impl LocalFit {
    /// Fits polynomials of `degree` 0, 1 or 2 to the nearest `span` of the points, with tricube and prior `weights`.
    pub fn new(
        runner: &Runner,
        x: &[f64],
        y: ArrayView2<f64>,
        weights: Option<&[f64]>,
        span: f64,
        degree: usize,
    ) -> Result<Self> {
        let count = x.len();
        require(
            count > 0 && y.nrows() == count && x.iter().all(|x| x.is_finite()),
            Error::Domain("a local fit needs finite points"),
        )?;
        require(
            degree <= 2 && span > 0.0 && span <= 1.0,
            Error::Domain("a local fit needs a degree up to 2 and a span up to 1"),
        )?;
        let usable = |w: &[f64]| w.len() == count && w.iter().all(|w| w.is_finite() && *w > 0.0);
        require(weights.is_none_or(usable), Error::Domain("a local fit needs a positive weight for each point"))?;
        let (x, order): (Vec<f64>, Vec<usize>) =
            Sorter::default().sort(x).iter().map(|&(x, i)| (x, i as usize)).unzip();
        let points = Points {
            weights: order.iter().map(|&i| weights.map_or(1.0, |weights| weights[i])).collect(),
            columns: runner.map(y.ncols(), || (), |(), column| order.iter().map(|&i| y[[i, column]]).collect())?,
            neighbours: ((span * count as f64 + 1e-12) as usize).max(1),
            x,
        };
        let (first, last) = (points.x[0], points.x[count - 1]);
        let mut knots = vec![first];
        if first < last {
            points.divide(first, last, 0, &mut knots);
        }
        let heights = runner.map(knots.len(), || (), |(), knot| points.near(knots[knot], degree))?;
        let bends = if degree == 2 {
            points.polynomials(0, &points.weights, (first + last) / 2.0, 2).iter().map(|terms| terms[2]).collect()
        } else {
            vec![0.0; y.ncols()]
        };
        Ok(Self { knots, heights, bends, degree })
    }

    /// Writes each curve's height at `x`.
    pub fn at(&self, x: f64, heights: &mut [f64]) {
        let last = self.knots.len() - 1;
        let left = self.knots[..last].partition_point(|&knot| knot <= x).saturating_sub(1);
        let right = (left + 1).min(last);
        let width = self.knots[right] - self.knots[left];
        let t = if width > 0.0 { (x - self.knots[left]) / width } else { 0.0 };
        // The shares of the left height and slope, the right height and slope, and the bend.
        let shares = match t {
            _ if self.degree == 0 => [1.0 - t, 0.0, t, 0.0, 0.0],
            ..0.0 => [1.0, t * width, 0.0, 0.0, (t * width).powi(2)],
            1.0.. => [0.0, 0.0, 1.0, (t - 1.0) * width, ((t - 1.0) * width).powi(2)],
            _ => {
                let (s, rise) = (1.0 - t, t * t * (3.0 - 2.0 * t));
                [1.0 - rise, width * t * s * s, rise, -width * t * t * s, 0.0]
            }
        };
        let ends = self.heights[left].iter().zip(&self.heights[right]).zip(&self.bends);
        for (height, ((a, b), bend)) in heights.iter_mut().zip(ends) {
            *height = shares[0] * a[0] + shares[1] * a[1] + shares[2] * b[0] + shares[3] * b[1] + shares[4] * bend;
        }
    }

    /// The curves' heights, with a row for each of `x`.
    pub fn predict(&self, x: &[f64]) -> Array2<f64> {
        let mut table = Array2::zeros((x.len(), self.bends.len()));
        for (&x, mut row) in x.iter().zip(table.rows_mut()) {
            self.at(x, row.as_slice_mut().expect("the table is row-major"));
        }
        table
    }
}

/// The data, in the order of `x`.
struct Points {
    x: Vec<f64>,
    weights: Vec<f64>,
    columns: Vec<Vec<f64>>,
    neighbours: usize,
}

impl Points {
    /// The distance from `centre` to the last of its nearest neighbours.
    fn bandwidth(&self, centre: f64) -> f64 {
        neighbours::radius(&self.x, centre, |first| first + self.neighbours - 1)
    }

    /// Appends the knots after `from`, up to `to`.
    fn divide(&self, from: f64, to: f64, halvings: usize, knots: &mut Vec<f64>) {
        let narrowest = [from, to].map(|end| self.bandwidth(end)).into_iter().filter(|&h| h > 0.0).reduce(f64::min);
        let bandwidth = narrowest.unwrap_or((self.x[self.x.len() - 1] - self.x[0]) / 2.0);
        if (to - from) / bandwidth > WIDEST && halvings < MAX_HALVINGS {
            self.divide(from, (from + to) / 2.0, halvings + 1, knots);
            self.divide((from + to) / 2.0, to, halvings + 1, knots);
        } else {
            knots.push(to);
        }
    }

    /// Each column's local height and slope.
    fn near(&self, centre: f64, degree: usize) -> Vec<[f64; 2]> {
        let radius = self.bandwidth(centre);
        let Range { start, end } = neighbours::within(&self.x, centre, radius);
        let mut weights = self.weights[start..end].to_vec();
        // If every neighbour lies on the rim, they count alike.
        if self.x[start..end].iter().any(|x| (x - centre).abs() < radius) {
            autovectorized!(for (weight, x) in weights.iter_mut().zip(&self.x[start..]) {
                *weight *= (1.0 - ((x - centre).abs() / radius).powi(3)).powi(3);
            });
        }
        self.polynomials(start, &weights, centre, degree).iter().map(|terms| [terms[0], terms[1]]).collect()
    }

    /// Each column's least squares polynomial in `x - centre`, over the points from `start` that have `weights`.
    fn polynomials(&self, start: usize, weights: &[f64], centre: f64, degree: usize) -> Vec<[f64; 3]> {
        let dot = |a: &[f64], b: &[f64]| autovectorized!(simd::dot(a, b));
        let mut fitted = vec![[0.0; 3]; self.columns.len()];
        // Orthogonal polynomials: their values, the same times the weights over their norm, and their terms.
        let mut basis: Vec<(Vec<f64>, Vec<f64>, [f64; 3])> = Vec::new();
        for power in 0..=degree {
            let mut values: Vec<f64> = self.x[start..][..weights.len()].iter().map(|x| x - centre).collect();
            values.iter_mut().for_each(|value| *value = [1.0, *value, *value * *value][power]);
            let mut terms = [0, 1, 2].map(|term| f64::from(term == power));
            let weigh = |values: &[f64]| values.iter().zip(weights).map(|(v, w)| v * w).collect::<Vec<_>>();
            let whole = dot(&values, &weigh(&values));
            for (lower, projector, lower_terms) in &basis {
                let share = dot(&values, projector);
                values.iter_mut().zip(lower).for_each(|(value, lower)| *value -= share * lower);
                terms.iter_mut().zip(lower_terms).for_each(|(term, lower)| *term -= share * lower);
            }
            let mut projector = weigh(&values);
            let norm = dot(&values, &projector);
            if norm <= COLLINEAR * whole {
                break;
            }
            projector.iter_mut().for_each(|value| *value /= norm);
            for (column, fitted) in self.columns.iter().zip(&mut fitted) {
                let share = dot(&projector, &column[start..]);
                fitted.iter_mut().zip(terms).for_each(|(fitted, term)| *fitted += share * term);
            }
            basis.push((values, projector, terms));
        }
        fitted
    }
}
