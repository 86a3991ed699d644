//! A value with its first two derivatives. Factoring a matrix of these gives the derivatives of its determinant.

use crate::design::Number;
use crate::simd::{Lanes, Simd};

#[derive(Clone, Copy)]
pub struct Jet<S: Simd>(pub [Lanes<S>; 3]);

impl<S: Simd> Number for Jet<S> {
    #[inline(always)]
    fn times(self, Self([g, dg, ddg]): Self) -> Self {
        let Self([f, df, ddf]) = self;
        Self([f * g, f.mul_add(dg, df * g), f.mul_add(ddg, (df + df).mul_add(dg, ddf * g))])
    }

    #[inline(always)]
    fn scaled(self, factor: f64) -> Self {
        Self([self.0[0] * factor, self.0[1] * factor, self.0[2] * factor])
    }

    #[inline(always)]
    fn plus_scaled(self, Self([g, dg, ddg]): Self, factor: f64) -> Self {
        Self([g.mul_add(factor, self.0[0]), dg.mul_add(factor, self.0[1]), ddg.mul_add(factor, self.0[2])])
    }

    #[inline(always)]
    fn minus_product(self, first: Self, second: Self) -> Self {
        self.plus_scaled(first.times(second), -1.0)
    }

    #[inline(always)]
    fn inverse(self) -> Self {
        let Self([f, df, ddf]) = self;
        let inverse = f.recip();
        let rate = df * inverse;
        Self([inverse, -rate * inverse, (rate.square() * 2.0 - ddf * inverse) * inverse])
    }
}
