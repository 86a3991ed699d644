//! The distributions of rank statistics when the groups do not differ.

use std::f64::consts::FRAC_1_SQRT_2;
use std::sync::OnceLock;

use super::tied::Untied;
use crate::{Error, Result, require};

/// R's `wilcox.test` is exact below this many samples a group.
const EXACT_BELOW: usize = 50;
/// With ties each gene needs a table of its own, so past this many samples or pairs those genes are approximated.
const MAX_EXACT_WITH_TIES: usize = 200;
/// The exact table of signed ranks grows as the cube of the pairs, and its far tail underflows.
const MAX_EXACT_PAIRS: usize = 1000;
/// The steps that an exact table of rank sums may take: about two seconds.
const MAX_EXACT_STEPS: f64 = 1e9;

/// The direction in which the first group is expected to differ.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Alternative {
    #[default]
    TwoSided,
    Greater,
    Less,
}

impl Alternative {
    /// The p-value of a standard normal statistic.
    pub fn normal(self, z: f64) -> f64 {
        match self {
            Self::TwoSided => libm::erfc(z.abs() * FRAC_1_SQRT_2),
            Self::Greater => 0.5 * libm::erfc(z * FRAC_1_SQRT_2),
            Self::Less => 0.5 * libm::erfc(-z * FRAC_1_SQRT_2),
        }
    }

    /// The p-value from the chances of a statistic as small, and as large.
    pub(super) fn of_tails(self, less: f64, greater: f64) -> f64 {
        match self {
            Self::TwoSided => 2.0 * less.min(greater),
            Self::Greater => greater,
            Self::Less => less,
        }
        .min(1.0)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub alternative: Alternative,
    /// Whether p-values are exact. `None` follows R: below 50 samples a group.
    pub exact: Option<bool>,
    /// Whether the normal approximation corrects for continuity.
    pub continuity: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { alternative: Alternative::TwoSided, exact: None, continuity: true }
    }
}

/// Turns a symmetric, whole-numbered statistic into a p-value.
pub struct Null {
    pub(super) options: Options,
    pub(super) samples: Samples,
    /// Without ties, the chance of each value or less, from zero up. Empty if the test is never exact.
    cumulative: Vec<f64>,
    untied: OnceLock<Untied>,
}

#[derive(Clone, Copy)]
pub(super) enum Samples {
    Groups { first: usize, second: usize },
    Pairs(usize),
}

impl Null {
    /// For the Mann-Whitney U of groups of these sizes.
    pub fn rank_sum(first: usize, second: usize, options: Options) -> Result<Self> {
        let (small, large, mut ways) = (first.min(second), first.max(second), Vec::new());
        if options.exact.unwrap_or(large < EXACT_BELOW) {
            ways = ways_to_each_u(small, large).ok_or(Error::GroupsTooLarge { first, second })?;
        }
        Ok(Self::new(options, Samples::Groups { first, second }, ways))
    }

    /// For the sum of the positive ranks of so many pairs.
    pub fn signed_rank(pairs: usize, options: Options) -> Result<Self> {
        let exact = options.exact.unwrap_or(pairs < EXACT_BELOW);
        require(!exact || pairs <= MAX_EXACT_PAIRS, Error::TooManyPairs { pairs, limit: MAX_EXACT_PAIRS })?;
        Ok(Self::new(options, Samples::Pairs(pairs), if exact { subset_sums(1..=pairs) } else { Vec::new() }))
    }

    fn new(options: Options, samples: Samples, ways: Vec<f64>) -> Self {
        Self { options, samples, cumulative: cumulative_shares(ways), untied: OnceLock::new() }
    }

    /// Whether genes with ties need a [`Conditional`](super::Conditional) distribution.
    pub fn is_exact_with_ties(&self) -> bool {
        let size = match self.samples {
            Samples::Groups { first, second } => first + second,
            Samples::Pairs(pairs) => pairs,
        };
        !self.cumulative.is_empty() && size <= MAX_EXACT_WITH_TIES
    }

    pub(super) fn untied(&self, first: usize, second: usize) -> &Untied {
        self.untied.get_or_init(|| Untied::new(first, second))
    }

    /// The chance of each value of the statistic or less, from zero up. Empty if the test is never exact.
    pub fn cumulative(&self) -> &[f64] {
        &self.cumulative
    }

    /// The p-value of a statistic that lies `excess` above its mean. One for a gene that does not vary. With ties,
    /// the normal approximation.
    pub fn pvalue(&self, excess: f64, variance: f64, tied: bool) -> f64 {
        let Options { alternative, continuity, .. } = self.options;
        if variance <= 0.0 {
            return 1.0;
        }
        let (towards, sides) = match alternative {
            Alternative::TwoSided => (excess.abs(), 2.0),
            Alternative::Greater => (excess, 1.0),
            Alternative::Less => (-excess, 1.0),
        };
        let tail = if tied || self.cumulative.is_empty() {
            Alternative::Greater.normal((towards - if continuity { 0.5 } else { 0.0 }) / variance.sqrt())
        } else {
            self.cumulative[((self.cumulative.len() - 1) as f64 / 2.0 - towards) as usize]
        };
        (sides * tail).min(1.0)
    }
}

/// The number of subsets of `ranks` that have each sum.
pub(super) fn subset_sums(ranks: impl Iterator<Item = usize>) -> Vec<f64> {
    let mut ways = vec![1.0];
    for rank in ranks {
        ways.resize(ways.len() + rank, 0.0);
        (rank..ways.len()).rev().for_each(|sum| ways[sum] += ways[sum - rank]);
    }
    ways
}

pub(super) fn cumulative_shares(mut ways: Vec<f64>) -> Vec<f64> {
    (1..ways.len()).for_each(|i| ways[i] += ways[i - 1]);
    let total = ways.last().copied().unwrap_or(1.0);
    ways.iter_mut().for_each(|ways| *ways /= total);
    ways
}

/// The number of splits that give each U, or `None` past the limits.
///
/// They are the coefficients of a Gaussian binomial, found in integers of as many words as they need: floats would lose
/// them to cancellation. Steps on the way may wrap around, which the end result does not mind.
fn ways_to_each_u(small: usize, large: usize) -> Option<Vec<f64>> {
    let bits: f64 = (1..=small).map(|i| ((large + i) as f64 / i as f64).log2()).sum();
    let (words, most) = ((bits + 1.0) as usize / 64 + 1, small.checked_mul(large)?);
    let length = most / 2 + 1;
    if bits >= f64::from(f64::MAX_EXP - 1) || small.max(16) as f64 * length as f64 * words as f64 > MAX_EXACT_STEPS {
        return None;
    }
    let mut ways = vec![0u64; length * words];
    ways[0] = 1;
    let mut add = |to: usize, from: usize, negated: bool| {
        let (flip, mut carry) = (if negated { u64::MAX } else { 0 }, u128::from(negated));
        for word in 0..words {
            carry += u128::from(ways[to * words + word]) + u128::from(ways[from * words + word] ^ flip);
            (ways[to * words + word], carry) = (carry as u64, carry >> 64);
        }
    };
    for i in 1..=small {
        let end = length.min(i * large + 1);
        (large + i..end).rev().for_each(|u| add(u, u - large - i, true));
        (i..end).for_each(|u| add(u, u - i, false));
    }
    let as_float = |words: &[u64]| words.iter().rev().fold(0.0, |high, &word| high * 2f64.powi(64) + word as f64);
    let lower: Vec<f64> = ways.chunks(words).map(as_float).collect();
    Some((0..=most).map(|u| lower[u.min(most - u)]).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exact_tails_agree_with_listing_every_split() {
        let options = Options { alternative: Alternative::Less, ..Options::default() };
        let rank_sums = |size: Option<u32>| -> Vec<f64> {
            let splits = (0..1u32 << 9).filter(|split| size.is_none_or(|size| split.count_ones() == size));
            splits.map(|split| (0..9).map(|i| f64::from((split >> i & 1) * (i + 1))).sum()).collect()
        };
        for (null, sums) in
            [(Null::rank_sum(4, 5, options), rank_sums(Some(4))), (Null::signed_rank(9, options), rank_sums(None))]
        {
            let (null, mean) = (null.unwrap(), sums.iter().sum::<f64>() / sums.len() as f64);
            for sum in &sums {
                let share = sums.iter().filter(|other| *other <= sum).count() as f64 / sums.len() as f64;
                assert_eq!(null.pvalue(sum - mean, 1.0, false), share);
            }
        }
    }
}
