//! Newton's equations of the model. The thresholds' part is tridiagonal, so they are eliminated in linear time.

use super::rows::{Rows, add, dot};
use super::{Model, RIDGE};
use crate::simd::Simd;

/// Thresholds are numbered from one here. Those before the first and after the last take what no threshold gets.
pub struct Step<S: Simd> {
    diagonal: Vec<f64>,
    /// Minus the curvature between each threshold and the one before it.
    links: Vec<f64>,
    /// For each threshold, its curvature with the slopes, and then its gradient.
    borders: Rows<S>,
    /// The slopes' curvature, with their gradient as a last column.
    corner: Rows<S>,
    weights: Vec<f64>,
    /// The answer.
    pub thresholds: Vec<f64>,
    pub slopes: Rows<S>,
}

impl<S: Simd> Step<S> {
    pub fn new(simd: S, samples: usize, covariates: usize) -> Self {
        Self {
            diagonal: vec![0.0; samples + 1],
            links: vec![0.0; samples + 1],
            borders: Rows::zeros(simd, samples + 1, covariates + 1),
            corner: Rows::square(simd, covariates + 1),
            weights: vec![0.0; samples + 1],
            thresholds: Vec::new(),
            slopes: Rows::zeros(simd, 1, covariates + 1),
        }
    }

    /// Finds the step, and gives twice the gain in log likelihood that it promises.
    #[inline(always)]
    pub fn find(&mut self, model: &Model<S>) -> f64 {
        self.differentiate(model);
        self.solve(model.thresholds.len(), model.slopes.len())
    }

    /// A sample's likelihood, `upper - lower`, is `upper (1 - lower) (1 - exp(-gap))`. In that form nothing cancels.
    #[inline(always)]
    fn differentiate(&mut self, model: &Model<S>) {
        let Self { diagonal, links, borders, corner, weights, thresholds: gradient, slopes: slope_gradient } = self;
        let (cuts, count) = (model.thresholds.len(), model.slopes.len());
        diagonal.fill(0.0);
        gradient.clear();
        gradient.resize(cuts + 2, 0.0);
        borders.clear();
        corner.clear();
        slope_gradient.clear();
        for (i, (&level, &[upper, lower])) in model.levels.iter().zip(&model.chances).enumerate() {
            let (row, above, below) = (model.covariates.row(i), upper * (1.0 - upper), lower * (1.0 - lower));
            for (cut, spread, push) in [(level, below, -lower), (level + 1, above, 1.0 - upper)] {
                diagonal[cut] += spread;
                gradient[cut] += push;
                add(borders.row_mut(cut), -spread, row);
            }
            add(slope_gradient.row_mut(0), upper + lower - 1.0, row);
            weights[i] = above + below;
        }
        for cut in 1..cuts {
            let (push, size) = (model.odds[cut] / (model.odds[cut - 1] - model.odds[cut]), model.level_sizes[cut]);
            links[cut + 1] = size * push * (1.0 + push);
            gradient[cut + 1] += size * push;
            gradient[cut] -= size * push;
            diagonal[cut + 1] += links[cut + 1];
            diagonal[cut] += links[cut + 1];
        }
        for (cut, &push) in gradient.iter().enumerate() {
            borders.values(cut)[count] = push;
        }
        corner.add_products(&model.covariates, &weights[..model.levels.len()], count);
        for (a, slope) in model.slopes.iter().enumerate() {
            corner.values(a)[a] += RIDGE;
            corner.values(a)[count] = slope_gradient.values(0)[a] - RIDGE * slope;
        }
    }

    /// By symmetric elimination.
    #[inline(always)]
    fn solve(&mut self, cuts: usize, count: usize) -> f64 {
        let Self { diagonal, links, borders, corner, weights, thresholds, slopes } = self;
        // The weights become minus the inverse pivots, and the links the multiples of each row added to the next.
        (weights[0], links[1]) = (0.0, 0.0);
        for cut in 1..=cuts {
            let multiple = -links[cut] * weights[cut - 1];
            weights[cut] = (multiple * links[cut] - diagonal[cut]).recip();
            links[cut] = multiple;
            borders.carry(cut - 1, cut, multiple);
        }
        corner.add_products(borders, &weights[..=cuts], count + 1);
        for a in 0..count {
            let inverse = corner.values(a)[a].recip();
            for b in a + 1..=count {
                let factor = -corner.values(a)[b] * inverse;
                corner.carry(a, b, factor);
            }
        }
        // With minus one in the place of the gradient, a row times the slopes is what that row still lacks.
        slopes.clear();
        slopes.values(0)[count] = -1.0;
        for a in (0..count).rev() {
            slopes.values(0)[a] = -dot(corner.row(a), slopes.row(0)) / corner.values(a)[a];
        }
        thresholds.truncate(cuts);
        let mut carried = 0.0;
        for cut in (1..=cuts).rev() {
            thresholds[cut - 1] = dot(borders.row(cut), slopes.row(0)) * weights[cut] + carried;
            carried = links[cut] * thresholds[cut - 1];
        }
        -corner.values(count)[count]
    }
}
