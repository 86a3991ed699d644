//! The Wilcoxon signed-rank test.

use super::{Conditional, Null, Options, RankTest, Scale};
use crate::genewise::map_rows;
use crate::order::Sorter;
use crate::simd::sum_by;
use crate::{Error, Matrix, Result, Runner, autovectorized, require};

/// Tests the differences between matching columns of two matrices. The statistic is the sum of the positive ranks.
///
/// As in R, pairs that do not differ take the lowest ranks in the exact test (Pratt, 1959), and none in the other.
pub fn signed_rank(runner: &Runner, sides: [Matrix; 2], scale: Scale, options: Options) -> Result<RankTest> {
    let pairs = sides[0].columns();
    require(sides[1].columns() == pairs, Error::Shape("each sample needs a partner"))?;
    scale.check(2 * pairs)?;
    let null = Null::signed_rank(pairs, options)?;
    let workspace = || (Sorter::default(), Conditional::new(&null));
    let table = map_rows(runner, &sides, 3, workspace, |(sorter, conditional), _, values, results| {
        if !scale.apply(values) {
            return results.fill(f64::NAN);
        }
        let (firsts, seconds) = values.split_at_mut(pairs);
        results.copy_from_slice(&signed_ranks(firsts, seconds, pairs, &null, sorter).test(firsts, conditional));
    })?;
    Ok(table.into())
}

pub(crate) struct SignedRanks {
    /// Of the sum of the scores.
    pub variance: f64,
    /// Whether any differences are equal in size, or zero.
    pub tied: bool,
}

impl SignedRanks {
    pub(super) fn test(self, scores: &[f64], null: &mut Conditional) -> [f64; 3] {
        let (excess, mean) = autovectorized!((sum_by(scores, |score| score), sum_by(scores, f64::abs)));
        RankTest::row(mean + excess, null.pvalue(scores, excess, self.variance, self.tied), excess, self.variance)
    }
}

/// Replaces `firsts` by the pairs' scores, which are half their signed ranks, and spoils `seconds`. The lists may leave
/// out any of the `pairs` that do not differ.
pub(crate) fn signed_ranks(
    firsts: &mut [f64],
    seconds: &mut [f64],
    pairs: usize,
    null: &Null,
    sorter: &mut Sorter,
) -> SignedRanks {
    autovectorized!(for (first, second) in firsts.iter_mut().zip(&mut *seconds) {
        // Two equal infinities do not differ.
        *first = if first == second { 0.0 } else { *first - *second };
        *second = first.abs();
    });
    let (tied, unlisted) = (sorter.rank(seconds).any(), pairs - firsts.len());
    autovectorized!({
        let zeros = firsts.iter().filter(|&&difference| difference == 0.0).count();
        let shift = if null.is_exact_with_ties() { unlisted as f64 } else { -(zeros as f64) };
        for (score, rank) in firsts.iter_mut().zip(&*seconds) {
            *score = if *score == 0.0 { 0.0 } else { (0.5 * (rank + shift)).copysign(*score) };
        }
        SignedRanks { variance: sum_by(firsts, |score| score * score), tied: tied || zeros + unlisted > 0 }
    })
}
