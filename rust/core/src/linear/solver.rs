//! The steps of weighted least squares, for one vector of genes.

use crate::design::{Design, Information};
use crate::simd::{Lanes, Simd};

/// This share of each column's sum of squares lets a singular system be factored,
const NUDGE: f64 = 1e-13;
/// and a pivot that is then still below this share marks a coefficient that the samples do not determine.
const MIN_PIVOT: f64 = 1e-9;

pub struct Solver<S: Simd> {
    pub values: Vec<Lanes<S>>,
    pub weights: Vec<Lanes<S>>,
    pub coefficients: Vec<Lanes<S>>,
    pub information: Vec<Lanes<S>>,
    pub factors: Information<S>,
    /// Each cell's total weight, and total weighted value.
    by_cell: [Vec<Lanes<S>>; 2],
}

impl<S: Simd> Solver<S> {
    /// The weights start at one.
    pub fn new(simd: S, design: &Design) -> Self {
        Self {
            values: Lanes::zeros(simd, design.samples()),
            weights: vec![Lanes::splat(simd, 1.0); design.samples()],
            coefficients: Lanes::zeros(simd, design.coefficients()),
            information: Lanes::zeros(simd, design.system().slots()),
            factors: Information::new(simd, design),
            by_cell: [(); 2].map(|()| Lanes::zeros(simd, design.cells().len())),
        }
    }

    /// Gives NaN values no weight, and counts them.
    #[inline(always)]
    pub fn leave_out_missing(&mut self) -> Lanes<S> {
        let mut missing = self.values[0].like(0.0);
        for (value, weight) in self.values.iter_mut().zip(&mut self.weights) {
            let known = value.eq(*value);
            (*value, *weight) = (known.select(*value, 0.0), known.select(*weight, 0.0));
            missing += known.select(0.0, 1.0);
        }
        missing
    }

    /// Sets up the normal equations, with `X' W y` in place of the coefficients.
    #[inline(always)]
    pub fn accumulate(&mut self, design: &Design) {
        let zero = self.values[0].like(0.0);
        let [weights, totals] = &mut self.by_cell;
        for (number, cell) in design.cells().iter().enumerate() {
            let [mut weight, mut weighted] = [zero; 2];
            for &sample in &cell.samples {
                weight += self.weights[sample];
                weighted = self.weights[sample].mul_add(self.values[sample], weighted);
            }
            (weights[number], totals[number]) = (weight, weighted);
        }
        design.products().information(weights, &mut self.information);
        design.products().totals(totals, &mut self.coefficients);
    }

    /// Holds undetermined coefficients at zero by adding their `scales` to the diagonal, and counts them.
    #[inline(always)]
    pub fn pin_undetermined(&mut self, design: &Design, scales: &[f64], added: &mut [Lanes<S>]) -> Lanes<S> {
        self.factors.matrix.copy_from_slice(&self.information);
        for (diagonal, &scale) in self.factors.matrix.iter_mut().zip(scales) {
            *diagonal += NUDGE * scale;
        }
        self.factors.factor(design, 0.0);
        let mut pinned = self.values[0].like(0.0);
        for (column, &scale) in scales.iter().enumerate() {
            let determined = self.factors.matrix[column].abs().lt(1.0 / (MIN_PIVOT * scale));
            added[column] = determined.select(0.0, scale);
            self.information[column] += added[column];
            pinned += determined.select(0.0, 1.0);
        }
        pinned
    }

    #[inline(always)]
    pub fn solve(&mut self, design: &Design) {
        self.factors.matrix.copy_from_slice(&self.information);
        design.system().solve(&self.factors.factor(design, 0.0).matrix, &mut self.coefficients);
    }

    /// The weighted sum of squared residuals, once solved.
    #[inline(always)]
    pub fn squares(&self, design: &Design) -> Lanes<S> {
        let mut squares = self.values[0].like(0.0);
        for cell in design.cells() {
            let fitted = cell.predict(&self.coefficients);
            for &sample in &cell.samples {
                squares = (self.values[sample] - fitted).square().mul_add(self.weights[sample], squares);
            }
        }
        squares
    }

    /// Fits the values, and replaces them by their residuals.
    #[inline(always)]
    pub fn take_residuals(&mut self, design: &Design) {
        self.accumulate(design);
        self.solve(design);
        for cell in design.cells() {
            let fitted = cell.predict(&self.coefficients);
            for &sample in &cell.samples {
                self.values[sample] -= fitted;
            }
        }
    }
}
