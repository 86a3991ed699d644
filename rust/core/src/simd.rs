//! Vectors of `f64` whose width is chosen at run time, so that each kernel is written once.
//!
//! Vector instructions are only emitted inside [`vectorized!`](crate::vectorized) (or a
//! [`Kernel::block`](crate::genewise::Kernel::block)) and in what is inlined into it. So small helpers are
//! `#[inline(always)]`, large ones wrap their body in `vectorized!`, and hot loops are `for` loops: a closure that the
//! compiler declines to inline runs many times slower.

mod elementary;
mod gamma;

use std::ops::{Add, AddAssign, BitAnd, BitOr, Div, Mul, MulAssign, Neg, Not, Sub, SubAssign};
use std::sync::OnceLock;

pub use elementary::LogSum;
pub use gamma::{Rising, STIRLING_SHIFT};
use pulp::Arch;
pub use pulp::{Simd, WithSimd};

/// Compiles `$body` as a function of its own, with the instructions of `$simd`.
#[macro_export]
macro_rules! vectorized {
    ($simd:expr, $body:expr) => {
        $crate::simd::within(
            $simd,
            #[inline(always)]
            || $body,
        )
    };
}

/// Lets the compiler vectorise the plain loops of `$body` with the widest instructions at hand.
#[macro_export]
macro_rules! autovectorized {
    ($body:expr) => {
        $crate::simd::widest(
            #[inline(always)]
            || $body,
        )
    };
}

/// The bound makes `body` a plain `FnOnce`. Any other closure is called through a shim that may not be inlined, and
/// then runs without the wide instructions.
#[doc(hidden)]
#[inline(always)]
pub fn widest<T>(body: impl FnOnce() -> T) -> T {
    arch().dispatch(body)
}

/// As [`widest`], with the instructions of `simd`.
#[doc(hidden)]
#[inline(always)]
pub fn within<S: Simd, T>(simd: S, body: impl FnOnce() -> T) -> T {
    simd.vectorize(body)
}

/// The widest instructions that this processor has, unless `FOLDWISE_SIMD` is `avx2` or `scalar`.
pub fn arch() -> Arch {
    static ARCH: OnceLock<Arch> = OnceLock::new();
    *ARCH.get_or_init(|| match std::env::var("FOLDWISE_SIMD").as_deref() {
        Ok("scalar") => Arch::Scalar,
        #[cfg(target_arch = "x86_64")]
        Ok("avx2") => pulp::x86::V3::try_new().map_or(Arch::Scalar, Arch::V3),
        _ => Arch::new(),
    })
}

/// The name of [`arch`].
pub fn instructions() -> &'static str {
    match arch() {
        #[cfg(target_arch = "x86_64")]
        Arch::V3(_) => "avx2",
        #[cfg(target_arch = "x86_64")]
        Arch::V4(_) => "avx512",
        #[cfg(target_arch = "aarch64")]
        Arch::Neon(_) => "neon",
        _ => "scalar",
    }
}

/// One value in each vector lane. No operation lets one lane affect another, except those named for it.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Lanes<S: Simd>(S::f64s, S);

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
        Lanes(simd.splat_f64s(self), simd)
    }
}

macro_rules! binary {
    ($($(#[$doc:meta])* $name:ident -> $result:ident = $instruction:ident;)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        pub fn $name(self, other: impl Operand<S>) -> $result<S> {
            $result(self.1.$instruction(self.0, other.lanes(self.1).0), self.1)
        }
    )*};
}

impl<S: Simd> Lanes<S> {
    pub const WIDTH: usize = S::F64_LANES;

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
        Self(bytemuck::pod_read_unaligned(bytemuck::cast_slice(&values[..Self::WIDTH])), simd)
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
    pub fn flatten_mut(vectors: &mut [Self]) -> &mut [f64] {
        const { assert!(size_of::<Self>() == Self::WIDTH * size_of::<f64>()) };
        // SAFETY: by the assertion a vector is WIDTH plain f64 and nothing else; its token takes no room.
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
        Self(self.1.mul_add_e_f64s(self.0, factor.lanes(self.1).0, addend.lanes(self.1).0), self.1)
    }

    #[inline(always)]
    pub fn abs(self) -> Self {
        // Pulp's own goes through a function that is not inlined.
        self.map_bits(|bits| bits & (u64::MAX >> 1))
    }

    #[inline(always)]
    pub fn sqrt(self) -> Self {
        Self(self.1.sqrt_f64s(self.0), self.1)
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
    fn map_bits(mut self, function: impl Fn(u64) -> u64) -> Self {
        for bits in bytemuck::cast_slice_mut::<f64, u64>(self.values_mut()) {
            *bits = function(*bits);
        }
        self
    }
}

macro_rules! arithmetic {
    ($($operator:ident $method:ident $instruction:ident;)*) => {$(
        impl<S: Simd, T: Operand<S>> $operator<T> for Lanes<S> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: T) -> Self {
                Self(self.1.$instruction(self.0, other.lanes(self.1).0), self.1)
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

arithmetic! { Add add add_f64s; Sub sub sub_f64s; Mul mul mul_f64s; Div div div_f64s; }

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
        Self(self.1.neg_f64s(self.0), self.1)
    }
}

impl<S: Simd> Mask<S> {
    #[inline(always)]
    pub fn splat(simd: S, value: bool) -> Self {
        Lanes::splat(simd, f64::from(value)).gt(0.0)
    }

    #[inline(always)]
    pub fn select(self, if_true: impl Operand<S>, if_false: impl Operand<S>) -> Lanes<S> {
        Lanes(self.1.select_f64s(self.0, if_true.lanes(self.1).0, if_false.lanes(self.1).0), self.1)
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

/// Sums `term(value)` in a fixed order that vectorises.
#[inline(always)]
pub fn sum_by(values: &[f64], term: impl Fn(f64) -> f64) -> f64 {
    fold_by(values, 0.0, term, |a, b| a + b)
}

/// The least and the greatest value, passing over NaN.
#[inline(always)]
pub fn extremes(values: &[f64]) -> (f64, f64) {
    let least = fold_by(values, f64::INFINITY, |x| x, |least, x| if x < least { x } else { least });
    (least, fold_by(values, f64::NEG_INFINITY, |x| x, |most, x| if x > most { x } else { most }))
}

#[inline(always)]
fn fold_by(values: &[f64], start: f64, term: impl Fn(f64) -> f64, join: impl Fn(f64, f64) -> f64) -> f64 {
    let (whole, rest) = values.as_chunks::<16>();
    let mut partial = [start; 16];
    for chunk in whole {
        for (partial, &value) in partial.iter_mut().zip(chunk) {
            *partial = join(*partial, term(value));
        }
    }
    rest.iter().fold(partial.into_iter().fold(start, &join), |total, &value| join(total, term(value)))
}

/// A function of one positive number (any number for `Exp`) that [`apply`] can run over a slice.
#[derive(Clone, Copy, Debug)]
pub enum Function {
    Ln,
    Ln1p,
    Exp,
    LnGamma,
    Digamma,
    Trigamma,
}

/// Replaces each value by its image under `function`.
pub fn apply(function: Function, values: &mut [f64]) {
    struct Apply<'a>(Function, &'a mut [f64]);

    impl WithSimd for Apply<'_> {
        type Output = ();

        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) {
            let (whole, rest) = S::as_mut_simd_f64s(self.1);
            let mut last = [simd.partial_load_f64s(rest)];
            for part in [whole, &mut last] {
                for vector in part {
                    let x = Lanes(*vector, simd);
                    let image = match self.0 {
                        Function::Ln => x.ln(),
                        Function::Ln1p => x.ln_1p(),
                        Function::Exp => x.exp(),
                        Function::LnGamma => x.ln_gamma(),
                        Function::Digamma => x.digamma(),
                        Function::Trigamma => x.trigamma(),
                    };
                    *vector = image.0;
                }
            }
            simd.partial_store_f64s(rest, last[0]);
        }
    }

    arch().dispatch(Apply(function, values));
}
