//! Logarithms and the exponential, within a few units in the last place, from their Taylor series.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E, SQRT_2};

use super::{Lanes, Simd};

const MANTISSA_BITS: u32 = 52;
const EXPONENT_BIAS: f64 = 1023.0;
/// Adding this to a small integer puts that integer in the low bits of the sum.
const INTEGER_SHIFT: f64 = (3u64 << (MANTISSA_BITS - 1)) as f64;

/// The leading 32 bits of ln 2, whose multiples are exact, and the rest.
const LN_2_HIGH: f64 = f64::from_bits(LN_2.to_bits() >> 21 << 21);
const LN_2_LOW: f64 = (LN_2 - LN_2_HIGH) + 2.319_046_813_846_299_6e-17;

/// 2/3, 2/5, ...: with these, `2 atanh(s) = 2 s + s^3 series(s^2)`.
const ATANH_SERIES: [f64; 9] = {
    let (mut series, mut k) = ([0.0; 9], 0);
    while k < series.len() {
        series[k] = 2.0 / (2 * k + 3) as f64;
        k += 1;
    }
    series
};

/// 1/2!, 1/3!, ...: with these, `exp(r) = 1 + r + r^2 series(r)`.
const EXP_SERIES: [f64; 12] = {
    let (mut series, mut k) = ([0.5; 12], 1);
    while k < series.len() {
        series[k] = series[k - 1] / (k + 2) as f64;
        k += 1;
    }
    series
};

impl<S: Simd> Lanes<S> {
    /// The natural logarithm of a positive, finite, normal number. Zero gives about -709, so `0 * ln(0)` is 0.
    #[inline(always)]
    pub fn ln(self) -> Self {
        let (exponent, mantissa) = self.split();
        exponent.mul_add(LN_2, (mantissa - 1.0).ln_1p_near_zero())
    }

    #[inline(always)]
    pub fn log2(self) -> Self {
        self.ln() * LOG2_E
    }

    /// `ln(1 + self)`, accurate for small values too.
    #[inline(always)]
    pub fn ln_1p(self) -> Self {
        (self + 1.0).ln_given_excess(self)
    }

    /// The logarithm of a number whose `excess` over one is known to more digits than the number holds.
    #[inline(always)]
    pub fn ln_given_excess(self, excess: Self) -> Self {
        let (exponent, mantissa) = self.split();
        exponent.mul_add(LN_2, exponent.eq(0.0).select(excess, mantissa - 1.0).ln_1p_near_zero())
    }

    /// `ln(1 + self / larger)` for a ratio from 0 to 1, at the cost of one division.
    #[inline(always)]
    pub fn ln_1p_over(self, larger: Self) -> Self {
        // Above √2, one plus the ratio is halved.
        let halved = self.gt(larger * (SQRT_2 - 1.0));
        let shift = halved.select(larger, 0.0);
        let s = (self - shift) / (larger.mul_add(2.0, self) + shift);
        let square = s.square();
        s.mul_add(square.mul_add(square.polynomial(ATANH_SERIES), 2.0), halved.select(LN_2, 0.0))
    }

    /// The exponential. Arguments are clamped to ±708, so the result is never zero or infinite.
    #[inline(always)]
    pub fn exp(self) -> Self {
        let x = self.clamp(-708.0, 708.0);
        let shifted = x.mul_add(LOG2_E, INTEGER_SHIFT + EXPONENT_BIAS);
        let exponent = shifted - (INTEGER_SHIFT + EXPONENT_BIAS);
        let rest = exponent.mul_add(-LN_2_LOW, exponent.mul_add(-LN_2_HIGH, x));
        (rest.square().mul_add(rest.polynomial(EXP_SERIES), rest) + 1.0)
            * shifted.map_bits(|bits| bits << MANTISSA_BITS)
    }

    /// The exponent and mantissa of `self = mantissa * 2^exponent`, with the mantissa between √½ and √2.
    #[inline(always)]
    fn split(self) -> (Self, Self) {
        let lowest = FRAC_1_SQRT_2.to_bits();
        let moved = self.map_bits(|bits| bits.wrapping_add(1f64.to_bits() - lowest));
        let exponent = moved.map_bits(|bits| (bits >> MANTISSA_BITS) | INTEGER_SHIFT.to_bits());
        let mantissa = moved.map_bits(|bits| (bits & ((1 << MANTISSA_BITS) - 1)) + lowest);
        (exponent - (INTEGER_SHIFT + EXPONENT_BIAS), mantissa)
    }

    #[inline(always)]
    fn ln_1p_near_zero(self) -> Self {
        let s = self / (self + 2.0);
        let square = s.square();
        // 2 s = x - s x, which leaves the rounding of s out of the leading term.
        s.mul_add(square.mul_add(square.polynomial(ATANH_SERIES), -self), self)
    }
}

/// A sum of logarithms, taken as one logarithm of a product whose exponent is kept apart so that it cannot overflow.
#[derive(Clone, Copy)]
pub struct LogSum<S: Simd> {
    exponent: Lanes<S>,
    mantissa: Lanes<S>,
}

impl<S: Simd> LogSum<S> {
    #[inline(always)]
    pub fn new(simd: S) -> Self {
        Self { exponent: Lanes::splat(simd, 0.0), mantissa: Lanes::splat(simd, 1.0) }
    }

    /// Adds the logarithm of a positive number.
    #[inline(always)]
    pub fn add(&mut self, number: Lanes<S>) {
        let (exponent, mantissa) = (self.mantissa * number).split();
        *self = Self { exponent: self.exponent + exponent, mantissa };
    }

    #[inline(always)]
    pub fn total(self) -> Lanes<S> {
        self.exponent.mul_add(LN_2, self.mantissa.ln())
    }
}
