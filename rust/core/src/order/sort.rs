//! Sorting and mid-ranks, both read off each value's standing.

use super::standing::{Standing, Standings};
use crate::autovectorized;

/// What ties do to a list of ranks.
#[derive(Clone, Copy, Debug)]
pub struct Ties {
    /// The sum of `t³ - t` over the runs of `t` equal values.
    pub excess: f64,
}

impl Ties {
    /// Those of one run of equal values.
    pub fn of_run(length: f64) -> Self {
        Self { excess: (length * length - 1.0) * length }
    }

    /// Those of a whole list.
    pub fn among(standings: &[Standing]) -> Self {
        let count = standings.len();
        // A long sum rounds, and a list that does not vary must have no spread at all.
        if standings.first().is_none_or(|first| first.equal as usize == count) {
            return Self::of_run(count as f64);
        }
        // Each value of a run of t adds t² - 1. A part is short enough for its sum to fit.
        let part = (u64::MAX / (count as u64).pow(2)).min(count as u64) as usize;
        let mut excess = 0.0;
        autovectorized!(for standings in standings.chunks(part) {
            let squares: u64 = standings.iter().map(|own| u64::from(own.equal) * u64::from(own.equal)).sum();
            excess += squares as f64 - standings.len() as f64;
        });
        Self { excess }
    }

    pub fn any(self) -> bool {
        self.excess > 0.0
    }

    /// The sum of squares of `count` ranks about their mean. Exactly zero if all are tied.
    pub fn spread(self, count: usize) -> f64 {
        (Self::of_run(count as f64).excess - self.excess) / 12.0
    }

    /// The null variance of the Mann-Whitney U between two groups that make up the list.
    pub fn variance_of_u(self, first: f64, second: f64) -> f64 {
        let count = first + second;
        (Self::of_run(count).excess - self.excess) * (first * second) / (12.0 * count * (count - 1.0))
    }
}

/// Sorts and ranks lists of up to `i32::MAX` values. It keeps its buffers, so reuse it.
///
/// ```
/// let mut values = [7.0, 2.0, 7.0];
/// let ties = foldwise_core::order::Sorter::default().rank(&mut values);
/// assert_eq!((values, ties.any()), ([2.5, 1.0, 2.5], true));
/// ```
#[derive(Default)]
pub struct Sorter {
    standings: Standings,
    sorted: Vec<(f64, u32)>,
    placed: Vec<u32>,
}

impl Sorter {
    /// Where each value stands among the others.
    pub fn standings(&mut self, values: &[f64]) -> &[Standing] {
        self.standings.of(values)
    }

    /// The values in rising order, each with its position in the input. Equal values keep their order.
    pub fn sort(&mut self, values: &[f64]) -> &[(f64, u32)] {
        let Self { standings, sorted, placed } = self;
        sorted.clear();
        sorted.resize(values.len(), (0.0, 0));
        placed.clear();
        placed.resize(values.len(), 0);
        for (position, (standing, &value)) in standings.of(values).iter().zip(values).enumerate() {
            // Only a NaN can point outside the list.
            let Some(earlier) = placed.get_mut(standing.below as usize) else { continue };
            if let Some(slot) = sorted.get_mut((standing.below + *earlier) as usize) {
                *slot = (value, position as u32);
            }
            *earlier += 1;
        }
        sorted
    }

    /// Replaces each value by its rank, from one. Equal values share their mean rank.
    pub fn rank(&mut self, values: &mut [f64]) -> Ties {
        let standings = self.standings.of(values);
        autovectorized!(values.iter_mut().zip(standings).for_each(|(value, standing)| *value = standing.rank()));
        Ties::among(standings)
    }
}
