//! The upper tail of the F distribution, and so of Student's t and chi-squared, accurate however far out.

use ndarray::Array2;

use crate::genewise::{self, Kernel};
use crate::simd::{Lanes, STIRLING_SHIFT, Simd};
use crate::{Error, Matrix, Result, Runner, require};

/// Stands in for infinite degrees of freedom, which it equals to the last digit.
const MAX_DF: f64 = 1e18;
/// The fraction is slow just past the mean. Up to this far past it, one minus the other tail still keeps its digits.
const COMPLEMENT_REACH: f64 = 2.5;
const TOLERANCE: f64 = 1e-14;
/// The terms needed grow as the root of the smaller degrees of freedom, so this serves millions.
const MAX_TERMS: usize = 5000;
/// The least logarithm that [`Lanes::exp`] takes.
const MIN_LN: f64 = -708.0;

/// For one column each of statistics, and of their two degrees of freedom: the tail, or its logarithm.
///
/// NaN where an input is NaN or the degrees of freedom are not positive. One of the two may be infinite.
pub fn f_upper(runner: &Runner, inputs: [Matrix; 3], log: bool) -> Result<Array2<f64>> {
    require(
        inputs.iter().all(|input| input.columns() == 1),
        Error::Shape("a tail needs one statistic and two degrees of freedom"),
    )?;
    genewise::run(runner, inputs, &Upper { log })
}

struct Upper {
    log: bool,
}

impl Kernel<3> for Upper {
    type Workspace<S: Simd> = ();

    fn outputs(&self) -> usize {
        1
    }

    fn workspace<S: Simd>(&self, _: S) {}

    #[inline(always)]
    fn block<S: Simd>(&self, _: S, [f, df1, df2]: [&[Lanes<S>]; 3], (): &mut (), outputs: &mut [Lanes<S>]) {
        let (f, valid) = (f[0], f[0].eq(f[0]) & df1[0].gt(0.0) & df2[0].gt(0.0));
        let (a, b) = (valid.select(df2[0], 1.0).min(MAX_DF) * 0.5, valid.select(df1[0], 1.0).min(MAX_DF) * 0.5);
        let odds = (valid.select(f, 1.0) * (b / a)).clamp(1e-300, 1e300);
        // The tail is the incomplete beta function I_x(a, b), and the other tail is I_y(b, a).
        let x = (odds + 1.0).recip();
        let y = odds * x;
        let past_mean = a * y - b * x;
        let other = past_mean.lt(y.lt(x).select(COMPLEMENT_REACH, 0.0));
        let fraction = beta_fraction(
            other.select(b, a),
            other.select(a, b),
            other.select(y, x),
            other.select(-past_mean, past_mean),
        );
        let ln_part = fraction.ln() - a * odds.ln_1p() - b * odds.recip().ln_1p() - ln_beta(a, b);
        let part = ln_part.lt(MIN_LN).select(0.0, ln_part.exp()).min(1.0);
        let (tail, whole, none) = if self.log {
            (other.select((-part).ln_1p(), ln_part), 0.0, f64::NEG_INFINITY)
        } else {
            (other.select(1.0 - part, part), 1.0, 0.0)
        };
        outputs[0] = valid.select(f.le(0.0).select(whole, f.eq(f64::INFINITY).select(none, tail)), f64::NAN);
    }
}

/// `I_x(a, b) B(a, b) / (x^a (1 - x)^b)`, by the continued fraction of DiDonato and Morris (1992).
///
/// It takes `past_mean = a (1 - x) - b x` ready made, which spares it any cancellation when `a` is huge.
#[inline(always)]
fn beta_fraction<S: Simd>(a: Lanes<S>, b: Lanes<S>, x: Lanes<S>, past_mean: Lanes<S>) -> Lanes<S> {
    let (zero, one) = (a.like(0.0), a.like(1.0));
    let mut inverse = (a + 1.0).recip();
    // The last two convergents, as numerators and denominators.
    let (mut above, mut below) = ([zero, one], [one, a * (past_mean + 1.0) * inverse]);
    let (mut result, mut open) = ([one; 2], one.gt(0.0));
    for term in 1..=MAX_TERMS {
        let m = term as f64;
        let shared = (b - m) * x * inverse * m;
        let numerator = shared * ((a + (m - 1.0)) * inverse) * ((a + b + (m - 1.0)) * x);
        inverse = (a + (2.0 * m + 1.0)).recip();
        let denominator = ((a + m) * inverse).mul_add((2.0 - x).mul_add(m, past_mean + 1.0), shared + m);
        above = [above[1], denominator.mul_add(above[1], numerator * above[0])];
        below = [below[1], denominator.mul_add(below[1], numerator * below[0])];
        if term % 4 == 0 {
            result = [open.select(above[1], result[0]), open.select(below[1], result[1])];
            let cross = above[1] * below[0];
            open = open & (cross - above[0] * below[1]).abs().gt(cross.abs() * TOLERANCE);
            if !open.any() {
                break;
            }
            let scale = (above[1].abs() + below[1].abs()).recip();
            (above, below) = ([above[0] * scale, above[1] * scale], [below[0] * scale, below[1] * scale]);
        }
    }
    result[0] / result[1]
}

/// The two large log-gammas are subtracted in Stirling's form, so that a huge argument costs no digits.
#[inline(always)]
fn ln_beta<S: Simd>(a: Lanes<S>, b: Lanes<S>) -> Lanes<S> {
    let (small, large) = (a.min(b), a.max(b));
    let (from, to) = (large + STIRLING_SHIFT, large + small + STIRLING_SHIFT);
    let growth = (from - 0.5) * (small / from).ln_1p() + small * (to.ln() - 1.0) + to.recip().ln_gamma_tail()
        - from.recip().ln_gamma_tail();
    small.ln_gamma() - growth + ((large + small).rising().value / large.rising().value).ln()
}
