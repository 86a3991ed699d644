//! Sorting and mid-ranks.

use super::buckets::Buckets;
use crate::autovectorized;

/// Up to this many values, comparing every pair beats sorting.
const FEW: usize = 32;
/// A bucket of up to this many values is left to the final insertion pass.
const SMALL_BUCKET: u32 = 12;

/// What ties do to a list of ranks.
#[derive(Clone, Copy, Debug)]
pub struct Ties {
    /// The sum of `t³ - t` over the runs of `t` equal values.
    pub excess: f64,
}

impl Ties {
    pub fn any(self) -> bool {
        self.excess > 0.0
    }

    /// The sum of squares of `count` ranks about their mean. Exactly zero if all are tied.
    pub fn spread(self, count: usize) -> f64 {
        (cubic(count) - self.excess) / 12.0
    }
}

fn cubic(run: usize) -> f64 {
    let run = run as f64;
    (run * run - 1.0) * run
}

/// Sorts and ranks lists of up to `u32::MAX` values. It keeps its buffers, so reuse it.
#[derive(Default)]
pub struct Sorter {
    buckets: Buckets,
    sorted: Vec<(f64, u32)>,
    crowded: Vec<(u32, u32)>,
}

impl Sorter {
    /// The values in rising order, each with its position in the input.
    pub fn sort(&mut self, values: &[f64]) -> &[(f64, u32)] {
        let Self { buckets, sorted, crowded } = self;
        buckets.fill(values, 2 * values.len());
        crowded.clear();
        let mut end = 0;
        for size in &mut buckets.sizes {
            if *size > SMALL_BUCKET {
                crowded.push((end, end + *size));
            }
            (*size, end) = (end, end + *size);
        }
        sorted.resize(values.len(), (0.0, 0));
        for (position, (&key, &value)) in buckets.keys.iter().zip(values).enumerate() {
            let next = &mut buckets.sizes[key as usize];
            sorted[*next as usize] = (value, position as u32);
            *next += 1;
        }
        for &(start, end) in crowded.iter() {
            sorted[start as usize..end as usize].sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        }
        for placed in 1..sorted.len() {
            let (entry, mut at) = (sorted[placed], placed);
            if entry.0 < sorted[at - 1].0 {
                while at > 0 && entry.0 < sorted[at - 1].0 {
                    sorted[at] = sorted[at - 1];
                    at -= 1;
                }
                sorted[at] = entry;
            }
        }
        sorted
    }

    /// Replaces each value by its rank, from one. Equal values share their mean rank.
    pub fn rank(&mut self, values: &mut [f64]) -> Ties {
        if values.len() <= FEW {
            return rank_few(values);
        }
        let (mut below, mut excess) = (0, 0.0);
        for run in self.sort(values).chunk_by(|a, b| a.0 == b.0) {
            let rank = (2 * below + run.len() as i64 + 1) as f64 * 0.5;
            if let [(_, position)] = run {
                values[*position as usize] = rank;
            } else {
                run.iter().for_each(|&(_, position)| values[position as usize] = rank);
                excess += cubic(run.len());
            }
            below += run.len() as i64;
        }
        Ties { excess }
    }
}

fn rank_few(values: &mut [f64]) -> Ties {
    const STEP: usize = 8;
    let mut copy = [0.0; FEW];
    copy[..values.len()].copy_from_slice(values);
    let (others, mut excess) = (&copy[..values.len()], 0);
    autovectorized!(for (own, ranks) in copy.as_chunks::<STEP>().0.iter().zip(values.chunks_mut(STEP)) {
        let (mut less, mut equal) = ([0i64; STEP], [0i64; STEP]);
        for &other in others {
            for i in 0..STEP {
                less[i] += i64::from(other < own[i]);
                equal[i] += i64::from(other == own[i]);
            }
        }
        for (i, rank) in ranks.iter_mut().enumerate() {
            *rank = (2 * less[i] + equal[i] + 1) as f64 * 0.5;
            excess += equal[i] * equal[i] - 1;
        }
    });
    Ties { excess: excess as f64 }
}
