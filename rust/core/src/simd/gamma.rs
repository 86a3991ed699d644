//! The log-gamma function and its first two derivatives, for arguments from 1e-100 to 1e18.
//!
//! Every argument is raised by [`STIRLING_SHIFT`], needed or not, so that no lane takes a branch. Errors are about
//! 1e-14, absolute below 1 and relative above.

use std::f64::consts::TAU;

use super::{Lanes, Simd};

/// From here up, the asymptotic series below have converged.
pub const STIRLING_SHIFT: f64 = 8.0;

/// The Bernoulli numbers B2, B4, ..., B14.
const BERNOULLI: [f64; 7] = [1.0 / 6.0, -1.0 / 30.0, 1.0 / 42.0, -1.0 / 30.0, 5.0 / 66.0, -691.0 / 2730.0, 7.0 / 6.0];

/// The coefficients of Stirling's series for the `order`-th derivative of log-gamma, without their sign.
const fn stirling(order: usize) -> [f64; 7] {
    let (mut series, mut k) = (BERNOULLI, 0);
    while k < series.len() {
        let index = 2 * k + 2;
        series[k] /= [index * (index - 1), index, 1][order] as f64;
        k += 1;
    }
    series
}

/// The product `x (x + 1) ... (x + 7)`, by which Γ(x + 8) exceeds Γ(x), and its first two derivatives.
#[derive(Clone, Copy)]
pub struct Rising<S: Simd> {
    pub value: Lanes<S>,
    pub slope: Lanes<S>,
    pub curvature: Lanes<S>,
}

impl<S: Simd> Lanes<S> {
    #[inline(always)]
    pub fn rising(self) -> Rising<S> {
        // Pairing the factors from both ends gives t (t + 6) (t + 10) (t + 12).
        let t = self * (self + 7.0);
        let t_slope = self.mul_add(2.0, 7.0);
        let by_t = t.mul_add(4.0, 84.0).mul_add(t, 504.0).mul_add(t, 720.0);
        let twice_by_t = t.mul_add(12.0, 168.0).mul_add(t, 504.0);
        Rising {
            value: (t + 28.0).mul_add(t, 252.0).mul_add(t, 720.0) * t,
            slope: by_t * t_slope,
            curvature: twice_by_t.mul_add(t_slope.square(), by_t + by_t),
        }
    }

    /// `ln Γ(z) - (z - ½) ln z + z - ½ ln 2π`, from `self = 1 / z` with `z` at least [`STIRLING_SHIFT`].
    #[inline(always)]
    pub fn ln_gamma_tail(self) -> Self {
        self * self.square().polynomial(const { stirling(0) })
    }

    /// `ln z - ψ(z)`, from `self = 1 / z` with `z` at least [`STIRLING_SHIFT`].
    #[inline(always)]
    pub fn digamma_tail(self) -> Self {
        self * self.mul_add(self.square().polynomial(const { stirling(1) }), 0.5)
    }

    /// `ψ'(z) - 1 / z`, from `self = 1 / z` with `z` at least [`STIRLING_SHIFT`].
    #[inline(always)]
    pub fn trigamma_tail(self) -> Self {
        self.square() * self.mul_add(self.square().polynomial(const { stirling(2) }), 0.5)
    }

    #[inline(always)]
    pub fn ln_gamma(self) -> Self {
        let z = self + STIRLING_SHIFT;
        (z - 0.5).mul_add(z.ln(), z.recip().ln_gamma_tail() - z) - (self.rising().value * TAU.sqrt().recip()).ln()
    }

    #[inline(always)]
    pub fn digamma(self) -> Self {
        let (z, rising) = (self + STIRLING_SHIFT, self.rising());
        z.ln() - z.recip().digamma_tail() - rising.slope / rising.value
    }

    #[inline(always)]
    pub fn trigamma(self) -> Self {
        let (inverse, rising) = ((self + STIRLING_SHIFT).recip(), self.rising());
        let scale = rising.value.recip();
        inverse + inverse.trigamma_tail() + ((rising.slope * scale).square() - rising.curvature * scale)
    }
}
