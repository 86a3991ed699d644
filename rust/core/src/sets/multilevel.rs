//! The far tail of the enrichment score of random sets, by adaptive multilevel splitting (Korotkevich et al., 2021).
//!
//! A particle here is a set *and a cut* in the ranking, and its height is the running score at that cut, which a swap
//! of one gene updates in constant time. A set that is at or above a level at `M` cuts stands for `M` particles. So
//! the share of sets that reach a level is the share of particles, times the number of cuts, times their mean `1 / M`.

use std::hint::select_unpredictable;

use rand::seq::index;
use rand::{Rng, RngExt};
use rand_chacha::ChaCha8Rng;

use super::walk::fall;

const PARTICLES: usize = 256;
/// Keeping a quarter at each level gives nearly the least variance for the work.
const SURVIVORS: usize = PARTICLES / 4;
/// Swaps tried between levels: for each member, and beside those.
const SWAPS_PER_MEMBER: usize = 2;
const EXTRA_SWAPS: usize = 100;
/// Heights this close are tied.
const ROUNDING: f64 = 1e-13;
/// Only tied scores can make the levels rise so slowly.
const MAX_LEVELS: usize = 1000;

/// Rising levels, and the log of the chance that a random set's enrichment score is at least each.
pub struct Tail(Vec<(f64, f64)>);

impl Tail {
    pub fn ln_at(&self, score: f64) -> f64 {
        let above = self.0.partition_point(|&(level, _)| level < score).max(1);
        let (from, to) = (self.0[above - 1], self.0.get(above));
        to.map_or(from.1, |to| from.1 + (to.1 - from.1) * (score - from.0) / (to.0 - from.0))
    }
}

/// Climbs until the level passes `target`, or the log of its chance passes `floor`. Weights are positive.
pub fn tail(weights: &[i64], size: usize, target: f64, floor: f64, rng: ChaCha8Rng) -> Tail {
    let genes = weights.len();
    let mut sampler = Sampler { weights, fall: fall(genes, size), taken: vec![0; genes.div_ceil(64)], rng };
    let mut particles: Vec<Particle> = (0..PARTICLES).map(|_| sampler.draw(size)).collect();
    let (mut knots, mut ln_cuts) = (vec![(0.0, 0.0)], (genes as f64).ln());
    while let Some(&(last, ln_chance)) = knots.last()
        && last < target
        && ln_chance > floor
        && knots.len() < MAX_LEVELS
    {
        particles.sort_by(|a, b| b.height.total_cmp(&a.height));
        let Some(level) =
            particles[..SURVIVORS].iter().map(|particle| particle.height).rfind(|&height| height > last + ROUNDING)
        else {
            break;
        };
        let kept = particles.partition_point(|particle| particle.height >= level - ROUNDING);
        ln_cuts += (kept as f64 / PARTICLES as f64).ln();
        let (survivors, others) = particles.split_at_mut(kept);
        for (place, other) in others.iter_mut().enumerate() {
            // Copies go round evenly, and those left over at random.
            let even = place < (PARTICLES - kept) / kept * kept;
            *other = survivors[if even { place % kept } else { sampler.rng.random_range(..kept) }].clone();
        }
        let mut sets_per_cut = 0.0;
        for particle in &mut particles {
            sampler.swap_genes(particle, level);
            sets_per_cut += sampler.move_cut(particle, level) / PARTICLES as f64;
        }
        // No set has more cuts than there are genes.
        knots.push((level, (ln_cuts + sets_per_cut.max((genes as f64).recip()).ln()).min(ln_chance)));
    }
    Tail(knots)
}

#[derive(Clone)]
struct Particle {
    members: Vec<u32>,
    /// The last gene that the running score has passed.
    cut: u32,
    sums: Sums,
    height: f64,
}

#[derive(Clone, Copy, Default)]
struct Sums {
    total: i64,
    /// The weight and the number of the members up to the cut.
    risen: i64,
    hits: i64,
}

impl Sums {
    fn of(weights: &[i64], gene: u32, cut: u32) -> Self {
        let (weight, passed) = (weights[gene as usize], i64::from(gene <= cut));
        Self { total: weight, risen: weight * passed, hits: passed }
    }

    fn plus(self, times: i64, other: Self) -> Self {
        let Self { total, risen, hits } = other;
        Self { total: self.total + times * total, risen: self.risen + times * risen, hits: self.hits + times * hits }
    }

    fn height(&self, cut: u32, fall: f64) -> f64 {
        self.risen as f64 / self.total as f64 - (i64::from(cut + 1) - self.hits) as f64 * fall
    }
}

struct Sampler<'a> {
    weights: &'a [i64],
    fall: f64,
    /// A bit for each gene, clear between calls.
    taken: Vec<u64>,
    rng: ChaCha8Rng,
}

impl Sampler<'_> {
    fn draw(&mut self, size: usize) -> Particle {
        let genes = self.weights.len();
        let members: Vec<u32> = index::sample(&mut self.rng, genes, size).iter().map(|gene| gene as u32).collect();
        let (cut, mut sums) = (self.rng.random_range(..genes as u32), Sums::default());
        for &gene in &members {
            sums = sums.plus(1, Sums::of(self.weights, gene, cut));
        }
        Particle { members, cut, sums, height: sums.height(cut, self.fall) }
    }

    /// Metropolis steps among the sets that are at `level` or above at this cut. The members then ascend.
    fn swap_genes(&mut self, particle: &mut Particle, level: f64) {
        let Particle { members, cut, sums, .. } = particle;
        for &gene in members.iter() {
            self.taken[gene as usize / 64] |= 1 << (gene % 64);
        }
        // Whether a swap is taken cannot be predicted, so nothing here branches on it.
        let (bar, genes) = (level - ROUNDING + f64::from(*cut + 1) * self.fall, self.weights.len() as u64);
        let mut now = *sums;
        for _ in 0..SWAPS_PER_MEMBER * members.len() + EXTRA_SWAPS {
            let bits = self.rng.next_u64();
            let place = (((bits >> 32) * members.len() as u64) >> 32) as usize;
            let (old, new) = (members[place], (((bits & 0xffff_ffff) * genes) >> 32) as u32);
            let change = Sums::of(self.weights, new, *cut).plus(-1, Sums::of(self.weights, old, *cut));
            let (tried, free) = (now.plus(1, change), self.taken[new as usize / 64] >> (new % 64) & 1 == 0);
            let swap = free & (tried.risen as f64 >= tried.total as f64 * (bar - tried.hits as f64 * self.fall));
            self.taken[old as usize / 64] ^= u64::from(swap) << (old % 64);
            self.taken[new as usize / 64] ^= u64::from(swap) << (new % 64);
            (members[place], now) = (select_unpredictable(swap, new, old), select_unpredictable(swap, tried, now));
        }
        *sums = now;
        members.clear();
        for (word, bits) in (0..).zip(&mut self.taken) {
            while *bits != 0 {
                members.push(64 * word + bits.trailing_zeros());
                *bits &= *bits - 1;
            }
        }
    }

    /// Moves the cut to a random one of the `M` that reach `level`. Gives `1 / M`, or zero if the set's score is
    /// negative, because it falls further than it rises.
    fn move_cut(&mut self, particle: &mut Particle, level: f64) -> f64 {
        let mut sums = Sums { total: particle.sums.total, ..Sums::default() };
        let (mut cuts, mut top, mut bottom) = (0, 0.0_f64, 0.0_f64);
        for (place, &gene) in particle.members.iter().enumerate() {
            let weight = self.weights[gene as usize];
            (sums.risen, sums.hits) = (sums.risen + weight, sums.hits + 1);
            let height = sums.height(gene, self.fall);
            (top, bottom) = (top.max(height), bottom.min(height - weight as f64 / sums.total as f64));
            if height >= level - ROUNDING {
                let next = particle.members.get(place + 1).map_or(self.weights.len() as u32, |&next| next);
                let stretch = (((height - level + ROUNDING) / self.fall) as u32 + 1).min(next - gene);
                cuts += stretch;
                let chosen = self.rng.random_range(..cuts);
                if chosen < stretch {
                    (particle.cut, particle.sums) = (gene + chosen, sums);
                }
            }
        }
        particle.height = particle.sums.height(particle.cut, self.fall);
        f64::from(top > -bottom) / f64::from(cuts.max(1))
    }
}
