//! A quality weight for each sample, updated gene by gene (Ritchie et al., 2006).
//!
//! Each gene moves the samples' log variances by one scoring step, with the information of all the genes so far.

use pulp::Scalar;

use super::{Observations, Solver};
use crate::simd::{Function, Lanes, apply, dot, sum_by};
use crate::{Matrix, Result, Runner, autovectorized};

/// The weights start at one, with the information of this many genes.
const PRIOR_GENES: f64 = 10.0;
/// A gene that the design fits exactly says nothing of the samples.
const MIN_VARIANCE: f64 = 1e-15;
/// Genes are read in parts of about this many cells.
const CELLS_AT_ONCE: usize = 1 << 17;
/// The correction of a step costs as the square of the samples. It no longer shows in the results with this many
/// samples, and this many for each coefficient.
const UNCORRECTED_FROM: [usize; 2] = [256, 8];
/// Missing values make the genes less alike, and each correction takes away only part of the error.
const CORRECTIONS_IF_INCOMPLETE: usize = 4;
/// Vectors over the samples are padded with zeros to whole strips of this many, which fill a register.
const STRIP: usize = 8;

/// The factors by which each sample's weights should be multiplied. They multiply to one.
pub fn sample_weights(runner: &Runner, observations: &Observations) -> Result<Vec<f64>> {
    let (design, genes) = (observations.design, observations.values.rows());
    let (samples, part) = (design.samples(), (CELLS_AT_ONCE / design.samples()).max(32));
    let (mut solver, mut given) = (Solver::of(Scalar, observations), Lanes::zeros(Scalar, samples));
    let (mut information, mut tile) = (Information::new(samples, observations), vec![0.0; part * 2 * samples]);
    let [mut logs, mut freedom, mut score] = [(); 3].map(|()| vec![0.0; samples.next_multiple_of(STRIP)]);
    let mut quality = vec![1.0; logs.len()];
    for start in (0..genes).step_by(part) {
        let rows: Vec<usize> = (start..genes.min(start + part)).collect();
        Matrix::from(observations.table(runner, &rows)?.view()).read(0..rows.len(), 1, &mut tile);
        autovectorized!(for gene in tile.chunks_exact(2 * samples).take(rows.len()) {
            Lanes::flatten_mut(&mut given).copy_from_slice(&gene[samples..]);
            solver.values.copy_from_slice(&given);
            for (i, weight) in Lanes::flatten_mut(&mut solver.weights).iter_mut().enumerate() {
                *weight = gene[i] * quality[i];
            }
            solver.accumulate_known(design, &given);
            solver.solve(design);
            solver.subtract_fit(design);
            for (cell, &spread) in design.cells().iter().zip(solver.factors.spreads(design)) {
                for &i in &cell.samples {
                    freedom[i] = solver.weights[i].gt(0.0).select(1.0 - spread * solver.weights[i], 0.0).total();
                    score[i] = (solver.values[i].square() * solver.weights[i]).total();
                }
            }
            let df = solver.df.total();
            let variance = sum_by(&score, |square| square) / df;
            if df >= 2.0 && variance >= MIN_VARIANCE {
                score.iter_mut().zip(&freedom).for_each(|(score, free)| *score = *score / variance - free);
                let step = information.add_and_solve(&freedom, df, &score);
                logs.iter_mut().zip(step).for_each(|(log, step)| *log -= step);
                quality.copy_from_slice(&logs);
                apply(Function::Exp, &mut quality);
            }
        });
    }
    quality.truncate(samples);
    Ok(quality)
}

/// The matrix `prior + sum(diag(f) - f f' / df)`, over each gene's shares `f` of the residual degrees of freedom.
///
/// The genes' shares are much alike, so the sum of their outer products is nearly that of their mean. That system has a
/// closed form, and a correction or a few for the rest spare a factorisation for each gene.
struct Information {
    shares: Vec<f64>,
    df: f64,
    /// Strip by strip, each row's part in it.
    products: Vec<[f64; STRIP]>,
    inverse_diagonal: Vec<f64>,
    step: Vec<f64>,
    corrected: Vec<f64>,
    corrections: usize,
}

impl Information {
    fn new(samples: usize, Observations { design, incomplete, .. }: &Observations) -> Self {
        let few = samples < UNCORRECTED_FROM[0].max(UNCORRECTED_FROM[1] * design.coefficients());
        let corrections = if *incomplete { CORRECTIONS_IF_INCOMPLETE } else { usize::from(few) };
        let padded = samples.next_multiple_of(STRIP);
        let products = vec![[0.0; STRIP]; if corrections > 0 { padded * padded / STRIP } else { 0 }];
        let [shares, inverse_diagonal, step, corrected] = [(); 4].map(|()| vec![0.0; padded]);
        Self { shares, df: 0.0, products, inverse_diagonal, step, corrected, corrections }
    }

    #[inline(always)]
    fn add_and_solve(&mut self, freedom: &[f64], df: f64, score: &[f64]) -> &[f64] {
        self.df += df;
        for ((share, inverse), free) in self.shares.iter_mut().zip(&mut self.inverse_diagonal).zip(freedom) {
            *share += free;
            *inverse = 1.0 / (*share + PRIOR_GENES);
        }
        self.corrected.copy_from_slice(score);
        self.solve_roughly();
        for round in 0..self.corrections {
            let along_mean = dot(&self.shares, &self.step) / self.df;
            for ((corrected, score), share) in self.corrected.iter_mut().zip(score).zip(&self.shares) {
                *corrected = score - share * along_mean;
            }
            // The matrix is symmetric, so its product with the step is a sum of rows, with no sum across a vector.
            let (added, strips) = (if round == 0 { 1.0 / df } else { 0.0 }, freedom.as_chunks::<STRIP>().0);
            let parts = self.products.chunks_exact_mut(freedom.len()).zip(self.corrected.as_chunks_mut::<STRIP>().0);
            for ((rows, corrected), strip) in parts.zip(strips) {
                let (mut sums, own) = (*corrected, strip.map(|free| free * added));
                for ((stored, &free), &step) in rows.iter_mut().zip(freedom).zip(&self.step) {
                    // A copy cannot overlap the other slices, so it stays in one register.
                    let mut row = *stored;
                    for i in 0..STRIP {
                        row[i] += own[i] * free;
                        sums[i] += row[i] * step;
                    }
                    *stored = row;
                }
                *corrected = sums;
            }
            self.solve_roughly();
        }
        &self.step
    }

    /// By the Sherman-Morrison formula.
    #[inline(always)]
    fn solve_roughly(&mut self) {
        let Self { shares, inverse_diagonal, step, corrected, .. } = self;
        for ((step, score), inverse) in step.iter_mut().zip(&*corrected).zip(&*inverse_diagonal) {
            *step = score * inverse;
        }
        let extra = dot(shares, step) / (PRIOR_GENES * dot(shares, inverse_diagonal));
        for ((step, share), inverse) in step.iter_mut().zip(&*shares).zip(&*inverse_diagonal) {
            *step += extra * share * inverse;
        }
    }
}
