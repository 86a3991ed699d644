//! A small matrix whose rows are padded to whole vectors.

use crate::simd::{Lanes, Simd};

/// This many rows of a product are summed at once.
const TOGETHER: usize = 4;

pub struct Rows<S: Simd> {
    vectors: Vec<Lanes<S>>,
    /// The vectors in a row.
    stride: usize,
}

impl<S: Simd> Rows<S> {
    pub fn zeros(simd: S, rows: usize, columns: usize) -> Self {
        let stride = padded(columns).div_ceil(Lanes::<S>::WIDTH);
        Self { vectors: Lanes::zeros(simd, rows * stride), stride }
    }

    /// Room for the sums of [`add_products`](Self::add_products).
    pub fn square(simd: S, columns: usize) -> Self {
        Self::zeros(simd, padded(columns), columns)
    }

    #[inline(always)]
    pub fn clear(&mut self) {
        Lanes::clear(&mut self.vectors);
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> &[Lanes<S>] {
        &self.vectors[row * self.stride..][..self.stride]
    }

    #[inline(always)]
    pub fn row_mut(&mut self, row: usize) -> &mut [Lanes<S>] {
        &mut self.vectors[row * self.stride..][..self.stride]
    }

    #[inline(always)]
    pub fn values(&mut self, row: usize) -> &mut [f64] {
        Lanes::flatten_mut(self.row_mut(row))
    }

    /// Adds a multiple of the row `from` to the later row `to`.
    #[inline(always)]
    pub fn carry(&mut self, from: usize, to: usize, factor: f64) {
        let (earlier, later) = self.vectors.split_at_mut(to * self.stride);
        add(&mut later[..self.stride], factor, &earlier[from * self.stride..]);
    }

    /// Adds `X' W X` to the upper triangle, for the first `columns` of `rows`. Some entries below it change too.
    #[inline(always)]
    pub fn add_products(&mut self, rows: &Self, weights: &[f64], columns: usize) {
        for first in (0..columns).step_by(TOGETHER) {
            for vector in first / Lanes::<S>::WIDTH..self.stride {
                let mut sums = [self.vectors[0].like(0.0); TOGETHER];
                for (row, &weight) in rows.vectors.chunks_exact(rows.stride).zip(weights) {
                    let (scaled, factors) = (row[vector] * weight, &Lanes::flatten(row)[first..][..TOGETHER]);
                    for i in 0..TOGETHER {
                        sums[i] = scaled.mul_add(factors[i], sums[i]);
                    }
                }
                for (i, sum) in sums.into_iter().enumerate() {
                    self.row_mut(first + i)[vector] += sum;
                }
            }
        }
    }
}

fn padded(columns: usize) -> usize {
    columns.max(1).next_multiple_of(TOGETHER)
}

#[inline(always)]
pub fn add<S: Simd>(row: &mut [Lanes<S>], factor: f64, other: &[Lanes<S>]) {
    for (sum, other) in row.iter_mut().zip(other) {
        *sum = other.mul_add(factor, *sum);
    }
}

#[inline(always)]
pub fn dot<S: Simd>(row: &[Lanes<S>], other: &[Lanes<S>]) -> f64 {
    let mut sum = row[0].like(0.0);
    for (first, &second) in row.iter().zip(other) {
        sum = first.mul_add(second, sum);
    }
    sum.total()
}
