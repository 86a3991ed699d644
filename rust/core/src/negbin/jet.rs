//! A value with its first derivatives. Factoring a matrix of these gives the derivatives of its determinant.

use crate::design::Number;
use crate::simd::{Lanes, Simd};

/// `N` is one, two or three: the value, then its slope, then its curvature.
#[derive(Clone, Copy)]
pub struct Jet<S: Simd, const N: usize = 3>(pub [Lanes<S>; N]);

impl<S: Simd, const N: usize> Jet<S, N> {
    /// The first `N` of these. The compiler drops the work on the others.
    #[inline(always)]
    pub fn new(terms: [Lanes<S>; 3]) -> Self {
        let mut kept = [terms[0]; N];
        if N > 1 {
            kept[1] = terms[1];
        }
        if N > 2 {
            kept[2] = terms[2];
        }
        Self(kept)
    }

    /// All three terms, with zero for those not kept.
    #[inline(always)]
    pub fn terms(self) -> [Lanes<S>; 3] {
        let zero = self.0[0].like(0.0);
        [self.0[0], if N > 1 { self.0[1] } else { zero }, if N > 2 { self.0[2] } else { zero }]
    }
}

impl<S: Simd, const N: usize> Number for Jet<S, N> {
    #[inline(always)]
    fn times(self, other: Self) -> Self {
        let ([f, df, ddf], [g, dg, ddg]) = (self.terms(), other.terms());
        Self::new([f * g, f.mul_add(dg, df * g), f.mul_add(ddg, (df + df).mul_add(dg, ddf * g))])
    }

    #[inline(always)]
    fn minus_product(self, first: Self, second: Self) -> Self {
        let ([f, df, ddf], [g, dg, ddg]) = (self.terms(), first.times(second).terms());
        Self::new([f - g, df - dg, ddf - ddg])
    }

    #[inline(always)]
    fn inverse(self) -> Self {
        let [f, df, ddf] = self.terms();
        let inverse = f.recip();
        let rate = df * inverse;
        Self::new([inverse, -rate * inverse, (rate.square() * 2.0 - ddf * inverse) * inverse])
    }
}
