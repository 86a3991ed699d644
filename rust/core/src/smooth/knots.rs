//! The points, among those in rising order, at which a lowess fits its lines. The smallest and largest are always knots.

use std::iter::successors;

/// R's `lowess` puts its knots up to this share of the range apart.
const MAX_STEP: f64 = 0.01;
/// limma's `weightedLowess` aims at this many.
const KNOTS: usize = 200;

/// After each knot, the furthest point within a step of it; or the next one, if there is none.
pub(super) fn at_most_a_step_apart(x: &[f64]) -> Vec<usize> {
    let step = MAX_STEP * (x[x.len() - 1] - x[0]);
    let count_to = |place: f64| x.partition_point(|&other| other <= place);
    chain(x, |knot| count_to(knot).max(count_to(knot + step) - 1))
}

/// After each knot, the first point that is more than a step from it.
///
/// A wide gap costs one knot, whatever its width. So the step is the least, over `j`, of the range without its `j`
/// widest gaps divided by the `KNOTS - j` knots that are left for it.
pub(super) fn over_a_step_apart(x: &[f64]) -> Vec<usize> {
    let mut gaps: Vec<f64> = x.windows(2).map(|pair| pair[1] - pair[0]).collect();
    let step = gaps.len().checked_sub(KNOTS).map_or(0.0, |narrow| {
        gaps.select_nth_unstable_by(narrow, f64::total_cmp);
        gaps[narrow..].sort_by(f64::total_cmp);
        let mut range: f64 = gaps[..narrow].iter().sum();
        gaps[narrow..].iter().zip(1..).fold(f64::INFINITY, |least, (gap, knots)| {
            range += gap;
            least.min(range / f64::from(knots))
        })
    });
    chain(x, |knot| x.partition_point(|&other| other - knot <= step))
}

fn chain(x: &[f64], after: impl Fn(f64) -> usize) -> Vec<usize> {
    let last = x.len() - 1;
    successors(Some(0), |&point| (x[point] < x[last]).then(|| after(x[point]).min(last))).collect()
}
