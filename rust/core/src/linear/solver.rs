//! The steps of weighted least squares, for one vector of genes.

use super::Observations;
use crate::design::{Design, Information};
use crate::simd::{Lanes, Simd};
use crate::vectorized;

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
    /// The number of values that are not NaN.
    pub known: Lanes<S>,
    /// The residual degrees of freedom.
    pub df: Lanes<S>,
    /// As [`LinearFit::pinned`](super::LinearFit::pinned). Empty for complete values.
    pub pinned: Vec<Lanes<S>>,
    /// Each column's sum of squares, for incomplete values.
    scales: Vec<f64>,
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
            known: Lanes::splat(simd, design.samples() as f64),
            df: Lanes::splat(simd, design.samples() as f64 - design.coefficients() as f64),
            pinned: Vec::new(),
            scales: Vec::new(),
            by_cell: [(); 2].map(|()| Lanes::zeros(simd, design.cells().len())),
        }
    }

    pub fn of(simd: S, observations: &Observations) -> Self {
        let (mut solver, design) = (Self::new(simd, observations.design), observations.design);
        if observations.incomplete {
            solver.pinned = solver.coefficients.clone();
            solver.scales = vec![0.0; design.coefficients()];
            for cell in design.cells() {
                cell.entries.iter().for_each(|&(column, x)| solver.scales[column] += x * x * cell.samples.len() as f64);
            }
        }
        solver
    }

    /// Factored for the samples' own weights, so that [`solve_again`](Self::solve_again) serves every gene.
    pub fn shared(simd: S, observations: &Observations) -> Self {
        let mut solver = Self::of(simd, observations);
        vectorized!(simd, {
            observations.start_weights(&mut solver.weights);
            solver.accumulate(observations.design);
            solver.solve(observations.design);
        });
        solver
    }

    /// Reads a vector of genes, and sets up their normal equations.
    #[inline(always)]
    pub fn read(&mut self, observations: &Observations, inputs: [&[Lanes<S>]; 3]) {
        observations.read(inputs, &mut self.values, &mut self.weights);
        self.accumulate_known(observations.design, inputs[0]);
    }

    /// As [`accumulate`](Self::accumulate). If values may be missing, those that are NaN as `given` get no weight.
    #[inline(always)]
    pub fn accumulate_known(&mut self, design: &Design, given: &[Lanes<S>]) {
        let incomplete = !self.pinned.is_empty();
        if incomplete {
            (self.known, self.df) = (self.df.like(0.0), self.df.like(-(design.coefficients() as f64)));
            for ((value, weight), &given) in self.values.iter_mut().zip(&mut self.weights).zip(given) {
                let known = given.eq(given);
                (*value, *weight) = (known.select(*value, 0.0), known.select(*weight, 0.0));
                (self.known, self.df) = (self.known + known.count(), self.df + weight.gt(0.0).count());
            }
        }
        self.accumulate(design);
        if incomplete {
            self.pin_undetermined(design);
        }
    }

    /// Sets up the normal equations, with `X' W y` in place of the coefficients.
    #[inline(always)]
    pub fn accumulate(&mut self, design: &Design) {
        self.total_cells(design);
        design.products().information(&self.by_cell[0], &mut self.information);
    }

    #[inline(always)]
    fn total_cells(&mut self, design: &Design) {
        let zero = self.df.like(0.0);
        let [weights, totals] = &mut self.by_cell;
        for (number, cell) in design.cells().iter().enumerate() {
            let [mut weight, mut weighted] = [zero; 2];
            for &sample in &cell.samples {
                weight += self.weights[sample];
                weighted = self.weights[sample].mul_add(self.values[sample], weighted);
            }
            (weights[number], totals[number]) = (weight, weighted);
        }
        design.products().totals(totals, &mut self.coefficients);
    }

    /// Holds undetermined coefficients at zero by adding to their diagonal. Each gives back a degree of freedom.
    #[inline(always)]
    fn pin_undetermined(&mut self, design: &Design) {
        let total = Lanes::sum(&self.by_cell[0]);
        let mean_weight = total.gt(0.0).select(total / (self.df + design.coefficients() as f64), 1.0);
        self.factors.matrix.copy_from_slice(&self.information);
        for (diagonal, &scale) in self.factors.matrix.iter_mut().zip(&self.scales) {
            *diagonal += mean_weight * (NUDGE * scale);
        }
        self.factors.factor(design, 0.0);
        for (column, &scale) in self.scales.iter().enumerate() {
            let scale = mean_weight * scale;
            let determined = (self.factors.matrix[column].abs() * scale).lt(1.0 / MIN_PIVOT);
            self.pinned[column] = determined.select(0.0, scale);
            self.information[column] += self.pinned[column];
            self.df += determined.select(0.0, 1.0);
        }
    }

    #[inline(always)]
    pub fn solve(&mut self, design: &Design) {
        self.factors.matrix.copy_from_slice(&self.information);
        design.system().solve(&self.factors.factor(design, 0.0).matrix, &mut self.coefficients);
    }

    /// Solves for new values that have the weights of the last [`solve`](Self::solve).
    #[inline(always)]
    pub fn solve_again(&mut self, design: &Design) {
        self.total_cells(design);
        design.system().solve(&self.factors.matrix, &mut self.coefficients);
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
        self.subtract_fit(design);
    }

    /// Replaces the values by their residuals, once solved.
    #[inline(always)]
    pub fn subtract_fit(&mut self, design: &Design) {
        for cell in design.cells() {
            let fitted = cell.predict(&self.coefficients);
            for &sample in &cell.samples {
                self.values[sample] -= fitted;
            }
        }
    }
}
