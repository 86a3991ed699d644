//! The Wilcoxon signed-rank test.

use ndarray::Array2;

use super::{Null, Options, Scale};
use crate::genewise::map_rows;
use crate::order::Sorter;
use crate::{Matrix, Result, Runner, require};

/// Tests the differences between matching columns of two matrices. As in R, pairs that do not differ are dropped, and
/// then the test is not exact. The columns of the result are the sum of the positive ranks, the p-value, and how far
/// that sum lies above its mean.
pub fn signed_rank(runner: &Runner, sides: [Matrix; 2], scale: Scale, options: Options) -> Result<Array2<f64>> {
    let pairs = sides[0].columns();
    require(sides[1].columns() == pairs, "each sample needs a partner")?;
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
    let (signs, sizes, mut differing) = (firsts, seconds, 0);
    for pair in 0..signs.len() {
        let (first, second) = (signs[pair], sizes[pair]);
        (signs[differing], sizes[differing]) = (f64::from(first > second), (first - second).abs());
        differing += usize::from(first != second);
    }
    let ties = sorter.rank(&mut sizes[..differing]);
    let positive = signs[..differing].iter().zip(&*sizes).fold(0.0, |sum, (sign, rank)| sum + sign * rank);
    let count = differing as f64;
    let mean = count * (count + 1.0) / 4.0;
    let variance = mean * (2.0 * count + 1.0) / 6.0 - ties.excess / 48.0;
    [positive, null.pvalue(positive - mean, variance, ties.any() || differing < pairs), positive - mean]
}
