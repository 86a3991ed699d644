//! The log-linear model of one vector of genes, at known dispersions.

use super::{Block, Dispersion, Means};
use crate::design::Design;
use crate::simd::{Lanes, Mask, Simd};
use crate::vectorized;

const MOST_SCORING_STEPS: usize = 100;
const MOST_NEWTON_STEPS: usize = 300;
/// Scoring has run away once a coefficient is this large.
const RUNAWAY: f64 = 30.0;
/// The third derivative of the log-likelihood never exceeds the second. So a Newton step that moves no log mean further
/// than this is sure to gain, and so is a longer one `d` cut to `ln(1 + d)`: no line search is needed.
const SAFE_STEP: f64 = 1.5;
/// A log mean on its way to minus infinity falls by one at each step of Newton's, so such steps are stretched.
const SINKING_STRIDE: f64 = 10.0;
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

/// The solver and its workspace. Each fit starts from [`coefficients`](Self::coefficients), and leaves its result there.
pub struct Glm<S: Simd> {
    pub coefficients: Vec<Lanes<S>>,
    /// `X' W X` by slot, without the prior, as of the last [`evaluate`](Self::evaluate).
    pub information: Vec<Lanes<S>>,
    score: Vec<Lanes<S>>,
    step: Vec<Lanes<S>>,
    factors: Vec<Lanes<S>>,
    /// For each cell, its linear predictor and the exponential of that.
    levels: Vec<[Lanes<S>; 2]>,
    /// The factors of `X' X`.
    unweighted: Vec<Lanes<S>>,
}

impl<S: Simd> Glm<S> {
    pub fn new(simd: S, design: &Design) -> Self {
        let (vector, system) = (Lanes::zeros(simd, design.coefficients()), design.system());
        let matrix = Lanes::zeros(simd, system.slots());
        let mut unweighted = matrix.clone();
        for cell in design.cells() {
            system.add(&mut unweighted, cell, Lanes::splat(simd, cell.samples.len() as f64));
        }
        system.factor(&mut unweighted);
        Self {
            coefficients: vector.clone(),
            information: matrix.clone(),
            score: vector.clone(),
            step: vector,
            factors: matrix,
            levels: vec![[Lanes::splat(simd, 0.0); 2]; design.cells().len()],
            unweighted,
        }
    }

    /// Sets the coefficients by plain least squares on `value(sample)`. The design must have full rank.
    #[inline(always)]
    pub fn least_squares(&mut self, design: &Design, value: impl Fn(usize) -> Lanes<S>) {
        let zero = self.step[0].like(0.0);
        Lanes::clear(&mut self.coefficients);
        for cell in design.cells() {
            let mut sum = zero;
            for &sample in &cell.samples {
                sum += value(sample);
            }
            cell.add_to(&mut self.coefficients, sum);
        }
        design.system().solve(&self.unweighted, &mut self.coefficients);
    }

    /// A start from the logs of the normalised counts, each raised by a tenth.
    pub fn start(&mut self, design: &Design, block: Block<S>) {
        vectorized!(self.step[0].simd(), {
            self.least_squares(
                design,
                #[inline(always)]
                |sample| block.factors[sample].mul_add(0.1, block.counts[sample]).ln() - block.offsets[sample],
            )
        })
    }

    /// A start from each cell's total count over its total size, which for plain groups is close to the answer.
    pub fn start_by_cells(&mut self, design: &Design, block: Block<S>) {
        // In a design of plain groups, nothing holds up the mean of a group with no reads.
        let least = if design.cells().len() == design.coefficients() { 1e-12 } else { 0.2 };
        vectorized!(self.step[0].simd(), {
            let zero = self.step[0].like(0.0);
            self.coefficients.fill(zero);
            for (cell, [rate, _]) in design.cells().iter().zip(&mut self.levels) {
                let (mut count, mut size) = (zero, zero);
                for &sample in &cell.samples {
                    (count, size) = (count + block.counts[sample], size + block.factors[sample]);
                }
                *rate = (count.max(least) / size).ln();
            }
            for (cell, [rate, _]) in design.cells().iter().zip(&self.levels) {
                cell.add_to(&mut self.coefficients, *rate * cell.samples.len() as f64);
            }
            design.system().solve(&self.unweighted, &mut self.coefficients);
        })
    }

    /// For each cell, the linear predictor at the coefficients, and its exponential.
    #[inline(always)]
    pub fn set_levels(&mut self, design: &Design) -> &[[Lanes<S>; 2]] {
        for (cell, [linear, _]) in design.cells().iter().zip(&mut self.levels) {
            *linear = cell.predict(&self.coefficients);
        }
        // In a loop of their own, the exponentials overlap.
        for [linear, level] in &mut self.levels {
            *level = linear.exp();
        }
        &self.levels
    }

    /// Fills in the score and the information, observed or expected, with the means raised to `floor`.
    ///
    /// If `VALUE`, returns the sum of [`Dispersion::mean_part`].
    pub fn evaluate<const OBSERVED: bool, const VALUE: bool>(
        &mut self,
        design: &Design,
        block: Block<S>,
        dispersion: Dispersion<S>,
        floor: f64,
    ) -> Lanes<S> {
        let log_floor = floor.ln();
        vectorized!(dispersion.value.simd(), {
            let zero = dispersion.value.like(0.0);
            let mut value = zero;
            Lanes::clear(&mut self.score);
            Lanes::clear(&mut self.information);
            self.set_levels(design);
            for (cell, &[linear, level]) in design.cells().iter().zip(&self.levels) {
                let (mut score, mut information) = (zero, zero);
                for &sample in &cell.samples {
                    let (count, weight) = (block.counts[sample], block.weights[sample]);
                    let mean = (level * block.factors[sample]).max(floor);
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
                        let log = unraised.max(log_floor);
                        // The working response starts from the raised mean, not from the model's own.
                        residual = mean.mul_add(log - unraised, residual);
                        value = dispersion.mean_part(count, mean, log).mul_add(weight, value);
                    }
                    score = residual.mul_add(weighted, score);
                }
                cell.add_to(&mut self.score, score);
                design.system().add(&mut self.information, cell, information);
            }
            value
        })
    }

    /// Finds the step that the score calls for. Returns their product, which is twice the gain that the step promises.
    fn solve(&mut self, design: &Design, prior: Prior) -> Lanes<S> {
        vectorized!(self.step[0].simd(), {
            let Self { coefficients, information, score, step, factors, .. } = self;
            factors.copy_from_slice(information);
            for (i, (score, diagonal)) in score.iter_mut().zip(factors.iter_mut()).enumerate() {
                let mut precision = score.like(prior.ridge.get(i).copied().unwrap_or(0.0));
                if let Some((_, scale)) = prior.cauchy.filter(|cauchy| cauchy.0 == i) {
                    // The normal prior that touches the Cauchy here and lies below it everywhere.
                    precision += 2.0 / (coefficients[i].square() + scale * scale);
                }
                *score -= precision * coefficients[i];
                *diagonal = diagonal.mul_add(1.0 + DAMPING, precision + f64::MIN_POSITIVE);
            }
            step.copy_from_slice(score);
            design.system().factor(factors);
            design.system().solve(factors, step);
            let mut product = step[0].like(0.0);
            for (step, &score) in step.iter().zip(&*score) {
                product = step.mul_add(score, product);
            }
            product
        })
    }

    #[inline(always)]
    fn advance(&mut self, moving: Mask<S>, length: Lanes<S>) {
        for (coefficient, step) in self.coefficients.iter_mut().zip(&self.step) {
            *coefficient = moving.select(step.mul_add(length, *coefficient), *coefficient);
        }
    }

    /// Whether the step lowers the means of cells with no reads, and leaves all others nearly alone.
    #[inline(always)]
    fn only_zeros_move(&self, design: &Design, block: Block<S>) -> Mask<S> {
        let mut only = Mask::splat(self.step[0].simd(), true);
        for cell in design.cells() {
            let change = cell.predict(&self.step);
            let mut sinking = change.lt(0.0) & change.gt(-SAFE_STEP);
            for &sample in &cell.samples {
                sinking = sinking & block.counts[sample].eq(0.0);
            }
            only = only & (sinking | change.abs().lt(1e-3));
        }
        only
    }

    /// Climbs to the maximum by Newton's method, in the lanes of `moving`, from any start.
    ///
    /// Ends after a step that promised to lower the deviance by less than `tolerance`, or that moved no log mean further
    /// than its root. Returns the lanes that never did.
    pub fn newton(
        &mut self,
        design: &Design,
        block: Block<S>,
        dispersion: Dispersion<S>,
        prior: Prior,
        tolerance: f64,
        mut moving: Mask<S>,
    ) -> Mask<S> {
        vectorized!(dispersion.value.simd(), {
            for _ in 0..MOST_NEWTON_STEPS {
                self.evaluate::<true, false>(design, block, dispersion, 0.0);
                let promise = self.solve(design, prior);
                let mut longest = promise.like(0.0);
                for cell in design.cells() {
                    longest = longest.max(cell.predict(&self.step).abs());
                }
                let too_long = longest.gt(SAFE_STEP);
                let mut length = longest.like(1.0);
                if too_long.any() {
                    length = too_long.select(longest.ln_1p() / longest, length);
                }
                // A stride also stretches the small moves of the other cells, so it is never the last step.
                let creeping = moving & longest.gt(0.5) & promise.lt(1.0) & promise.ge(tolerance);
                if prior.ridge.is_empty() && prior.cauchy.is_none() && creeping.any() {
                    length = (creeping & self.only_zeros_move(design, block)).select(SINKING_STRIDE, length);
                }
                self.advance(moving, length);
                moving = moving & !(promise.lt(tolerance) | longest.square().lt(tolerance));
                if !moving.any() {
                    break;
                }
            }
            moving
        })
    }

    /// Iteratively reweighted least squares with the means raised to `floor`, as DESeq2 defines its estimates.
    ///
    /// With a floor the iteration maximises nothing, and creeps where counts are zero, so the stopping rule is part of
    /// the answer: a relative change in the log-likelihood below `tolerance`. Returns the lanes that ran away or never
    /// stopped.
    pub fn scoring(
        &mut self,
        design: &Design,
        block: Block<S>,
        dispersion: Dispersion<S>,
        prior: Prior,
        tolerance: f64,
        floor: f64,
    ) -> Mask<S> {
        vectorized!(dispersion.value.simd(), {
            let one = dispersion.value.like(1.0);
            // At a dispersion of one, the count part is the log factorial.
            let unit = Dispersion { value: one, log: one.like(0.0), size: one };
            let constant =
                dispersion.count_parts(&dispersion.baseline(), block) - unit.count_parts(&unit.baseline(), block);
            let (mut moving, mut lost) = (one.gt(0.0), one.lt(0.0));
            let mut before = one;
            for steps in 0..MOST_SCORING_STEPS {
                let value = self.evaluate::<false, true>(design, block, dispersion, floor);
                if steps >= 2 {
                    moving = moving & !(value - before).abs().lt(((value + constant).abs() + 0.05) * tolerance);
                }
                if !moving.any() {
                    break;
                }
                self.solve(design, prior);
                self.advance(moving, one);
                for coefficient in &self.coefficients {
                    lost = lost | (moving & !coefficient.abs().le(RUNAWAY));
                }
                (moving, before) = (moving & !lost, value);
            }
            moving | lost
        })
    }

    /// The sum of [`Dispersion::mean_part`] at the coefficients, whose means are left in `means`.
    pub fn value(&self, design: &Design, block: Block<S>, dispersion: Dispersion<S>, means: &mut Means<S>) -> Lanes<S> {
        vectorized!(dispersion.value.simd(), {
            means.set(design, block, &self.coefficients, 0.0);
            dispersion.mean_parts(block, means)
        })
    }
}
