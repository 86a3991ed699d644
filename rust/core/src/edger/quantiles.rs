//! Moves a count to the same quantile of a negative binomial with another mean (Robinson and Smyth, 2008).
//!
//! As in edgeR, the answer is the mean of the answers for a normal and a gamma distribution with the same moments.

use crate::simd::{Lanes, Mask, Simd};
use crate::vectorized;

/// Above this shape the cube root of a gamma variable is as good as normal, and its tail is slow to sum.
const NORMAL_SHAPE: f64 = 1e6;
/// Halley's method leaves about the cube of its last step.
const LAST_STEP: f64 = 8e-3;
const FRACTION_TOLERANCE: f64 = 1e-9;
const MAX_STEPS: usize = 100;
const MAX_TERMS: usize = 4000;

/// The gamma distribution with the mean and variance of a negative binomial.
#[derive(Clone, Copy)]
pub struct Gamma<S: Simd> {
    mean: Lanes<S>,
    scale: Lanes<S>,
    shape: Lanes<S>,
    ln_gamma: Lanes<S>,
}

/// A distribution function's logit at some point, and how it changes with the logarithm of that point.
struct Logit<S: Simd> {
    value: Lanes<S>,
    slope: Lanes<S>,
    /// The second derivative over the first.
    bend: Lanes<S>,
}

impl<S: Simd> Gamma<S> {
    #[inline(always)]
    pub fn new(mean: Lanes<S>, dispersion: Lanes<S>) -> Self {
        let scale = mean.mul_add(dispersion, 1.0);
        let shape = mean / scale;
        Self { mean, scale, shape, ln_gamma: shape.ln_gamma() }
    }

    /// The value that stands in `target` where `count` stands in this distribution. It can be below zero.
    #[inline(always)]
    pub fn map_quantile(&self, count: Lanes<S>, target: &Self) -> Lanes<S> {
        let spread = (target.mean * target.scale / (self.mean * self.scale)).sqrt();
        let normal = (count - self.mean).mul_add(spread, target.mean);
        let gamma = self.map_standard_quantile(count / self.scale, target) * target.scale;
        (normal + count.gt(0.0).select(gamma, 0.0)) * 0.5
    }

    #[inline(always)]
    fn map_standard_quantile(&self, x: Lanes<S>, target: &Self) -> Lanes<S> {
        // Start from Wilson and Hilferty's normal cube roots.
        let (own, other) = ((self.shape * 9.0).recip(), (target.shape * 9.0).recip());
        let root = ((x / self.shape).ln() * (1.0 / 3.0)).exp();
        let moved = (root - 1.0 + own).mul_add((other / own).sqrt(), 1.0 - other).max(root * 0.25);
        let mut point = moved.square() * moved * target.shape;
        let mut open = x.gt(0.0) & self.shape.min(target.shape).lt(NORMAL_SHAPE);
        let (wanted, mut log) = (self.logit(x, x.ln(), open).value, point.ln());
        for _ in 0..MAX_STEPS {
            if !open.any() {
                break;
            }
            let here = target.logit(point, log, open);
            let newton = (wanted - here.value) / here.slope;
            let step =
                (newton / (newton * here.bend).mul_add(0.5, 1.0).clamp(0.5, 2.0)).min(log.abs().mul_add(0.5, 1.0));
            log = open.select((log + step).max(-700.0), log);
            point = open.select(log.exp(), point);
            open =
                open & (step.abs() * here.bend.abs().max(target.shape.sqrt()).max(1.0)).gt(LAST_STEP) & log.gt(-700.0);
        }
        point
    }

    /// At `x` with unit scale, in the `wanted` lanes.
    #[inline(always)]
    fn logit(&self, x: Lanes<S>, log_x: Lanes<S>, wanted: Mask<S>) -> Logit<S> {
        vectorized!(x.simd(), {
            let (a, upper) = (self.shape, x.gt(self.shape.max(2.0)));
            // Either tail is the density of ln x over a continued fraction b0 + c1 / (b1 + c2 / ...), in which b and
            // c / n are linear in n. So lanes share one loop, whichever side they are on.
            let (b_step, c_step) = (upper.select(2.0, 1.0), upper.select(-1.0, 0.0));
            let (mut b, mut c_over_n) = (upper.select(x - a + 1.0, a - x), upper.select(a, x));
            let (zero, unit) = (x.like(0.0), x.like(1.0));
            let (mut top, mut bottom, mut fraction, mut open) = ([unit, b], [zero, unit], unit, wanted);
            let mut n = zero;
            for _ in 0..MAX_TERMS / 4 {
                if !open.any() {
                    break;
                }
                for _ in 0..4 {
                    (n, b, c_over_n) = (n + 1.0, b + b_step, c_over_n + c_step);
                    let c = c_over_n * n;
                    top = [top[1], b.mul_add(top[1], c * top[0])];
                    bottom = [bottom[1], b.mul_add(bottom[1], c * bottom[0])];
                }
                let shrink = bottom[1].recip();
                (top, bottom) = ([top[0] * shrink, top[1] * shrink], [bottom[0] * shrink, unit]);
                fraction = open.select(top[1], fraction);
                open = open & (top[1] * bottom[0] - top[0]).abs().gt(top[0].abs() * FRACTION_TOLERANCE);
            }
            let log_density = a.mul_add(log_x, -x) - self.ln_gamma;
            let tail = log_density.exp() / fraction;
            let rest = (1.0 - tail).max(1e-300);
            let (sign, slope) = (upper.select(-1.0, 1.0), fraction / rest);
            Logit {
                value: (log_density - (fraction * rest).ln()) * sign,
                slope,
                bend: (tail - rest).mul_add(slope * sign, a - x),
            }
        })
    }
}
