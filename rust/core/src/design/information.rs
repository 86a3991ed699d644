//! The information `X' W X` of one vector of genes, and the leverages that follow from it.

use super::Design;
use crate::simd::{Lanes, LogSum, Simd};

pub struct Information<S: Simd> {
    /// By slot: the matrix, or after [`factor`](Self::factor) its factors.
    pub matrix: Vec<Lanes<S>>,
    inverse: Vec<Lanes<S>>,
    by_cell: Vec<Lanes<S>>,
}

impl<S: Simd> Information<S> {
    pub fn new(simd: S, design: &Design) -> Self {
        let matrix = Lanes::zeros(simd, design.system().slots());
        Self { inverse: matrix.clone(), matrix, by_cell: Lanes::zeros(simd, design.cells().len()) }
    }

    /// Sets the matrix. `weight` is given the numbers of a cell and of a sample in it.
    #[inline(always)]
    pub fn weigh(&mut self, design: &Design, mut weight: impl FnMut(usize, usize) -> Lanes<S>) -> &mut Self {
        for (number, (cell, total)) in design.cells().iter().zip(&mut self.by_cell).enumerate() {
            let mut sum = total.like(0.0);
            for &sample in &cell.samples {
                sum += weight(number, sample);
            }
            *total = sum;
        }
        design.products().information(&self.by_cell, &mut self.matrix);
        self
    }

    /// Adds `ridge` to the diagonal, and factors the matrix.
    #[inline(always)]
    pub fn factor(&mut self, design: &Design, ridge: f64) -> &mut Self {
        for diagonal in &mut self.matrix[..design.coefficients()] {
            *diagonal += ridge;
        }
        design.system().factor(&mut self.matrix);
        self
    }

    /// Once factored: for each cell, the leverage of a sample in it over that sample's weight.
    #[inline(always)]
    pub fn spreads(&mut self, design: &Design) -> &[Lanes<S>] {
        design.system().invert(&self.matrix, &mut self.inverse);
        design.products().spreads(&self.inverse, &mut self.by_cell);
        &self.by_cell
    }

    /// Once factored.
    #[inline(always)]
    pub fn log_determinant(&self, design: &Design) -> Lanes<S> {
        let mut logs = LogSum::new(self.matrix[0].simd());
        for &inverse_pivot in &self.matrix[..design.coefficients()] {
            logs.add(inverse_pivot);
        }
        -logs.total()
    }
}
