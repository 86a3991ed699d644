//! The Wilcoxon signed-rank test.

use ndarray::Array2;

use super::{Null, Options, Scale};
use crate::genewise::map_rows;
use crate::order::Sorter;
use crate::simd::sum_by;
use crate::{Error, Matrix, Result, Runner, autovectorized, require};

/// Tests the differences between matching columns of two matrices. As in R, pairs that do not differ are dropped, and
/// then the test is not exact. The columns of the result are the sum of the positive ranks, the p-value, and how far
/// that sum lies above its mean.
pub fn signed_rank(runner: &Runner, sides: [Matrix; 2], scale: Scale, options: Options) -> Result<Array2<f64>> {
    let pairs = sides[0].columns();
    require(sides[1].columns() == pairs, Error::Shape("each sample needs a partner"))?;
    scale.check(2 * pairs)?;
    let null = Null::signed_rank(pairs, options)?;
    map_rows(runner, &sides, 3, Sorter::default, |sorter, _, values, results| {
        if !scale.apply(values) {
            return results.fill(f64::NAN);
        }
        let (firsts, seconds) = values.split_at_mut(pairs);
        results.copy_from_slice(&signed_rank_of(firsts, seconds, pairs, &null, sorter));
    })
}

/// Tests one gene, and spoils both lists. They may leave out any of the `pairs` that do not differ.
pub(super) fn signed_rank_of(
    firsts: &mut [f64],
    seconds: &mut [f64],
    pairs: usize,
    null: &Null,
    sorter: &mut Sorter,
) -> [f64; 3] {
    let SignedRanks { differing, variance, tied } = signed_ranks(firsts, seconds, sorter);
    let (excess, count) = (autovectorized!(sum_by(firsts, |score| score)), differing as f64);
    [excess + count * (count + 1.0) / 4.0, null.pvalue(excess, variance, tied || differing < pairs), excess]
}

pub(crate) struct SignedRanks {
    pub differing: usize,
    /// Of the sum of the scores.
    pub variance: f64,
    pub tied: bool,
}

/// Replaces `firsts` by the pairs' scores, which are half their signed ranks, and spoils `seconds`.
pub(crate) fn signed_ranks(firsts: &mut [f64], seconds: &mut [f64], sorter: &mut Sorter) -> SignedRanks {
    autovectorized!(for (first, second) in firsts.iter_mut().zip(&mut *seconds) {
        // Two equal infinities do not differ.
        *first = if first == second { 0.0 } else { *first - *second };
        *second = first.abs();
    });
    let tied = sorter.rank(seconds).any();
    autovectorized!({
        // Pairs that do not differ rank lowest, so dropping them lowers every other rank by their number.
        let dropped = firsts.iter().filter(|&&difference| difference == 0.0).count();
        for (score, rank) in firsts.iter_mut().zip(&*seconds) {
            *score = if *score == 0.0 { 0.0 } else { (0.5 * (rank - dropped as f64)).copysign(*score) };
        }
        SignedRanks {
            differing: firsts.len() - dropped,
            variance: sum_by(firsts, |score| score * score),
            tied: tied || dropped > 0,
        }
    })
}
