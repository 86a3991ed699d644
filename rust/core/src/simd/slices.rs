//! Sums and functions of plain slices.

use super::{Lanes, Simd, WithSimd, dispatch};

/// Sums `term(value)` in a fixed order that vectorises.
#[inline(always)]
pub fn sum_by(values: &[f64], term: impl Fn(f64) -> f64) -> f64 {
    fold_by(values, 0.0, term, |a, b| a + b)
}

/// The sum of the products, in a fixed order that vectorises.
#[inline(always)]
pub fn dot(first: &[f64], second: &[f64]) -> f64 {
    let ((whole, rest), (other, other_rest)) = (first.as_chunks::<8>(), second[..first.len()].as_chunks::<8>());
    let mut sums = [0.0; 8];
    for (first, second) in whole.iter().zip(other) {
        for i in 0..sums.len() {
            sums[i] += first[i] * second[i];
        }
    }
    rest.iter().zip(other_rest).fold(sums.iter().sum(), |sum, (a, b)| sum + a * b)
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
            let (whole, rest) = self.1.split_at_mut(self.1.len() / Lanes::<S>::WIDTH * Lanes::<S>::WIDTH);
            let mut last = Lanes::load_or(simd, rest, 1.0);
            for part in [whole, last.values_mut()] {
                for values in part.chunks_exact_mut(Lanes::<S>::WIDTH) {
                    let x = Lanes::load(simd, values);
                    let image = match self.0 {
                        Function::Ln => x.ln(),
                        Function::Ln1p => x.ln_1p(),
                        Function::Exp => x.exp(),
                        Function::LnGamma => x.ln_gamma(),
                        Function::Digamma => x.digamma(),
                        Function::Trigamma => x.trigamma(),
                    };
                    values.copy_from_slice(image.values());
                }
            }
            rest.copy_from_slice(&last.values()[..rest.len()]);
        }
    }

    dispatch(Apply(function, values));
}
