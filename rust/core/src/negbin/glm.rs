//! The log-linear model of one vector of genes, at known dispersions.

mod newton;
mod posterior;
mod start;

use super::{Block, Dispersion, Means};
use crate::design::Design;
use crate::simd::{Lanes, Mask, Simd};
use crate::vectorized;

/// Keeps the system definite while the mean of a group with no reads sinks towards zero.
const DAMPING: f64 = 1e-13;

/// Priors on the coefficients, all centred on zero.
#[derive(Clone, Copy, Default)]
pub struct Prior<'a> {
    /// The precision of a normal prior on each coefficient. Empty for none.
    pub ridge: &'a [f64],
    /// A coefficient that also has a Cauchy prior, and that prior's scale.
    pub cauchy: Option<(usize, f64)>,
}

impl Prior<'_> {
    /// On coefficient `i`. For a Cauchy prior, that of the normal one that touches it at `value` and lies below it.
    #[inline(always)]
    fn precision<S: Simd>(self, i: usize, value: Lanes<S>) -> Lanes<S> {
        let ridge = value.like(self.ridge.get(i).copied().unwrap_or(0.0));
        match self.cauchy {
            Some((own, scale)) if own == i => ridge + 2.0 / (value.square() + scale * scale),
            _ => ridge,
        }
    }
}

/// The solver and its workspace. Each fit starts from [`coefficients`](Self::coefficients), and leaves its result there.
pub struct Glm<S: Simd> {
    pub coefficients: Vec<Lanes<S>>,
    /// For each cell, the slope of the log-likelihood by its linear predictor, and the information on that.
    cell_scores: Vec<Lanes<S>>,
    cell_weights: Vec<Lanes<S>>,
    score: Vec<Lanes<S>>,
    step: Vec<Lanes<S>>,
    factors: Vec<Lanes<S>>,
    /// For each cell, its linear predictor, the exponential of that, and what the step adds to the first.
    linear: Vec<Lanes<S>>,
    levels: Vec<Lanes<S>>,
    changes: Vec<Lanes<S>>,
    /// The factors of `X' X`.
    unweighted: Vec<Lanes<S>>,
}

impl<S: Simd> Glm<S> {
    pub fn new(simd: S, design: &Design) -> Self {
        let (vector, system) = (Lanes::zeros(simd, design.coefficients()), design.system());
        let matrix = Lanes::zeros(simd, system.slots());
        let mut unweighted = matrix.clone();
        let sizes: Vec<_> = design.cells().iter().map(|cell| Lanes::splat(simd, cell.samples.len() as f64)).collect();
        design.products().information(&sizes, &mut unweighted);
        system.factor(&mut unweighted);
        Self {
            coefficients: vector.clone(),
            cell_scores: sizes.clone(),
            cell_weights: sizes.clone(),
            score: vector.clone(),
            step: vector,
            factors: matrix,
            linear: sizes.clone(),
            levels: sizes.clone(),
            changes: sizes,
            unweighted,
        }
    }

    /// For each cell, the linear predictor at the coefficients, and its exponential.
    #[inline(always)]
    pub fn set_levels(&mut self, design: &Design) -> [&[Lanes<S>]; 2] {
        design.products().predict(&self.coefficients, &mut self.linear);
        for (level, linear) in self.levels.iter_mut().zip(&self.linear) {
            *level = linear.exp();
        }
        [&self.linear, &self.levels]
    }

    /// Finds each cell's score and information, observed or expected, with the means raised to `min_mu`.
    ///
    /// If `VALUE`, returns the sum of [`Dispersion::mean_part`].
    pub fn evaluate<const OBSERVED: bool, const VALUE: bool>(
        &mut self,
        design: &Design,
        block: Block<S>,
        dispersion: Dispersion<S>,
        min_mu: f64,
    ) -> Lanes<S> {
        let log_min_mu = min_mu.ln();
        vectorized!(dispersion.value.simd(), {
            let zero = dispersion.value.like(0.0);
            let mut value = zero;

            self.set_levels(design);
            let sums = self.cell_scores.iter_mut().zip(&mut self.cell_weights);
            for ((cell, (&linear, &level)), sums) in
                design.cells().iter().zip(self.linear.iter().zip(&self.levels)).zip(sums)
            {
                let (mut score, mut information) = (zero, zero);
                for &sample in &cell.samples {
                    let (count, weight) = (block.counts[sample], block.weights[sample]);
                    let mean = (level * block.factors[sample]).max(min_mu);
                    let share = dispersion.poisson_share(mean);
                    let (weighted, mut residual) = (share * weight, count - mean);
                    if OBSERVED {
                        information =
                            (mean * weighted).mul_add(dispersion.value.mul_add(count, 1.0) * share, information);
                    } else {
                        information = mean.mul_add(weighted, information);
                    }
                    if VALUE {
                        let unraised = linear + block.offsets[sample];
                        let log = unraised.max(log_min_mu);
                        // The working response starts from the raised mean, not from the model's own.
                        residual = mean.mul_add(log - unraised, residual);
                        value = dispersion.mean_part(count, mean, log).mul_add(weight, value);
                    }
                    score = residual.mul_add(weighted, score);
                }
                (*sums.0, *sums.1) = (score, information);
            }
            value
        })
    }

    /// As [`GlmFit::information`](super::GlmFit::information).
    #[inline(always)]
    pub fn information(
        &mut self,
        design: &Design,
        block: Block<S>,
        dispersion: Dispersion<S>,
        prior: Prior,
        min_mu: f64,
        matrix: &mut [Lanes<S>],
    ) {
        if prior.cauchy.is_some() {
            self.evaluate::<true, false>(design, block, dispersion, min_mu);
        } else {
            self.evaluate::<false, false>(design, block, dispersion, min_mu);
        }
        design.products().information(&self.cell_weights, matrix);
        if let Some((own, scale)) = prior.cauchy {
            for (diagonal, &precision) in matrix.iter_mut().zip(prior.ridge) {
                *diagonal += precision;
            }
            let square = self.coefficients[own].square();
            matrix[own] += (scale * scale - square) * 2.0 / (square + scale * scale).square();
        }
    }

    /// Whether every mean is above `min_mu`.
    #[inline(always)]
    pub fn is_above(&mut self, design: &Design, block: Block<S>, min_mu: f64) -> Mask<S> {
        let mut lowest = block.offsets[0].like(f64::INFINITY);
        design.products().predict(&self.coefficients, &mut self.linear);
        for (cell, &linear) in design.cells().iter().zip(&self.linear) {
            for &sample in &cell.samples {
                lowest = lowest.min(linear + block.offsets[sample]);
            }
        }
        lowest.gt(min_mu.ln())
    }

    /// Finds the step that the score calls for. Returns their product, which is twice the gain that the step promises.
    pub(super) fn solve(&mut self, design: &Design, prior: Prior) -> Lanes<S> {
        vectorized!(self.step[0].simd(), {
            let Self { coefficients, cell_scores, cell_weights, score, step, factors, changes, unweighted, .. } = self;
            let mut product = step[0].like(0.0);
            if design.is_one_way() && prior.ridge.is_empty() && prior.cauchy.is_none() {
                // Each group takes its own step, and least squares turns those into coefficients.
                for (i, cell) in design.cells().iter().enumerate() {
                    let change = cell_scores[i] / (cell_weights[i] + f64::MIN_POSITIVE);
                    product = change.mul_add(cell_scores[i], product);
                    changes[i] = change * cell.samples.len() as f64;
                }
                design.products().totals(changes, step);
                design.system().solve(unweighted, step);
                return product;
            }
            design.products().totals(cell_scores, score);
            design.products().information(cell_weights, factors);
            for (i, (score, diagonal)) in score.iter_mut().zip(factors.iter_mut()).enumerate() {
                let precision = prior.precision(i, coefficients[i]);
                *score -= precision * coefficients[i];
                *diagonal = diagonal.mul_add(1.0 + DAMPING, precision + f64::MIN_POSITIVE);
            }
            step.copy_from_slice(score);
            design.system().factor(factors);
            design.system().solve(factors, step);
            for (step, &score) in step.iter().zip(&*score) {
                product = step.mul_add(score, product);
            }
            product
        })
    }

    #[inline(always)]
    pub(super) fn advance(&mut self, moving: Mask<S>, length: Lanes<S>) {
        for (coefficient, step) in self.coefficients.iter_mut().zip(&self.step) {
            *coefficient = moving.select(step.mul_add(length, *coefficient), *coefficient);
        }
    }

    /// The sum of [`Dispersion::mean_part`] at the coefficients, whose means are left in `means`.
    pub fn log_likelihood(
        &self,
        design: &Design,
        block: Block<S>,
        dispersion: Dispersion<S>,
        means: &mut Means<S>,
    ) -> Lanes<S> {
        vectorized!(dispersion.value.simd(), {
            means.set(design, block, &self.coefficients, 0.0);
            dispersion.mean_parts(block, means)
        })
    }
}
