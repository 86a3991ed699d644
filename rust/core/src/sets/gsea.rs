//! Preranked GSEA: each set's enrichment score against those of random sets of its size.
//!
//! One growing random set serves every size (Korotkevich et al., 2021). Scores that few random sets reach get their
//! p-values from [`multilevel`].

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use super::walk::{enrichment_score, fall, walk};
use super::{Sets, multilevel};
use crate::{Error, Result, Runner, autovectorized, require};

const DRAWS_PER_JOB: usize = 16;
/// With fewer random sets beyond a score than this, counting them is less precise than splitting.
const MIN_BEYOND: usize = 25;
/// Smaller p-values are given as this, as in fgsea.
const MIN_PVALUE: f64 = 1e-50;
/// Tails are estimated for sizes up to this ratio apart. Between them, the log of a tail is close to linear in size.
const MAX_SIZE_RATIO: f64 = 1.4;
/// Scores this close are tied. Rounding the weights moves them by less.
const TIE: f64 = 1e-8;

pub struct Enrichment {
    pub score: Vec<f64>,
    /// The score over the mean size of the random scores of its sign.
    pub normalized: Vec<f64>,
    /// The share of the random scores of its sign that are as far out.
    pub pvalue: Vec<f64>,
}

/// Genes are numbered by rank, and the members of each set ascend.
pub fn preranked(runner: &Runner, sets: Sets, weights: &[f64], draws: usize, seed: u64) -> Result<Enrichment> {
    let walks = walk(sets, weights)?;
    let score: Vec<f64> = walks.top.iter().zip(&walks.bottom).map(|(&a, &b)| enrichment_score(a, b)).collect();
    let mut sizes: Vec<usize> = sets.iter().map(<[u32]>::len).collect();
    sizes.sort_unstable();
    sizes.dedup();
    require(sizes.first().is_some_and(|&size| size > 0), Error::Domain("GSEA needs sets, each with a gene"))?;

    let weights = whole_weights(weights);
    let blocks = runner.map(
        draws.div_ceil(DRAWS_PER_JOB),
        || (),
        |(), job| random_scores(&weights, &sizes, DRAWS_PER_JOB.min(draws - job * DRAWS_PER_JOB), stream(seed, job)),
    )?;
    let nulls = runner.map(
        sizes.len(),
        || (),
        |(), place| {
            let scores = blocks.iter().flat_map(|block| block.iter().skip(place).step_by(sizes.len()));
            [1.0, -1.0].map(|sign| Side::new(scores.clone().map(|score| sign * score)))
        },
    )?;

    let mut found = Enrichment { normalized: Vec::new(), pvalue: Vec::new(), score };
    let mut rare = Vec::new();
    for (set, &score) in found.score.iter().enumerate() {
        let (size, down) = (sets.members(set).len(), score < 0.0);
        let null = &nulls[sizes.partition_point(|&other| other < size)][usize::from(down)];
        let beyond = null.scores.len() - null.scores.partition_point(|&other| other < score.abs() - TIE);
        found.normalized.push(score / null.mean);
        found.pvalue.push((beyond + 1) as f64 / (null.scores.len() + 1) as f64);
        if beyond < MIN_BEYOND && null.scores.len() >= MIN_BEYOND {
            rare.push(Rare { set, size, down, score: score.abs(), share: null.scores.len() as f64 / draws as f64 });
        }
    }
    refine(runner, &weights, &rare, seed, &mut found.pvalue)?;
    Ok(found)
}

/// Positive whole numbers in nearly the weights' proportions, so that sums can be updated without rounding.
fn whole_weights(weights: &[f64]) -> Vec<f64> {
    let largest = weights.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
    weights.iter().map(|weight| (weight / largest * 2f64.powi(38)).round().max(1.0)).collect()
}

fn stream(seed: u64, number: usize) -> ChaCha8Rng {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    rng.set_stream(number as u64);
    rng
}

/// The sizes of the random scores of one sign, ascending.
struct Side {
    scores: Vec<f64>,
    mean: f64,
}

impl Side {
    fn new(scores: impl Iterator<Item = f64>) -> Self {
        let mut scores: Vec<f64> = scores.filter(|&score| score >= 0.0).collect();
        scores.sort_unstable_by_key(|score| score.abs().to_bits());
        Self { mean: scores.iter().sum::<f64>() / scores.len() as f64, scores }
    }
}

/// Draws x sizes: the scores of random sets as they grow through `sizes`, which ascend.
fn random_scores(weights: &[f64], sizes: &[usize], draws: usize, mut rng: ChaCha8Rng) -> Vec<f64> {
    let mut genes: Vec<u32> = (0..weights.len() as u32).collect();
    let mut scores = Vec::with_capacity(draws * sizes.len());
    for _ in 0..draws {
        // For each member by rank: the other genes above it, and the weight of the members above it.
        let (mut members, mut misses, mut risen) = (Vec::new(), Vec::new(), vec![0.0]);
        let mut wanted = sizes.iter().peekable();
        let drawn = genes.partial_shuffle(&mut rng, sizes[sizes.len() - 1]).0;
        autovectorized!(for &gene in drawn.iter() {
            let place = members.partition_point(|&other| other < gene);
            members.insert(place, gene);
            misses.insert(place, (gene as usize - place) as f64);
            risen.insert(place + 1, risen[place]);
            for count in &mut misses[place + 1..] {
                *count -= 1.0;
            }
            let weight = weights[gene as usize];
            for sum in &mut risen[place + 1..] {
                *sum += weight;
            }
            if wanted.next_if_eq(&&members.len()).is_some() {
                scores.push(score_of(&misses, &risen, fall(weights.len(), members.len())));
            }
        });
    }
    scores
}

#[inline(always)]
fn score_of(misses: &[f64], risen: &[f64], fall: f64) -> f64 {
    let total = risen[misses.len()];
    let (mut tops, mut bottoms, fall) = ([0.0; 8], [0.0; 8], fall * total);
    let mut visit = |lane: usize, misses: f64, before: f64, after: f64| {
        let (top, bottom) = (after - misses * fall, before - misses * fall);
        tops[lane] = if top > tops[lane] { top } else { tops[lane] };
        bottoms[lane] = if bottom < bottoms[lane] { bottom } else { bottoms[lane] };
    };
    let whole = misses.as_chunks::<8>().0;
    for ((misses, before), after) in whole.iter().zip(risen.as_chunks::<8>().0).zip(risen[1..].as_chunks::<8>().0) {
        for lane in 0..8 {
            visit(lane, misses[lane], before[lane], after[lane]);
        }
    }
    for member in 8 * whole.len()..misses.len() {
        visit(0, misses[member], risen[member], risen[member + 1]);
    }
    enrichment_score(tops.into_iter().fold(0.0, f64::max), bottoms.into_iter().fold(0.0, f64::min)) / total
}

/// A set whose score few random sets reach.
struct Rare {
    set: usize,
    size: usize,
    down: bool,
    score: f64,
    /// Of the random scores, those of its sign.
    share: f64,
}

fn refine(runner: &Runner, weights: &[f64], rare: &[Rare], seed: u64, pvalues: &mut [f64]) -> Result<()> {
    let weights: Vec<i64> = weights.iter().map(|&weight| weight as i64).collect();
    let reversed: Vec<i64> = weights.iter().rev().copied().collect();
    let anchors = anchors(rare);
    let around = |set: &Rare| {
        let above = anchors.partition_point(|&anchor| anchor < (set.down, set.size));
        [above - usize::from(anchors[above].1 > set.size), above]
    };
    let mut targets = vec![0.0; anchors.len()];
    for set in rare {
        for anchor in around(set) {
            targets[anchor] = set.score.max(targets[anchor]);
        }
    }
    let tails = runner.map(
        anchors.len(),
        || (),
        |(), anchor| {
            let ((down, size), floor) = (anchors[anchor], MIN_PVALUE.ln() * MAX_SIZE_RATIO);
            let rng = stream(!seed, 2 * size + usize::from(down));
            multilevel::tail(if down { &reversed } else { &weights }, size, targets[anchor] - TIE, floor, rng)
        },
    )?;
    for set in rare {
        let [below, above] = around(set);
        let [near, far] = [below, above].map(|anchor| tails[anchor].ln_at(set.score - TIE));
        let part = (set.size - anchors[below].1) as f64 / (anchors[above].1 - anchors[below].1).max(1) as f64;
        pvalues[set.set] = ((near + part * (far - near)).exp() / set.share).clamp(MIN_PVALUE, 1.0);
    }
    Ok(())
}

/// The fewest of the sets' directions and sizes that leave each set on one, or between two that are close.
fn anchors(rare: &[Rare]) -> Vec<(bool, usize)> {
    let mut needed: Vec<_> = rare.iter().map(|set| (set.down, set.size)).collect();
    needed.sort_unstable();
    needed.dedup();
    let mut anchors: Vec<(bool, usize)> = Vec::new();
    for (place, &own) in needed.iter().enumerate() {
        let bridged = anchors.last().zip(needed.get(place + 1));
        if !bridged.is_some_and(|(last, next)| last.0 == next.0 && next.1 as f64 <= last.1 as f64 * MAX_SIZE_RATIO) {
            anchors.push(own);
        }
    }
    anchors
}
