//! First coefficients, by least squares.

use super::Glm;
use crate::design::Design;
use crate::negbin::Block;
use crate::simd::{Lanes, Simd};
use crate::vectorized;

impl<S: Simd> Glm<S> {
    /// Sets the coefficients by plain least squares on `value(sample)`. The design must have full rank.
    #[inline(always)]
    pub fn least_squares(&mut self, design: &Design, value: impl Fn(usize) -> Lanes<S>) {
        let zero = self.step[0].like(0.0);
        for (cell, total) in design.cells().iter().zip(&mut self.cell_scores) {
            let mut sum = zero;
            for &sample in &cell.samples {
                sum += value(sample);
            }
            *total = sum;
        }
        self.fit_totals(design);
    }

    /// Least squares, from each cell's total in place of its score.
    #[inline(always)]
    fn fit_totals(&mut self, design: &Design) {
        design.products().totals(&self.cell_scores, &mut self.coefficients);
        design.system().solve(&self.unweighted, &mut self.coefficients);
    }

    /// A start from the logs of the normalised counts, each raised by a tenth.
    pub fn start_by_logs(&mut self, design: &Design, block: Block<S>) {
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
        let min_count = if design.is_one_way() { 1e-12 } else { 0.2 };
        vectorized!(self.step[0].simd(), {
            let zero = self.step[0].like(0.0);
            for (cell, total) in design.cells().iter().zip(&mut self.cell_scores) {
                let (mut count, mut size) = (zero, zero);
                for &sample in &cell.samples {
                    count = block.counts[sample].mul_add(block.weights[sample], count);
                    size = block.factors[sample].mul_add(block.weights[sample], size);
                }
                *total = (count.max(min_count) / size).ln() * cell.samples.len() as f64;
            }
            self.fit_totals(design);
        })
    }
}
