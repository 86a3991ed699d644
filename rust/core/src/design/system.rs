//! Symmetric systems `X' W X` in the sparsity of a design, and their `L D L'` factors.
//!
//! A matrix is a slice of [`System::slots`] values, of which the first are the diagonal, in the order of the coefficients.

use super::Cell;
use crate::simd::{Lanes, Simd};

/// What a system can be built from and factored in: vectors, or vectors with their derivatives.
pub trait Number: Copy {
    fn times(self, other: Self) -> Self;
    fn scaled(self, factor: f64) -> Self;
    /// `self + other * factor`
    fn plus_scaled(self, other: Self, factor: f64) -> Self;
    /// `self - first * second`
    fn minus_product(self, first: Self, second: Self) -> Self;
    fn inverse(self) -> Self;
}

impl<S: Simd> Number for Lanes<S> {
    #[inline(always)]
    fn times(self, other: Self) -> Self {
        self * other
    }

    #[inline(always)]
    fn scaled(self, factor: f64) -> Self {
        self * factor
    }

    #[inline(always)]
    fn plus_scaled(self, other: Self, factor: f64) -> Self {
        other.mul_add(factor, self)
    }

    #[inline(always)]
    fn minus_product(self, first: Self, second: Self) -> Self {
        (-first).mul_add(second, self)
    }

    #[inline(always)]
    fn inverse(self) -> Self {
        self.recip()
    }
}

/// Where the non-zero entries of a design's systems lie, and the order in which to eliminate them.
pub struct System {
    size: usize,
    slots: usize,
    /// The slot of each entry, row by row.
    slot_table: Vec<u32>,
    pivots: Vec<Pivot>,
}

struct Pivot {
    column: usize,
    /// The later coefficients that this one is tied to, each with the slot of that entry.
    below: Vec<(usize, usize)>,
}

impl System {
    pub(super) fn new(size: usize, cells: &[Cell]) -> Self {
        let mut tied = vec![false; size * size];
        for cell in cells {
            for &(a, _) in &cell.entries {
                cell.entries.iter().for_each(|&(b, _)| tied[a * size + b] = true);
            }
        }
        // Columns with few ties go first, so that patients are eliminated before the intercept can tie them together.
        let mut order: Vec<usize> = (0..size).collect();
        order.sort_by_cached_key(|&a| tied[a * size..][..size].iter().filter(|&&tie| tie).count());
        let (mut slots, mut slot_table, mut pivots) = (size, vec![0; size * size], Vec::new());
        for (position, &column) in order.iter().enumerate() {
            slot_table[column * size + column] = column as u32;
            let later = order[position + 1..].iter().copied().filter(|&row| tied[column * size + row]);
            let below: Vec<(usize, usize)> = later.zip(slots..).collect();
            slots += below.len();
            for &(a, slot) in &below {
                (slot_table[a * size + column], slot_table[column * size + a]) = (slot as u32, slot as u32);
                below.iter().for_each(|&(b, _)| tied[a * size + b] = true);
            }
            pivots.push(Pivot { column, below });
        }
        Self { size, slots, slot_table, pivots }
    }

    /// The system of a design with no zeros. Its coefficients are eliminated in order.
    pub fn dense(size: usize) -> Self {
        Self::new(size, &[Cell { entries: (0..size).map(|column| (column, 1.0)).collect(), samples: Vec::new() }])
    }

    /// Where the entry of two coefficients lies, if they are tied.
    #[inline(always)]
    pub fn slot(&self, row: usize, column: usize) -> usize {
        self.row(row)[column] as usize
    }

    #[inline(always)]
    pub fn size(&self) -> usize {
        self.size
    }

    /// The number of values that hold one matrix.
    #[inline(always)]
    pub fn slots(&self) -> usize {
        self.slots
    }

    #[inline(always)]
    fn row(&self, row: usize) -> &[u32] {
        &self.slot_table[row * self.size..][..self.size]
    }

    /// Adds the outer product of the cell's row, times `weight`, to `matrix`.
    #[inline(always)]
    pub fn add<T: Number>(&self, matrix: &mut [T], cell: &Cell, weight: T) {
        for (i, &(a, first)) in cell.entries.iter().enumerate() {
            let (row, scaled) = (self.row(a), weight.scaled(first));
            for &(b, second) in &cell.entries[..=i] {
                let entry = &mut matrix[row[b] as usize];
                *entry = entry.plus_scaled(scaled, second);
            }
        }
    }

    /// Replaces a positive definite `matrix` by its factors: the inverse of `D` on the diagonal, and `L` off it.
    #[inline(always)]
    pub fn factor<T: Number>(&self, matrix: &mut [T]) {
        for Pivot { column, below } in &self.pivots {
            let inverse = matrix[*column].inverse();
            matrix[*column] = inverse;
            for (i, &(a, slot)) in below.iter().enumerate() {
                let (row, unscaled) = (self.row(a), matrix[slot]);
                matrix[slot] = unscaled.times(inverse);
                for &(b, other) in &below[..=i] {
                    let target = row[b] as usize;
                    matrix[target] = matrix[target].minus_product(unscaled, matrix[other]);
                }
            }
        }
    }

    /// Replaces `vector` by the solution of the factored system.
    #[inline(always)]
    pub fn solve<T: Number>(&self, factors: &[T], vector: &mut [T]) {
        for Pivot { column, below } in &self.pivots {
            let known = vector[*column];
            for &(row, slot) in below {
                vector[row] = vector[row].minus_product(factors[slot], known);
            }
        }
        for Pivot { column, below } in self.pivots.iter().rev() {
            let mut value = vector[*column].times(factors[*column]);
            for &(row, slot) in below {
                value = value.minus_product(factors[slot], vector[row]);
            }
            vector[*column] = value;
        }
    }

    /// Those entries of the inverse that have a slot, which are all that leverages need (Takahashi's recurrence).
    #[inline(always)]
    pub fn invert<S: Simd>(&self, factors: &[Lanes<S>], inverse: &mut [Lanes<S>]) {
        for Pivot { column, below } in self.pivots.iter().rev() {
            let mut diagonal = factors[*column];
            for &(a, slot) in below {
                let (row, mut entry) = (self.row(a), diagonal.like(0.0));
                for &(b, other) in below {
                    entry = entry.minus_product(inverse[row[b] as usize], factors[other]);
                }
                inverse[slot] = entry;
                diagonal = diagonal.minus_product(entry, factors[slot]);
            }
            inverse[*column] = diagonal;
        }
    }

    /// `x' M x` for the cell's row `x`. With `M` from [`invert`](Self::invert), a sample's leverage over its weight.
    #[inline(always)]
    pub fn quadratic<S: Simd>(&self, matrix: &[Lanes<S>], cell: &Cell) -> Lanes<S> {
        let mut total = matrix[0].like(0.0);
        for (i, &(a, first)) in cell.entries.iter().enumerate() {
            let (row, mut half) = (self.row(a), matrix[a] * (0.5 * first));
            for &(b, second) in &cell.entries[..i] {
                half = matrix[row[b] as usize].mul_add(second, half);
            }
            total = half.mul_add(2.0 * first, total);
        }
        total
    }
}

#[cfg(test)]
mod tests {
    use ndarray::{Array1, Array2, Axis, concatenate};
    use proptest::prelude::*;
    use pulp::Scalar;

    use super::*;
    use crate::design::Design;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn solutions_and_leverages_satisfy_the_dense_system(
            entries in prop::collection::vec(prop_oneof![3 => Just(0.0), 1 => Just(1.0), 1 => -2.0..2.0], 8 * 6),
        ) {
            let matrix = concatenate![Axis(0), Array2::from_shape_vec((8, 6), entries)?, Array2::eye(6)];
            let (design, dense) = (Design::new(matrix.view())?, matrix.t().dot(&matrix));
            let system = design.system();
            let mut factors = Lanes::zeros(Scalar, system.slots());
            for cell in design.cells() {
                system.add(&mut factors, cell, Lanes::splat(Scalar, cell.samples.len() as f64));
            }
            system.factor(&mut factors);
            let mut inverse = factors.clone();
            system.invert(&factors, &mut inverse);
            for cell in design.cells() {
                let row = matrix.row(cell.samples[0]);
                let mut solution: Vec<_> = row.iter().map(|&x| Lanes::splat(Scalar, x)).collect();
                system.solve(&factors, &mut solution);
                let solution: Array1<f64> = solution.iter().map(|x| x.total()).collect();
                prop_assert!((dense.dot(&solution) - row).iter().all(|error| error.abs() < 1e-12));
                prop_assert!((system.quadratic(&inverse, cell).total() - row.dot(&solution)).abs() < 1e-12);
            }
        }
    }

    #[test]
    fn a_paired_design_stays_sparse() {
        let matrix = Array2::from_shape_fn((200, 101), |(sample, column)| match column {
            0 => 1.0,
            100 => (sample % 2) as f64,
            patient => f64::from(sample / 2 == patient),
        });
        assert_eq!(Design::new(matrix.view()).unwrap().system().slots(), 3 * 99 + 3);
    }
}
