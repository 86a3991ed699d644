//! A straight line with gamma errors, by reweighted least squares.
//!
//! Each step fits the line with the weights `1 / mean²` of the one before, and is halved until every mean is positive.
//! It stops where R's `glm` does: when the deviance `D` moves by less than `1e-8 (D + 0.1)`, or after 25 steps.

use crate::simd::{Lanes, LogSum, Simd, WithSimd, dispatch, extremes};
use crate::{Error, Result, require};

const MAX_STEPS: usize = 26;
const TOLERANCE: f64 = 1e-8;
/// A step halved this often is nothing.
const MAX_HALVINGS: usize = 64;

/// The intercept and the slope, and whether the deviance settled. `y` and the line at `start` must be positive.
pub fn gamma_line(x: &[f64], y: &[f64], start: [f64; 2]) -> Result<([f64; 2], bool)> {
    require(!x.is_empty() && x.len() == y.len(), Error::Domain("a line needs points"))?;
    let ((least, most), mut line, mut before) = (extremes(x), start, f64::INFINITY);
    for _ in 0..MAX_STEPS {
        let ([total, by_x, by_square, by_y, by_product], deviance) = dispatch(Sums { x, y, line });
        if (deviance - before).abs() < TOLERANCE * (deviance + 0.1) {
            return Ok((line, true));
        }
        let (centre, level) = (by_x / total, by_y / total);
        let slope = if least < most { (by_product - by_x * level) / (by_square - by_x * centre) } else { 0.0 };
        let step = [level - slope * centre - line[0], slope - line[1]];
        let mut shortened =
            (0..MAX_HALVINGS).map(|times| [0, 1].map(|i| line[i] + step[i] * 0.5f64.powi(times as i32)));
        let Some(next) = shortened.find(|[intercept, slope]| [least, most].iter().all(|x| intercept + slope * x > 0.0))
        else {
            break;
        };
        (line, before) = (next, deviance);
    }
    Ok((line, false))
}

/// The weighted sums of 1, `x`, `x²`, `y` and `x y`, and the deviance.
struct Sums<'a> {
    x: &'a [f64],
    y: &'a [f64],
    line: [f64; 2],
}

impl WithSimd for Sums<'_> {
    type Output = ([f64; 5], f64);

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let (mut sums, mut logs, width) = ([Lanes::splat(simd, 0.0); 6], LogSum::new(simd), Lanes::<S>::WIDTH);
        for (x, y) in self.x.chunks(width).zip(self.y.chunks(width)) {
            let (x, y) = (Lanes::load_or(simd, x, 0.0), Lanes::load_or(simd, y, 0.0));
            let inverse = y.gt(0.0).select(x.mul_add(self.line[1], self.line[0]).recip(), 0.0);
            let (ratio, weight) = (y.gt(0.0).select(y * inverse, 1.0), inverse.square());
            for (sum, term) in
                sums.iter_mut().zip([weight, weight * x, weight * x * x, weight * y, weight * x * y, ratio - 1.0])
            {
                *sum += term;
            }
            logs.add(ratio);
        }
        let [weighted @ .., excess] = sums.map(Lanes::total);
        (weighted, 2.0 * (excess - logs.total().total()))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn the_line_zeroes_the_score(points in prop::collection::vec((0.0..5.0, 0.7..1.4), 10..60)) {
            let (x, y): (Vec<f64>, Vec<f64>) = points.iter().map(|&(x, noise)| (x, (0.2 + 2.0 * x) * noise)).unzip();
            let ([intercept, slope], settled) = gamma_line(&x, &y, [0.1, 1.0])?;
            let term = |x: f64, y: f64| (y - intercept - slope * x) / (intercept + slope * x).powi(2);
            for power in [0, 1] {
                let score: f64 = x.iter().zip(&y).map(|(&x, &y)| term(x, y) * x.powi(power)).sum();
                prop_assert!(settled && score.abs() < 1e-3, "{score}");
            }
        }
    }
}
