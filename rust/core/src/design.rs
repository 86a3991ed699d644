//! A design matrix, arranged for solving one small system for each gene.
//!
//! Samples with equal rows form a [`Cell`], so what depends only on the row is computed once. The systems `X' W X` are
//! stored and factored sparsely, so groups and patients cost little: a paired design is linear in the number of pairs.

mod contrast;
mod covariance;
mod information;
mod products;
mod system;

use std::collections::HashMap;

pub use contrast::{ContrastEstimates, contrasts};
pub use covariance::covariances;
pub use information::Information;
use ndarray::ArrayView2;
pub use products::Products;
pub use system::{Number, System};

use crate::simd::{Lanes, Simd};
use crate::{Error, Result, require};

pub struct Design {
    cells: Vec<Cell>,
    samples: usize,
    system: System,
    products: Products,
}

/// The samples that share one row of the design.
pub struct Cell {
    /// The row's non-zero values, by coefficient.
    pub entries: Vec<(usize, f64)>,
    pub samples: Vec<usize>,
}

impl Design {
    /// `matrix` has a row for each sample, and should have full column rank.
    pub fn new(matrix: ArrayView2<f64>) -> Result<Self> {
        require(
            !matrix.is_empty() && matrix.iter().all(|x| x.is_finite()),
            Error::Domain("a design needs finite values"),
        )?;
        let (mut cells, mut seen) = (Vec::new(), HashMap::new());
        for (sample, row) in matrix.outer_iter().enumerate() {
            let entries: Vec<_> = row.iter().copied().enumerate().filter(|entry| entry.1 != 0.0).collect();
            let key: Vec<_> = entries.iter().map(|&(column, value)| (column, value.to_bits())).collect();
            let cell = *seen.entry(key).or_insert(cells.len());
            if cell == cells.len() {
                cells.push(Cell { entries, samples: Vec::new() });
            }
            cells[cell].samples.push(sample);
        }
        let system = System::new(matrix.ncols(), &cells);
        Ok(Self { products: Products::new(&system, &cells), system, samples: matrix.nrows(), cells })
    }

    #[inline(always)]
    pub fn cells(&self) -> &[Cell] {
        &self.cells
    }

    #[inline(always)]
    pub fn samples(&self) -> usize {
        self.samples
    }

    #[inline(always)]
    pub fn coefficients(&self) -> usize {
        self.system.size()
    }

    /// Whether the design is one of plain groups, each with a free mean.
    #[inline(always)]
    pub fn is_one_way(&self) -> bool {
        self.cells.len() == self.coefficients()
    }

    #[inline(always)]
    pub fn system(&self) -> &System {
        &self.system
    }

    #[inline(always)]
    pub fn products(&self) -> &Products {
        &self.products
    }
}

impl Cell {
    /// The row times `coefficients`.
    #[inline(always)]
    pub fn predict<S: Simd>(&self, coefficients: &[Lanes<S>]) -> Lanes<S> {
        let mut sum = coefficients[0].like(0.0);
        for &(column, value) in &self.entries {
            sum = coefficients[column].mul_add(value, sum);
        }
        sum
    }
}
