//! A piecewise linear curve that is quick to look up.

use crate::simd::{Lanes, Simd};
use crate::{Error, Result, require};

/// Far more steps than a lowess curve has knots, so a look-up seldom has to move on from its first guess.
const GRID: usize = 2048;

/// Straight lines between knots, level beyond the ends.
pub struct Curve {
    segments: Vec<Segment>,
    range: (f64, f64),
    steps_per_unit: f64,
    /// The segment in which each step of an even grid begins.
    first_guess: Box<[u32; GRID]>,
}

struct Segment {
    start: f64,
    end: f64,
    height: f64,
    slope: f64,
}

impl Curve {
    pub fn new(x: &[f64], y: &[f64]) -> Result<Self> {
        require(
            !x.is_empty() && x.len() == y.len() && x.is_sorted_by(|a, b| a < b),
            Error::Domain("a curve needs rising knots"),
        )?;
        let last = x.len() - 1;
        let between = |i: usize| Segment {
            start: x[i],
            end: x[i + 1],
            height: y[i],
            slope: (y[i + 1] - y[i]) / (x[i + 1] - x[i]),
        };
        let beyond = Segment { start: x[last], end: f64::INFINITY, height: y[last], slope: 0.0 };
        let step = (x[last] - x[0]) / (GRID - 1) as f64;
        Ok(Self {
            segments: (0..last).map(between).chain([beyond]).collect(),
            range: (x[0], x[last]),
            steps_per_unit: if last == 0 { 0.0 } else { 1.0 / step },
            first_guess: Box::new(std::array::from_fn(|i| {
                x[1..].partition_point(|&end| end < x[0] + i as f64 * step) as u32
            })),
        })
    }

    #[inline(always)]
    pub fn at<S: Simd>(&self, x: Lanes<S>) -> Lanes<S> {
        let mut values = x.clamp(self.range.0, self.range.1);
        // Adding 2^52 rounds to a whole number and leaves it in the low bits.
        let steps = ((values - self.range.0).mul_add(self.steps_per_unit, -0.5)).max(0.0) + (1u64 << 52) as f64;
        for (value, step) in values.values_mut().iter_mut().zip(steps.values()) {
            *value = self.height(*value, self.first_guess[step.to_bits() as usize % GRID] as usize);
        }
        values
    }

    /// The height at `x`, which lies in segment `from` or a later one.
    #[inline(always)]
    fn height(&self, x: f64, mut from: usize) -> f64 {
        while x > self.segments[from].end {
            from += 1;
        }
        let segment = &self.segments[from];
        segment.height + (x - segment.start) * segment.slope
    }
}
