//! The log-likelihood of one count, as three parts:
//! [`mean_part`](Dispersion::mean_part) + [`count_part`](Dispersion::count_part) − ln count!.
//!
//! The forms avoid subtracting large, nearly equal terms, both for huge counts and near the Poisson limit.

use super::{Block, Means};
use crate::simd::{Lanes, LogSum, STIRLING_SHIFT, Simd};

/// Stands in for zero: Poisson to the last digit, for any count below 1e14.
const MIN_DISPERSION: f64 = 1e-30;

/// The derivatives raise the gamma functions' arguments by only this, which leaves each count's slope right to 1e-8.
const SHORT_SHIFT: f64 = 4.0;
/// This many counts share a logarithm.
const BATCH: usize = 4;

/// A dispersion, with what all the counts of its gene share.
#[derive(Clone, Copy)]
pub struct Dispersion<S: Simd> {
    pub value: Lanes<S>,
    pub log: Lanes<S>,
    /// One over the dispersion.
    pub size: Lanes<S>,
}

/// The gamma functions of a dispersion's size, from which those of `size + count` are subtracted.
#[derive(Clone, Copy)]
pub struct Baseline<S: Simd> {
    inverse: Lanes<S>,
    log_less_one: Lanes<S>,
    inverse_rising: Lanes<S>,
    /// The corrections to Stirling's formula for log-gamma and digamma.
    rests: [Lanes<S>; 2],
}

impl<S: Simd> Dispersion<S> {
    #[inline(always)]
    pub fn new(value: Lanes<S>) -> Self {
        let value = value.max(MIN_DISPERSION);
        Self { value, log: value.ln(), size: value.recip() }
    }

    #[inline(always)]
    pub fn from_log(log: Lanes<S>) -> Self {
        let value = log.exp();
        Self { value, log, size: value.recip() }
    }

    /// The Poisson variance over the whole variance.
    #[inline(always)]
    pub fn poisson_share(self, mean: Lanes<S>) -> Lanes<S> {
        self.value.mul_add(mean, 1.0).recip()
    }

    /// What a count is expected to tell of the log of its mean.
    #[inline(always)]
    pub fn information(self, mean: Lanes<S>) -> Lanes<S> {
        mean * self.poisson_share(mean)
    }

    /// `count ln t - (count + size) ln(1 + t)` with `t = dispersion * mean`: all that depends on the mean.
    #[inline(always)]
    pub fn mean_part(self, count: Lanes<S>, mean: Lanes<S>, log_mean: Lanes<S>) -> Lanes<S> {
        self.mean_part_and_log(count, mean, log_mean)[0]
    }

    /// Also `ln(1 + t)`.
    #[inline(always)]
    fn mean_part_and_log(self, count: Lanes<S>, mean: Lanes<S>, log_mean: Lanes<S>) -> [Lanes<S>; 2] {
        // Of ln(1 + t) and ln(1 + 1/t), the smaller is computed, and the other exceeds it by |ln t|.
        let (t, log_t) = (self.value * mean, self.log + log_mean);
        let (smaller, large) = (t.min(1.0).ln_1p_over(t.max(1.0)), t.gt(1.0));
        [
            large.select(-self.size, count).mul_add(log_t, -((count + self.size) * smaller)),
            smaller + large.select(log_t, 0.0),
        ]
    }

    /// The weighted sum of [`mean_part`](Self::mean_part) over the samples.
    #[inline(always)]
    pub fn mean_parts(self, block: Block<S>, means: &Means<S>) -> Lanes<S> {
        let mut sum = self.value.like(0.0);
        for (((&count, &weight), &mean), &log) in
            block.counts.iter().zip(block.weights).zip(&means.values).zip(&means.logs)
        {
            sum = self.mean_part(count, mean, log).mul_add(weight, sum);
        }
        sum
    }

    /// Twice what the log-likelihood would gain if the mean were the count.
    #[inline(always)]
    pub fn deviance(self, count: Lanes<S>, mean: Lanes<S>) -> Lanes<S> {
        let mean = mean.max(1e-200);
        let (seen, expected) = (self.value.mul_add(count, 1.0), self.value.mul_add(mean, 1.0));
        let scale = (seen * expected * mean).recip();
        let (over_expected, over_rest) = (scale * seen * mean, scale * expected);
        let gap = count - mean;
        let own = (count * expected * over_rest).ln_given_excess(gap * over_rest);
        let sizes = (seen * over_expected).ln_given_excess(gap * self.value * over_expected);
        ((count * own - self.size * sizes) * 2.0).max(0.0)
    }

    #[inline(always)]
    pub fn baseline(self) -> Baseline<S> {
        let shifted = self.size + STIRLING_SHIFT;
        let (inverse, inverse_rising) = (shifted.recip(), self.size.rising().value.recip());
        Baseline {
            inverse,
            log_less_one: shifted.ln() - 1.0,
            inverse_rising,
            rests: [inverse.ln_gamma_tail(), digamma_rest(self.size, inverse, inverse_rising)],
        }
    }

    /// `ln Γ(count + size) - ln Γ(size)`.
    #[inline(always)]
    pub fn count_part(self, baseline: &Baseline<S>, count: Lanes<S>) -> Lanes<S> {
        let (shifted, ratio) = self.shifted_count_part(baseline, count);
        shifted - ratio.ln()
    }

    /// The weighted sum of [`count_part`](Self::count_part) over the samples.
    #[inline(always)]
    pub fn count_parts(self, baseline: &Baseline<S>, block: Block<S>) -> Lanes<S> {
        let (mut sum, mut ratios) = (self.value.like(0.0), LogSum::new(self.value.simd()));
        if block.weighted {
            for (&count, &weight) in block.counts.iter().zip(block.weights) {
                sum = self.count_part(baseline, count).mul_add(weight, sum);
            }
            return sum;
        }
        for &count in block.counts {
            let (shifted, ratio) = self.shifted_count_part(baseline, count);
            sum += shifted;
            ratios.add(ratio);
        }
        sum - ratios.total()
    }

    /// The count part at a size raised for Stirling's series, and the ratio by which that overstates its exponential.
    #[inline(always)]
    fn shifted_count_part(self, baseline: &Baseline<S>, count: Lanes<S>) -> (Lanes<S>, Lanes<S>) {
        let shifted = count + self.size + STIRLING_SHIFT;
        self.shifted_given(baseline, count, (count * baseline.inverse).ln_1p(), shifted.recip())
    }

    /// Given the log of the ratio of the raised sizes, with the count and without, and the inverse of the first.
    #[inline(always)]
    fn shifted_given(
        self,
        baseline: &Baseline<S>,
        count: Lanes<S>,
        log: Lanes<S>,
        inverse: Lanes<S>,
    ) -> (Lanes<S>, Lanes<S>) {
        let x = count + self.size;
        let stirling = (x + (STIRLING_SHIFT - 0.5)).mul_add(log, count * baseline.log_less_one);
        (stirling + (inverse.ln_gamma_tail() - baseline.rests[0]), x.rising().value * baseline.inverse_rising)
    }

    /// The log-likelihood without its log factorials, and its slope by the log of the dispersion. The two share their
    /// logarithms, which pass through `logs`. The block must have no weights.
    #[inline(always)]
    pub fn value_and_slope(
        self,
        baseline: &Baseline<S>,
        block: Block<S>,
        means: &Means<S>,
        logs: &mut [[Lanes<S>; 2]],
    ) -> [Lanes<S>; 2] {
        let ([mut value, mut slope], mut ratios) = ([self.value.like(0.0); 2], LogSum::new(self.value.simd()));
        for (((&count, &mean), &log), logs) in block.counts.iter().zip(&means.values).zip(&means.logs).zip(&mut *logs) {
            let [part, log] = self.mean_part_and_log(count, mean, log);
            (value, logs[0]) = (value + part, log);
        }
        for (&count, logs) in block.counts.iter().zip(&mut *logs) {
            logs[1] = (count * baseline.inverse).ln_1p();
        }
        for ((&count, &mean), &[of_mean, of_count]) in block.counts.iter().zip(&means.values).zip(&*logs) {
            let x = count + self.size;
            let (shifted, rising) = (x + STIRLING_SHIFT, x.rising().value);
            let both = (shifted * rising).recip();
            let (part, ratio) = self.shifted_given(baseline, count, of_count, both * rising);
            value += part;
            ratios.add(ratio);
            let rest = digamma_rest(x, both * rising, both * shifted) - baseline.rests[1];
            slope += (count - mean) * self.poisson_share(mean) - self.size * (of_count - of_mean - rest);
        }
        [value - ratios.total(), slope]
    }

    /// The first two derivatives of the log-likelihood by the log of the dispersion.
    ///
    /// With `r` for the size, a count's slope is `(count - mean) / (1 + t) - r (ψ(count + r) - ψ(r) - ln(1 + t))`.
    #[inline(always)]
    pub fn derivatives(self, block: Block<S>, means: &Means<S>) -> [Lanes<S>; 2] {
        let (zero, batch) = (self.value.like(0.0), if block.weighted { 1 } else { BATCH });
        let [base_inverse, base_digamma, base_trigamma] = short_rests(self.size);
        let [mut gap, mut trigamma_gap, mut slope, mut curvature] = [zero; 4];
        for (&count, &weight) in block.counts.iter().zip(block.weights) {
            let [inverse, digamma, trigamma] = short_rests(count + self.size);
            gap = (base_digamma - digamma).mul_add(weight, gap);
            trigamma_gap = (trigamma - base_trigamma - count * base_inverse * inverse).mul_add(weight, trigamma_gap);
        }
        for ((counts, means), weights) in
            block.counts.chunks(batch).zip(means.values.chunks(batch)).zip(block.weights.chunks(batch))
        {
            // The logarithms in the digammas and ln(1 + t) nearly cancel, so their ratio's excess over one is kept too.
            let (mut product, mut excess, weight) = (zero.like(1.0), zero, weights[0]);
            for (&count, &mean) in counts.iter().zip(means) {
                let (t, share, raised) = (self.value * mean, self.poisson_share(mean), count * base_inverse);
                (product, excess) =
                    (product * raised.mul_add(share, share), ((raised - t) * share).mul_add(product, excess));
                let residual = (count - mean) * share;
                slope = residual.mul_add(weight, slope);
                curvature = (mean - residual * t).mul_add(share * weight, curvature);
            }
            gap = product.ln_given_excess(excess).mul_add(weight, gap);
        }
        [slope - self.size * gap, self.size * self.size.mul_add(trigamma_gap, gap) + curvature]
    }
}

/// `ln z - ψ(x)` for `z = x + STIRLING_SHIFT`, given the inverses of `z` and of the rising product.
#[inline(always)]
fn digamma_rest<S: Simd>(x: Lanes<S>, inverse: Lanes<S>, inverse_rising: Lanes<S>) -> Lanes<S> {
    inverse.digamma_tail() + x.rising().slope * inverse_rising
}

/// `1 / z`, `ln z - ψ(x)` and `ψ'(x) - 1 / z`, for `z = x + SHORT_SHIFT`.
#[inline(always)]
fn short_rests<S: Simd>(x: Lanes<S>) -> [Lanes<S>; 3] {
    // With u = x (x + 3), the product x (x + 1) (x + 2) (x + 3) is u (u + 2).
    let (z, u) = (x + SHORT_SHIFT, x * (x + 3.0));
    let rising = u * (u + 2.0);
    let both = (z * rising).recip();
    let (inverse, inverse_rising) = (both * rising, both * z);
    let (square, harmonic) = (inverse.square(), x.mul_add(4.0, 6.0) * (u + 1.0) * inverse_rising);
    let digamma = square.polynomial([1.0 / 12.0, -1.0 / 120.0, 1.0 / 252.0, -1.0 / 240.0]).mul_add(inverse, 0.5);
    let trigamma = square.polynomial([1.0 / 6.0, -1.0 / 30.0, 1.0 / 42.0]).mul_add(inverse, 0.5);
    let squares = harmonic.mul_add(harmonic, u.mul_add(-12.0, -22.0) * inverse_rising);
    [inverse, digamma.mul_add(inverse, harmonic), trigamma.mul_add(square, squares)]
}
