//! A piecewise linear curve that is quick to look up.

use crate::simd::{Lanes, Simd};
use crate::{Error, Result, require};

/// Far more steps than a lowess curve has knots, so a look-up seldom has to move on from its first guess.
const GRID: usize = 8192;
/// The places of this many vectors on the grid are found together, before their look-ups.
const CHUNK: usize = 16;

/// Straight lines between knots, level beyond the ends.
pub struct Curve {
    segments: Vec<Segment>,
    range: (f64, f64),
    steps_per_unit: f64,
    /// The segment in which the surroundings of each point of an even grid begin.
    first_guess: Box<[u16; GRID]>,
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
            !x.is_empty() && x.len() == y.len() && x.len() <= usize::from(u16::MAX) && x.is_sorted_by(|a, b| a < b),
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
                x[1..].partition_point(|&end| end < x[0] + (i as f64 - 0.5) * step) as u16
            })),
        })
    }

    /// Replaces each value by the curve's height there.
    #[inline(always)]
    pub fn evaluate<S: Simd>(&self, values: &mut [Lanes<S>]) {
        for chunk in values.chunks_mut(CHUNK) {
            let mut steps = [chunk[0]; CHUNK];
            for (value, step) in chunk.iter_mut().zip(&mut steps) {
                *value = value.clamp(self.range.0, self.range.1);
                // Adding 2^52 rounds to a whole number and leaves it in the low bits.
                *step = (*value - self.range.0).mul_add(self.steps_per_unit, (1u64 << 52) as f64);
            }
            for (x, step) in Lanes::flatten_mut(chunk).iter_mut().zip(Lanes::flatten(&steps)) {
                let mut number = self.first_guess[step.to_bits() as usize % GRID] as usize;
                while *x > self.segments[number].end {
                    number += 1;
                }
                let segment = &self.segments[number];
                *x = segment.height + (*x - segment.start) * segment.slope;
            }
        }
    }
}
