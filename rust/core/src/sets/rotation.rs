//! Rotation tests of the mean moderated z score (Wu et al., 2010). All sets share each rotation of the genes.

use std::sync::{Mutex, PoisonError};

use ndarray::{Array2, ArrayView2, Axis};

use super::Sets;
use crate::simd::{Lanes, Simd, WithSimd, dispatch, dot};
use crate::{Error, Result, Runner, require, vectorized};

/// Vectors of rotations that go through the genes together.
const VECTORS: usize = 2;
/// Beyond this many degrees of freedom, t is z.
const MAX_DF: f64 = 10_000.0;

/// Each gene's effects, the contrast's first, and the prior of its variance.
pub struct Genes<'a> {
    pub effects: ArrayView2<'a, f64>,
    pub prior: &'a [f64],
    pub prior_df: &'a [f64],
}

pub struct Rotated {
    /// Each gene's z score.
    pub scores: Vec<f64>,
    /// For each set, the rotations in which the sum of scores is further from zero than it is in the data.
    pub beyond: Vec<u32>,
    /// Likewise for the sum of absolute scores.
    pub beyond_mixed: Vec<u32>,
}

/// Takes each row of `directions`, a unit vector, for the contrast in turn.
pub fn rotate(runner: &Runner, sets: Sets, genes: &Genes, directions: ArrayView2<f64>) -> Result<Rotated> {
    let (count, width) = genes.effects.dim();
    sets.require_rows(count)?;
    let fits = width > 1 && directions.ncols() == width && genes.prior.len() == count && genes.prior_df.len() == count;
    require(fits, Error::Shape("rotations need residual effects, and a prior for each gene"))?;
    let effects = genes.effects.to_slice().ok_or(Error::Shape("effects must be row-major"))?;
    let rows = effects.chunks_exact(width).zip(genes.prior).zip(genes.prior_df);
    let scorers: Vec<_> = rows.map(|((effects, &prior), &prior_df)| Scorer::new(effects, prior, prior_df)).collect();
    dispatch(Rotation { runner, sets, effects, scorers: &scorers, directions })
}

/// Turns a rotated effect `e` into a z score, by the approximation of Bailey (1980) to its moderated t.
struct Scorer {
    /// `t² / (df + 1/12)` is `e² / (spread - own e²)`, since the other effects hold the rest of the sum of squares.
    spread: f64,
    own: f64,
    scale: f64,
}

impl Scorer {
    fn new(effects: &[f64], prior: f64, prior_df: f64) -> Self {
        let total_df = prior_df + (effects.len() - 1) as f64;
        let (df, own) = (total_df.min(MAX_DF), total_df.recip());
        let variance = if prior_df.is_finite() { (prior_df * prior + dot(effects, effects)) * own } else { prior };
        let scale = (df + 0.125) / (df + 1.125) * (df + 19.0 / 12.0).sqrt();
        Self { spread: variance * (df + 1.0 / 12.0), own: own * (df + 1.0 / 12.0), scale }
    }

    #[inline(always)]
    fn score<S: Simd>(&self, effect: Lanes<S>) -> Lanes<S> {
        let square = effect.square();
        let size = (square / square.mul_add(-self.own, self.spread).max(1e-100)).ln_1p().sqrt() * self.scale;
        effect.lt(0.0).select(-size, size)
    }
}

struct Rotation<'a> {
    runner: &'a Runner<'a>,
    sets: Sets<'a>,
    effects: &'a [f64],
    scorers: &'a [Scorer],
    directions: ArrayView2<'a, f64>,
}

type Block<S> = [Lanes<S>; VECTORS];

impl WithSimd for Rotation<'_> {
    type Output = Result<Rotated>;

    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let Self { runner, sets, effects, scorers, directions } = self;
        let (zero, width) = ([Lanes::splat(simd, 0.0); VECTORS], directions.ncols());
        let workspace = || vec![zero; scorers.len()];
        let score_genes = |directions: ArrayView2<f64>, scores: &mut [Block<S>]| {
            // Lanes without a rotation score zero, which is beyond nothing.
            let mut lanes = vec![zero; width];
            for ((rotation, effect), &value) in directions.indexed_iter() {
                Lanes::flatten_mut(&mut lanes[effect])[rotation] = value;
            }
            vectorized!(simd, fill_scores(effects, scorers, &lanes, scores));
        };

        let mut scores = workspace();
        score_genes(Array2::from_shape_fn((1, width), |(_, effect)| f64::from(effect == 0)).view(), &mut scores);
        let scores: Vec<f64> = scores.iter().map(|block| block[0].values()[0]).collect();
        let observed = sets.iter().map(|members| {
            let own = members.iter().map(|&gene| scores[gene as usize]);
            (own.clone().sum::<f64>().abs(), own.map(f64::abs).sum::<f64>())
        });
        let observed: Vec<_> = observed.collect();

        let totals = Mutex::new((vec![0; sets.count()], vec![0; sets.count()]));
        let jobs = directions.axis_chunks_iter(Axis(0), VECTORS * Lanes::<S>::WIDTH);
        runner.for_each(jobs, workspace, |scores, directions| {
            score_genes(directions, scores);
            let mut counts = vec![(0, 0); sets.count()];
            vectorized!(
                simd,
                for (set, count) in counts.iter_mut().enumerate() {
                    *count = count_beyond(simd, sets.members(set), scores, observed[set]);
                }
            );
            let mut totals = totals.lock().unwrap_or_else(PoisonError::into_inner);
            for (set, (signed, mixed)) in counts.into_iter().enumerate() {
                totals.0[set] += signed;
                totals.1[set] += mixed;
            }
        })?;
        let (beyond, beyond_mixed) = totals.into_inner().unwrap_or_else(PoisonError::into_inner);
        Ok(Rotated { scores, beyond, beyond_mixed })
    }
}

#[inline(always)]
fn fill_scores<S: Simd>(effects: &[f64], scorers: &[Scorer], directions: &[Block<S>], scores: &mut [Block<S>]) {
    let (width, zero) = (directions.len(), directions[0][0].like(0.0));
    // Four genes at a time share the loads of the directions, and hide the latency of the sums.
    for (rows, scores) in effects.chunks(4 * width).zip(scores.chunks_mut(4)) {
        let row = |gene: usize| &rows[gene.min(scores.len() - 1) * width..][..width];
        let (rows, mut sums) = ([row(0), row(1), row(2), row(3)], [[zero; VECTORS]; 4]);
        for (effect, direction) in directions.iter().enumerate() {
            for gene in 0..4 {
                for i in 0..VECTORS {
                    sums[gene][i] = direction[i].mul_add(rows[gene][effect], sums[gene][i]);
                }
            }
        }
        scores.copy_from_slice(&sums[..scores.len()]);
    }
    for (scorer, block) in scorers.iter().zip(scores) {
        for score in block {
            *score = scorer.score(*score);
        }
    }
}

#[inline(always)]
fn count_beyond<S: Simd>(simd: S, members: &[u32], scores: &[Block<S>], observed: (f64, f64)) -> (u32, u32) {
    let zero = Lanes::splat(simd, 0.0);
    let (mut signed, mut mixed) = ([zero; VECTORS], [zero; VECTORS]);
    for &gene in members {
        for (i, &score) in scores[gene as usize].iter().enumerate() {
            signed[i] += score;
            mixed[i] += score.abs();
        }
    }
    let mut counts = (zero, zero);
    for i in 0..VECTORS {
        counts.0 += signed[i].abs().gt(observed.0).count();
        counts.1 += mixed[i].gt(observed.1).count();
    }
    (counts.0.total() as u32, counts.1.total() as u32)
}
