//! TMM with singleton pairing (edgeR's TMMwsp), for counts with many zeros.

use std::cmp::Ordering;

use super::tmm::{ABUNDANCE_TRIM, RATIO_TRIM};
use crate::genewise::map_rows;
use crate::{Error, Matrix, Result, Runner, require};

/// Keeps the weight of a gene that holds most of both libraries finite.
const MIN_VARIANCE: f64 = 1e-6;

/// Each sample's factor against the `reference` sample, before the factors are scaled to multiply to one.
///
/// Genes seen in only one of the two samples are paired off by size, where plain TMM drops them.
pub fn tmm_with_singletons(runner: &Runner, counts: Matrix, totals: &[f64], reference: usize) -> Result<Vec<f64>> {
    require(
        totals.len() == counts.columns() && reference < totals.len(),
        Error::Shape("each sample needs a library size"),
    )?;
    let baseline = counts.column(reference);
    let factors = map_rows(runner, &[counts.transposed()], 1, Vec::new, |pairs, sample, counts, factor| {
        pair_up(counts, &baseline, pairs);
        factor[0] = trimmed_mean(pairs, totals[sample], totals[reference]).exp2();
    })?;
    Ok(factors.into_raw_vec_and_offset().0)
}

fn pair_up(counts: &[f64], baseline: &[f64], pairs: &mut Vec<(f64, f64)>) {
    let (mut only_here, mut only_there) = (Vec::new(), Vec::new());
    pairs.clear();
    for (&count, &base) in counts.iter().zip(baseline) {
        match (count > 1e-14, base > 1e-14) {
            (true, true) => pairs.push((count, base)),
            (true, false) => only_here.push(count),
            (false, true) => only_there.push(base),
            (false, false) => {}
        }
    }
    for singles in [&mut only_here, &mut only_there] {
        singles.sort_unstable_by(|a, b| b.total_cmp(a));
    }
    pairs.extend(only_here.into_iter().zip(only_there));
}

/// The weighted mean log2 ratio of the pairs that are extreme neither in ratio nor in abundance.
fn trimmed_mean(pairs: &[(f64, f64)], total: f64, baseline_total: f64) -> f64 {
    let shares = |i: usize| (pairs[i].0 / total, pairs[i].1 / baseline_total);
    let ratios: Vec<f64> = (0..pairs.len()).map(|i| (shares(i).0 / shares(i).1).log2()).collect();
    if ratios.iter().all(|ratio| ratio.abs() < 1e-6) {
        return 0.0;
    }
    let abundances: Vec<f64> = (0..pairs.len()).map(|i| (shares(i).0 * shares(i).1).log2()).collect();
    // Among equal ratios, those of larger counts are the more extreme.
    let shrunk = |i: usize| ((pairs[i].0 + 0.5) / (total + 0.5) / ((pairs[i].1 + 0.5) / (baseline_total + 0.5))).log2();
    let mut kept = vec![true; pairs.len()];
    trim(&mut kept, RATIO_TRIM, |a, b| ratios[a].total_cmp(&ratios[b]).then_with(|| shrunk(a).total_cmp(&shrunk(b))));
    trim(&mut kept, ABUNDANCE_TRIM, |a, b| abundances[a].total_cmp(&abundances[b]));
    let (mut sum, mut weights) = (0.0, 0.0);
    for ((&(count, base), ratio), _) in pairs.iter().zip(&ratios).zip(kept).filter(|(_, kept)| *kept) {
        let weight = 1.0 / (1.0 / count - 1.0 / total + 1.0 / base - 1.0 / baseline_total + MIN_VARIANCE);
        sum += weight * ratio;
        weights += weight;
    }
    if weights > 0.0 { sum / weights } else { 0.0 }
}

/// Drops the outer `share` at either end of an order, in which ties go by position.
fn trim(kept: &mut [bool], share: f64, compare: impl Fn(usize, usize) -> Ordering) {
    let dropped = (kept.len() as f64 * share) as usize;
    let mut order: Vec<usize> = (0..kept.len()).collect();
    let rising = |a: &usize, b: &usize| compare(*a, *b).then(a.cmp(b));
    order.select_nth_unstable_by(dropped, rising);
    order[dropped..].select_nth_unstable_by(dropped, |a, b| rising(b, a));
    order[..2 * dropped].iter().for_each(|&i| kept[i] = false);
}
