//! Vectors of numbers and of truth values, with the usual operators.

use std::ops::{Add, AddAssign, BitAnd, BitOr, Div, Mul, MulAssign, Neg, Not, Sub, SubAssign};

use super::Simd;
use super::tally::{Operation, tally};

/// One value in each vector lane. No operation lets one lane affect another, except those named for it.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Lanes<S: Simd>(S::f64s, S, [S::Alignment; 0]);

/// One truth value in each lane.
#[derive(Clone, Copy, Debug)]
pub struct Mask<S: Simd>(S::m64s, S);

/// A vector, or a number to be repeated in every lane.
pub trait Operand<S: Simd>: Copy {
    fn lanes(self, simd: S) -> Lanes<S>;
}

impl<S: Simd> Operand<S> for Lanes<S> {
    #[inline(always)]
    fn lanes(self, _: S) -> Self {
        self
    }
}

impl<S: Simd> Operand<S> for f64 {
    #[inline(always)]
    fn lanes(self, simd: S) -> Lanes<S> {
        Lanes::new(simd.splat_f64s(self), simd)
    }
}

macro_rules! binary {
    ($($(#[$doc:meta])* $name:ident -> $result:ident = $instruction:ident;)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        pub fn $name(self, other: impl Operand<S>) -> $result<S> {
            $result::new(self.1.$instruction(self.0, other.lanes(self.1).0), self.1)
        }
    )*};
}

impl<S: Simd> Lanes<S> {
    pub const WIDTH: usize = S::F64_LANES;

    #[inline(always)]
    fn new(values: S::f64s, simd: S) -> Self {
        Self(values, simd, [])
    }

    #[inline(always)]
    pub fn splat(simd: S, value: f64) -> Self {
        value.lanes(simd)
    }

    pub fn zeros(simd: S, count: usize) -> Vec<Self> {
        vec![Self::splat(simd, 0.0); count]
    }

    #[inline(always)]
    pub fn simd(self) -> S {
        self.1
    }

    /// `value` in every lane of a vector like this one.
    #[inline(always)]
    pub fn like(self, value: f64) -> Self {
        value.lanes(self.1)
    }

    /// The first `WIDTH` values of a slice.
    #[inline(always)]
    pub fn load(simd: S, values: &[f64]) -> Self {
        Self::new(bytemuck::pod_read_unaligned(bytemuck::cast_slice(&values[..Self::WIDTH])), simd)
    }

    /// Up to `WIDTH` values, and then `filler`.
    #[inline(always)]
    pub fn load_or(simd: S, values: &[f64], filler: f64) -> Self {
        if values.len() >= Self::WIDTH {
            return Self::load(simd, values);
        }
        let mut vector = Self::splat(simd, filler);
        vector.values_mut()[..values.len()].copy_from_slice(values);
        vector
    }

    #[inline(always)]
    pub fn values(&self) -> &[f64] {
        bytemuck::cast_slice(std::slice::from_ref(&self.0))
    }

    #[inline(always)]
    pub fn values_mut(&mut self) -> &mut [f64] {
        bytemuck::cast_slice_mut(std::slice::from_mut(&mut self.0))
    }

    /// The lanes of all these vectors, end to end.
    #[inline(always)]
    pub fn flatten(vectors: &[Self]) -> &[f64] {
        const { assert!(size_of::<Self>() == Self::WIDTH * size_of::<f64>()) };
        // SAFETY: by the assertion a vector is WIDTH plain f64 and nothing else; its token takes no room.
        unsafe { std::slice::from_raw_parts(vectors.as_ptr().cast(), vectors.len() * Self::WIDTH) }
    }

    /// As [`flatten`](Self::flatten).
    #[inline(always)]
    pub fn flatten_mut(vectors: &mut [Self]) -> &mut [f64] {
        const { assert!(size_of::<Self>() == Self::WIDTH * size_of::<f64>()) };
        // SAFETY: as in `flatten`.
        unsafe { std::slice::from_raw_parts_mut(vectors.as_mut_ptr().cast(), vectors.len() * Self::WIDTH) }
    }

    /// Sets every lane of these vectors to zero.
    #[inline(always)]
    pub fn clear(vectors: &mut [Self]) {
        for vector in vectors {
            *vector = vector.like(0.0);
        }
    }

    /// The sum of one vector or more.
    #[inline(always)]
    pub fn sum(vectors: &[Self]) -> Self {
        let mut sum = vectors[0];
        for &vector in &vectors[1..] {
            sum += vector;
        }
        sum
    }

    /// Applies scalar code to each lane.
    #[inline(always)]
    pub fn each(mut self, function: impl Fn(f64) -> f64) -> Self {
        for value in self.values_mut() {
            *value = function(*value);
        }
        self
    }

    /// The sum across lanes.
    #[inline(always)]
    pub fn total(self) -> f64 {
        self.1.reduce_sum_f64s(self.0)
    }

    binary! {
        /// With a NaN the result depends on the processor.
        min -> Lanes = min_f64s;
        /// With a NaN the result depends on the processor.
        max -> Lanes = max_f64s;
        lt -> Mask = less_than_f64s;
        le -> Mask = less_than_or_equal_f64s;
        gt -> Mask = greater_than_f64s;
        ge -> Mask = greater_than_or_equal_f64s;
        eq -> Mask = equal_f64s;
    }

    #[inline(always)]
    pub fn clamp(self, low: impl Operand<S>, high: impl Operand<S>) -> Self {
        self.max(low).min(high)
    }

    /// `self * factor + addend`, fused where the processor can.
    #[inline(always)]
    pub fn mul_add(self, factor: impl Operand<S>, addend: impl Operand<S>) -> Self {
        tally(Operation::Multiplication, Self::WIDTH);
        Self::new(self.1.mul_add_e_f64s(self.0, factor.lanes(self.1).0, addend.lanes(self.1).0), self.1)
    }

    #[inline(always)]
    pub fn abs(self) -> Self {
        // Pulp's own goes through a function that is not inlined.
        self.map_bits(|bits| bits & (u64::MAX >> 1))
    }

    #[inline(always)]
    pub fn sqrt(self) -> Self {
        tally(Operation::Division, Self::WIDTH);
        Self::new(self.1.sqrt_f64s(self.0), self.1)
    }

    #[inline(always)]
    pub fn square(self) -> Self {
        self * self
    }

    #[inline(always)]
    pub fn recip(self) -> Self {
        self.like(1.0) / self
    }

    /// The polynomial with these coefficients, lowest power first. Even and odd powers run as two chains.
    #[inline(always)]
    pub fn polynomial<const N: usize>(self, coefficients: [f64; N]) -> Self {
        let square = self.square();
        let (mut upper, mut lower) = (self.like(coefficients[N - 1]), self.like(coefficients[N - 2]));
        let mut left = N - 2;
        while left > 0 {
            left -= 1;
            (upper, lower) = (lower, upper.mul_add(square, coefficients[left]));
        }
        upper.mul_add(self, lower)
    }

    #[inline(always)]
    pub(super) fn map_bits(mut self, function: impl Fn(u64) -> u64) -> Self {
        for bits in bytemuck::cast_slice_mut::<f64, u64>(self.values_mut()) {
            *bits = function(*bits);
        }
        self
    }
}

macro_rules! arithmetic {
    ($($operator:ident $method:ident $instruction:ident $kind:ident;)*) => {$(
        impl<S: Simd, T: Operand<S>> $operator<T> for Lanes<S> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: T) -> Self {
                tally(Operation::$kind, Self::WIDTH);
                Self::new(self.1.$instruction(self.0, other.lanes(self.1).0), self.1)
            }
        }

        impl<S: Simd> $operator<Lanes<S>> for f64 {
            type Output = Lanes<S>;
            #[inline(always)]
            fn $method(self, other: Lanes<S>) -> Lanes<S> {
                other.like(self).$method(other)
            }
        }
    )*};
}

arithmetic! {
    Add add add_f64s Addition;
    Sub sub sub_f64s Addition;
    Mul mul mul_f64s Multiplication;
    Div div div_f64s Division;
}

macro_rules! assignment {
    ($($operator:ident $method:ident $plain:ident;)*) => {$(
        impl<S: Simd, T: Operand<S>> $operator<T> for Lanes<S> {
            #[inline(always)]
            fn $method(&mut self, other: T) {
                *self = self.$plain(other);
            }
        }
    )*};
}

assignment! { AddAssign add_assign add; SubAssign sub_assign sub; MulAssign mul_assign mul; }

impl<S: Simd> Neg for Lanes<S> {
    type Output = Self;
    #[inline(always)]
    fn neg(self) -> Self {
        Self::new(self.1.neg_f64s(self.0), self.1)
    }
}

impl<S: Simd> Mask<S> {
    #[inline(always)]
    fn new(values: S::m64s, simd: S) -> Self {
        Self(values, simd)
    }

    #[inline(always)]
    pub fn splat(simd: S, value: bool) -> Self {
        Lanes::splat(simd, f64::from(value)).gt(0.0)
    }

    #[inline(always)]
    pub fn select(self, if_true: impl Operand<S>, if_false: impl Operand<S>) -> Lanes<S> {
        Lanes::new(self.1.select_f64s(self.0, if_true.lanes(self.1).0, if_false.lanes(self.1).0), self.1)
    }

    /// One where true, zero elsewhere.
    #[inline(always)]
    pub fn count(self) -> Lanes<S> {
        self.select(1.0, 0.0)
    }

    /// Whether any lane is true.
    #[inline(always)]
    pub fn any(self) -> bool {
        self.count().total() > 0.0
    }
}

impl<S: Simd> BitAnd for Mask<S> {
    type Output = Self;
    #[inline(always)]
    fn bitand(self, other: Self) -> Self {
        Self(self.1.and_m64s(self.0, other.0), self.1)
    }
}

impl<S: Simd> BitOr for Mask<S> {
    type Output = Self;
    #[inline(always)]
    fn bitor(self, other: Self) -> Self {
        Self(self.1.or_m64s(self.0, other.0), self.1)
    }
}

impl<S: Simd> Not for Mask<S> {
    type Output = Self;
    #[inline(always)]
    fn not(self) -> Self {
        Self(self.1.not_m64s(self.0), self.1)
    }
}
