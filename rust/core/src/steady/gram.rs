//! Weighted products of all pairs of columns, summed over genes.

use ndarray::Array2;

use crate::simd::{Lanes, Simd, WithSimd, dispatch};
use crate::{Error, Matrix, Result, Runner, require, vectorized};

/// The genes of one job. Jobs are added up in order, so the number of threads cannot change a bit.
const GENES: usize = 256;
/// Sums are formed in squares of this side, which fit the registers.
const SIDE: usize = 4;

/// `table' diag(weights) table`, for weights that are not negative.
pub fn gram(runner: &Runner, table: Matrix, weights: &[f64]) -> Result<Array2<f64>> {
    require(weights.len() == table.rows(), Error::Shape("each gene needs a weight"))?;
    dispatch(Gram { runner, table, weights })
}

struct Gram<'a> {
    runner: &'a Runner<'a>,
    table: Matrix<'a>,
    weights: &'a [f64],
}

impl WithSimd for Gram<'_> {
    type Output = Result<Array2<f64>>;

    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let (size, width) = (self.table.columns(), Lanes::<S>::WIDTH);
        let padded = size.next_multiple_of(SIDE).max(SIDE);
        let workspace = || Lanes::zeros(simd, GENES / width * padded);
        let parts = self.runner.map(self.weights.len().div_ceil(GENES), workspace, |tile, job| {
            let genes = job * GENES..self.weights.len().min((job + 1) * GENES);
            let tile = &mut tile[..genes.len().div_ceil(width) * padded];
            self.table.read_spaced(genes.clone(), width, padded, Lanes::flatten_mut(tile));
            vectorized!(simd, upper_products(simd, tile, &self.weights[genes], padded))
        })?;
        let upper = parts.iter().fold(Array2::zeros((padded, padded)), |sum, part| sum + part);
        Ok(Array2::from_shape_fn((size, size), |(i, j)| upper[(i.min(j), i.max(j))]))
    }
}

#[inline(always)]
fn upper_products<S: Simd>(simd: S, tile: &mut [Lanes<S>], weights: &[f64], size: usize) -> Array2<f64> {
    for (block, weights) in tile.chunks_exact_mut(size).zip(weights.chunks(Lanes::<S>::WIDTH)) {
        let roots = Lanes::load_or(simd, weights, 0.0).sqrt();
        for value in block {
            *value *= roots;
        }
    }
    let mut products = Array2::zeros((size, size));
    for row in 0..size / SIDE {
        for column in row..size / SIDE {
            let mut sums = [[Lanes::splat(simd, 0.0); SIDE]; SIDE];
            for block in tile.chunks_exact(size) {
                let (panels, _) = block.as_chunks::<SIDE>();
                // Plain loops of a fixed length are unrolled, and the sums stay in registers.
                for i in 0..SIDE {
                    for j in 0..SIDE {
                        sums[i][j] = panels[row][i].mul_add(panels[column][j], sums[i][j]);
                    }
                }
            }
            for (i, sums) in sums.iter().enumerate() {
                for (j, sum) in sums.iter().enumerate() {
                    products[(row * SIDE + i, column * SIDE + j)] = sum.values().iter().sum();
                }
            }
        }
    }
    products
}
