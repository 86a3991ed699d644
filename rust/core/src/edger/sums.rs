//! What long sums over a count distribution need: terms that keep their digits, and integrals in place of the sums.

use std::f64::consts::TAU;

use pulp::Scalar;

use crate::simd::{Lanes, STIRLING_SHIFT, Simd};

/// `ln Γ(z) - z ln z + z`, which stays small however large `z` is.
#[inline(always)]
pub fn gamma_rest<S: Simd>(z: Lanes<S>) -> Lanes<S> {
    let (log, small) = (z.ln(), z.lt(STIRLING_SHIFT));
    let series = log.mul_add(-0.5, z.recip().ln_gamma_tail() + 0.5 * TAU.ln());
    if small.any() { small.select(z.ln_gamma() - z * log + z, series) } else { series }
}

/// `ln n! - n ln n + n`.
#[inline(always)]
pub fn factorial_rest<S: Simd>(n: Lanes<S>) -> Lanes<S> {
    n.gt(0.0).select(gamma_rest(n) + n.ln(), 0.0)
}

pub fn one(value: f64) -> Lanes<Scalar> {
    Lanes::splat(Scalar, value)
}

/// The nodes and weights of five-point Gauss-Legendre quadrature from 0 to 1.
pub fn quadrature() -> [(f64, f64); 5] {
    let (spread, tilt) = (2.0 * (10f64 / 7.0).sqrt(), 13.0 * 70f64.sqrt());
    let [inner, outer] = [1.0, -1.0].map(|sign| ((5.0 - sign * spread).sqrt() / 6.0, (322.0 + sign * tilt) / 1800.0));
    [(-outer.0, outer.1), (-inner.0, inner.1), (0.0, 64.0 / 225.0), inner, outer].map(|(x, weight)| (0.5 + x, weight))
}
