//! Vectors of `f64` whose width is chosen at run time, so that each kernel is written once.
//!
//! Vector instructions are only emitted inside [`vectorized!`](crate::vectorized) (or a
//! [`Kernel::block`](crate::genewise::Kernel::block)) and in what is inlined into it. So small helpers are
//! `#[inline(always)]`, large ones wrap their body in `vectorized!`, and hot loops are `for` loops: a closure that the
//! compiler declines to inline runs many times slower.

mod elementary;
mod gamma;
mod lanes;
mod slices;
pub mod tally;

use std::fmt::Debug;
use std::sync::OnceLock;

pub use elementary::LogSum;
pub use gamma::{Rising, STIRLING_SHIFT};
pub use lanes::{Lanes, Mask, Operand};
use pulp::Arch;
pub use slices::{Function, apply, dot, extremes, sum_by};

/// A set of vector instructions.
pub trait Simd: pulp::Simd {
    /// What vectors are aligned as, so that none straddles two cache lines.
    type Alignment: Copy + Debug + Send + Sync;
}

#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
pub struct CacheLine;

impl Simd for pulp::Scalar {
    type Alignment = f64;
}

#[cfg(target_arch = "x86_64")]
impl Simd for pulp::x86::V3_512b {
    type Alignment = CacheLine;
}

#[cfg(target_arch = "x86_64")]
impl Simd for pulp::x86::V4 {
    type Alignment = CacheLine;
}

#[cfg(target_arch = "aarch64")]
impl Simd for pulp::aarch64::Neon {
    type Alignment = u128;
}

/// Work that is written once for any instructions.
pub trait WithSimd {
    type Output;

    /// Must be `#[inline(always)]` if it holds vector code of its own.
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output;
}

/// Runs `work` with the widest instructions at hand.
pub fn dispatch<W: WithSimd>(work: W) -> W::Output {
    fn run<S: Simd, W: WithSimd>(simd: S, work: W) -> W::Output {
        crate::vectorized!(simd, work.with_simd(simd))
    }
    match arch() {
        // Two registers at a time hide the latency of the long chains in logarithms and exponentials. The vectors are
        // then as wide as those of AVX-512, so both take the same steps.
        #[cfg(target_arch = "x86_64")]
        Arch::V3(simd) => run(pulp::x86::V3_512b(simd), work),
        #[cfg(target_arch = "x86_64")]
        Arch::V4(simd) => run(simd, work),
        #[cfg(target_arch = "aarch64")]
        Arch::Neon(simd) => run(simd, work),
        _ => run(pulp::Scalar, work),
    }
}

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
fn arch() -> Arch {
    static ARCH: OnceLock<Arch> = OnceLock::new();
    *ARCH.get_or_init(|| match std::env::var("FOLDWISE_SIMD").as_deref() {
        Ok("scalar") => Arch::Scalar,
        #[cfg(target_arch = "x86_64")]
        Ok("avx2") => pulp::x86::V3::try_new().map_or(Arch::Scalar, Arch::V3),
        _ => Arch::new(),
    })
}

/// The name of the instructions in use.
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
