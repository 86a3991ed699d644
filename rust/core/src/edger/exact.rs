//! The tail sums of the exact negative binomial test (Robinson and Smyth, 2008).
//!
//! Given the total of two groups with one mean and dispersion, the first group's sum is beta-binomial.

use super::sums::{factorial_rest, gamma_rest, one, quadrature};
use crate::fields::{Column, Fields};
use crate::genewise::map_rows;
use crate::{Error, Matrix, Result, Runner, require};

/// Smaller dispersions are Poisson to every digit.
const MIN_DISPERSION: f64 = 1e-30;
/// Where the terms take this many steps to change by a factor of e, an integral gives their sum to about 1e-12.
const SMOOTH: f64 = 300.0;
/// Terms are added this many at a time, between looks at what is left.
const BATCH: usize = 32;

/// The chances that the first group's sum is at most, and at least, what it is.
pub struct Tails {
    pub lower: Column,
    pub upper: Column,
}

/// For each row of two whole sums and a dispersion: the probabilities that the first sum is at most and at least what
/// it is. Only the tail beyond the sum, seen from its mean, is summed; the other is the complement.
pub fn exact_tails(runner: &Runner, rows: Matrix, samples: [f64; 2]) -> Result<Tails> {
    require(rows.columns() == 3, Error::Shape("each gene needs two sums and a dispersion"))?;
    let table = map_rows(runner, &[rows], 2, quadrature, |rule, _, row, tails| {
        let (sums, size) = ([row[0], row[1]], 1.0 / row[2].max(MIN_DISPERSION));
        let low = usize::from(sums[0] * samples[1] > sums[1] * samples[0]);
        let split = Split { total: sums[0] + sums[1], own: samples[low] * size, other: samples[1 - low] * size };
        let (log_point, multiple) = split.lower_tail(sums[low], rule);
        tails[low] = (log_point + multiple.ln()).exp().min(1.0);
        tails[1 - low] = (1.0 - tails[low] + log_point.exp()).min(1.0);
    })?;
    let mut table = Fields::from(table);
    Ok(Tails { lower: table.column(), upper: table.column() })
}

/// How a total is split between two groups with these negative binomial sizes.
struct Split {
    total: f64,
    own: f64,
    other: f64,
}

impl Split {
    /// The log probability of `x`, as a deviance and small terms, so that nothing large cancels.
    fn log_probability(&self, x: f64) -> f64 {
        let Self { total, own, other } = *self;
        let (y, sizes) = (total - x, own + other);
        let all = total + sizes;
        let (p, q, excess) = ((x + own) / all, (y + other) / all, (x * other - y * own) / all);
        let cells =
            [(x, total * p, excess), (y, total * q, -excess), (own, sizes * p, -excess), (other, sizes * q, excess)];
        let half_deviance = cells.into_iter().filter(|cell| cell.0 > 0.0).map(|(seen, expected, excess)| {
            seen * if excess.abs() < expected / 2.0 { (excess / expected).ln_1p() } else { (seen / expected).ln() }
        });
        let (gamma, factorial) = (|z| gamma_rest(one(z)).total(), |n| factorial_rest(one(n)).total());
        let ways = factorial(total) - factorial(x) - factorial(y);
        let betas = gamma(x + own) + gamma(y + other) - gamma(all) + gamma(sizes) - gamma(own) - gamma(other);
        ways + betas - half_deviance.sum::<f64>()
    }

    /// The probability of `x - 1` over that of `x`.
    fn ratio(&self, x: f64) -> f64 {
        x * (self.total - x + self.other) / ((x - 1.0 + self.own) * (self.total - x + 1.0))
    }

    /// About how many steps it takes, near `x`, for the terms to change by a factor of e.
    fn scale(&self, x: f64) -> f64 {
        let y = self.total - x;
        let bend = |count: f64, size: f64| ((size - 1.0) / ((count + 1.0) * (count + size))).abs();
        let change = (self.ratio(x) - 1.0).abs().max(2.0 * (bend(x, self.own) + bend(y, self.other)).sqrt());
        change.recip().min(x.min(y) / 4.0)
    }

    /// The log probability of `x`, and the probability of `x` or less as a multiple of that.
    fn lower_tail(&self, mut x: f64, rule: &[(f64, f64)]) -> (f64, f64) {
        let anchor = self.log_probability(x);
        let at = |x: f64| (self.log_probability(x) - anchor).exp();
        let (mut term, mut sum) = (1.0, 1.0);
        // Terms past the mode keep falling, unless a size below one piles probability on zero. A tail that starts this
        // far down is zero in floating point.
        while x > 0.0 && anchor > -1e4 && (self.own < 1.0 || term * x > 1e-16 * sum) {
            let width = self.scale(x).floor();
            if width < SMOOTH {
                for _ in 0..BATCH.min(x as usize) {
                    term *= self.ratio(x);
                    sum += term;
                    x -= 1.0;
                }
            } else {
                // Euler-Maclaurin: the integral from half a step beyond each end, and a correction for the slopes.
                let integral: f64 = rule.iter().map(|(node, weight)| weight * at(x - 0.5 - node * width)).sum();
                let slope_above = term * (1.0 - self.ratio(x));
                x -= width;
                term = at(x);
                sum += width * integral + (term * (1.0 - self.ratio(x)) - slope_above) / 24.0;
            }
        }
        (anchor, sum)
    }
}
