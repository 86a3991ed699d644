//! Puts the genes of a tile in order of their totals, and their results back.

use std::ops::Range;

use crate::order::Sorter;
use crate::simd::{Lanes, Simd};
use crate::{Matrix, vectorized};

#[derive(Default)]
pub struct Order {
    rows: Vec<usize>,
    totals: Vec<f64>,
    sorter: Sorter,
    room: Vec<usize>,
}

impl Order {
    /// Overwrites `tile`.
    pub fn sort<S: Simd>(&mut self, simd: S, input: Matrix, rows: Range<usize>, tile: &mut [Lanes<S>]) {
        input.read(rows.clone(), Lanes::<S>::WIDTH, Lanes::flatten_mut(tile));
        self.totals.clear();
        vectorized!(
            simd,
            for block in tile.chunks_exact(input.columns()) {
                // A NaN would lose its place in the order.
                let total = Lanes::sum(block);
                self.totals.extend_from_slice(total.gt(0.0).select(total, 0.0).values());
            }
        );
        self.rows.clear();
        self.rows
            .extend(self.sorter.sort(&self.totals[..rows.len()]).iter().map(|entry| rows.start + entry.1 as usize));
    }

    pub fn read<S: Simd>(&mut self, input: Matrix, tile: &mut [Lanes<S>]) {
        input.reordered(&self.rows, &mut self.room).read(
            0..self.rows.len(),
            Lanes::<S>::WIDTH,
            Lanes::flatten_mut(tile),
        );
    }

    /// `column` starts at the row `first`.
    pub fn put_back<'a, S: Simd>(&self, vectors: impl Iterator<Item = &'a Lanes<S>>, first: usize, column: &mut [f64]) {
        for (rows, vector) in self.rows.chunks(Lanes::<S>::WIDTH).zip(vectors) {
            rows.iter().zip(vector.values()).for_each(|(row, &value)| column[row - first] = value);
        }
    }
}
