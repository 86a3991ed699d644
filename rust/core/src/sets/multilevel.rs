//! The far tail of the enrichment score of random sets, by adaptive multilevel splitting (Korotkevich et al., 2021).
//!
//! A particle here is a set *and a cut* in the ranking, and its height is the running score at that cut, which a swap
//! of one gene updates in constant time. A set that is at or above a level at `M` cuts stands for `M` particles. So
//! the share of sets that reach a level is the share of particles, times the number of cuts, times their mean `1 / M`.

use rand::seq::index;
use rand::{Rng, RngExt};
use rand_chacha::ChaCha8Rng;

use super::walk::fall;

const PARTICLES: usize = 256;
/// Keeping a quarter at each level gives nearly the least variance for the work.
const SURVIVORS: usize = PARTICLES / 4;
/// Swaps tried between levels, beside two for each member.
const EXTRA_SWAPS: usize = 100;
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

/// Climbs until the level passes `target`, or the log of its chance passes `floor`. Weights are whole and positive.
pub fn tail(weights: &[f64], size: usize, target: f64, floor: f64, rng: ChaCha8Rng) -> Tail {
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
        let Some(level) = particles[..SURVIVORS].iter().map(|particle| particle.height).rfind(|&height| height > last)
        else {
            break;
        };
        let kept = particles.partition_point(|particle| particle.height >= level);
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
    total: f64,
    /// The weight and the number of the members up to the cut.
    risen: f64,
    hits: f64,
}

impl Sums {
    fn add(&mut self, times: f64, weight: f64, passed: bool) {
        self.total += times * weight;
        self.risen += times * weight * f64::from(passed);
        self.hits += times * f64::from(passed);
    }

    fn height(&self, cut: u32, fall: f64) -> f64 {
        self.risen / self.total - (f64::from(cut + 1) - self.hits) * fall
    }
}

struct Sampler<'a> {
    weights: &'a [f64],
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
            sums.add(1.0, self.weights[gene as usize], gene <= cut);
        }
        Particle { members, cut, sums, height: sums.height(cut, self.fall) }
    }

    /// Metropolis steps among the sets that are at `level` or above at this cut. The members then ascend.
    fn swap_genes(&mut self, particle: &mut Particle, level: f64) {
        let Particle { members, cut, sums, .. } = particle;
        for &gene in members.iter() {
            self.taken[gene as usize / 64] |= 1 << (gene % 64);
        }
        for _ in 0..2 * members.len() + EXTRA_SWAPS {
            let bits = self.rng.next_u64();
            let place = (((bits >> 32) * members.len() as u64) >> 32) as usize;
            let (old, new) = (members[place], (((bits & 0xffff_ffff) * self.weights.len() as u64) >> 32) as u32);
            let mut tried = *sums;
            tried.add(-1.0, self.weights[old as usize], old <= *cut);
            tried.add(1.0, self.weights[new as usize], new <= *cut);
            if self.taken[new as usize / 64] >> (new % 64) & 1 == 0 && tried.height(*cut, self.fall) >= level {
                self.taken[old as usize / 64] ^= 1 << (old % 64);
                self.taken[new as usize / 64] ^= 1 << (new % 64);
                (members[place], *sums) = (new, tried);
            }
        }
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
            (sums.risen, sums.hits) = (sums.risen + weight, sums.hits + 1.0);
            let height = sums.height(gene, self.fall);
            (top, bottom) = (top.max(height), bottom.min(height - weight / sums.total));
            if height >= level {
                let next = particle.members.get(place + 1).map_or(self.weights.len() as u32, |&next| next);
                let stretch = (((height - level) / self.fall) as u32 + 1).min(next - gene);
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
