//! Symmetric systems `X' W X` in the sparsity of a design, and their `L D L'` factors.
//!
//! A matrix is a slice of [`System::slots`] values, of which the first are the diagonal, in the order of the coefficients.

use std::ops::Range;

use super::Cell;
use crate::simd::{Lanes, Simd};

/// What a system can be factored in: vectors, or vectors with their derivatives.
pub trait Number: Copy {
    fn times(self, other: Self) -> Self;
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
    /// For each coefficient, the slots below it.
    spans: Vec<Range<usize>>,
}

struct Pivot {
    column: usize,
    /// The later coefficients that this one is tied to, each with the slot of that entry.
    below: Vec<(usize, usize)>,
}

impl System {
    pub(crate) fn new(size: usize, cells: &[Cell]) -> Self {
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
        let mut spans = vec![0..0; size];
        for (position, &column) in order.iter().enumerate() {
            slot_table[column * size + column] = column as u32;
            let later = order[position + 1..].iter().copied().filter(|&row| tied[column * size + row]);
            let below: Vec<(usize, usize)> = later.zip(slots..).collect();
            spans[column] = slots..slots + below.len();
            slots += below.len();
            for &(a, slot) in &below {
                (slot_table[a * size + column], slot_table[column * size + a]) = (slot as u32, slot as u32);
                below.iter().for_each(|&(b, _)| tied[a * size + b] = true);
            }
            pivots.push(Pivot { column, below });
        }
        Self { size, slots, slot_table, pivots, spans }
    }

    /// The system of a design with no zeros. Its coefficients are eliminated in order.
    pub fn dense(size: usize) -> Self {
        Self::new(size, &[Cell { entries: (0..size).map(|column| (column, 1.0)).collect(), samples: Vec::new() }])
    }

    /// The slot of the entry of two coefficients, unless it is always zero.
    pub fn find(&self, row: usize, column: usize) -> Option<usize> {
        Some(self.slot(row, column)).filter(|&slot| row == column || slot >= self.size)
    }

    /// The slot of the entry of two coefficients that are known to be tied.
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

    /// Replaces a positive definite `matrix` by its factors: the inverse of `D` on the diagonal, and `L` off it.
    #[inline(always)]
    pub fn factor<T: Number>(&self, matrix: &mut [T]) {
        for Pivot { column, below } in &self.pivots {
            let inverse = matrix[*column].inverse();
            matrix[*column] = inverse;
            for (i, &(b, slot)) in below.iter().enumerate() {
                let (unscaled, later, own) = (matrix[slot], &below[i + 1..], &self.spans[b]);
                let scaled = unscaled.times(inverse);
                (matrix[slot], matrix[b]) = (scaled, matrix[b].minus_product(unscaled, scaled));
                if own.len() == later.len() {
                    // Both columns are tied to the same coefficients, so their slots run side by side.
                    let (sources, targets) = matrix[..own.end].split_at_mut(own.start);
                    for (target, &source) in targets.iter_mut().zip(&sources[slot + 1..]) {
                        *target = target.minus_product(source, scaled);
                    }
                    continue;
                }
                for &(a, source) in later {
                    matrix[self.slot(b, a)] = matrix[self.slot(b, a)].minus_product(matrix[source], scaled);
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
            for &(_, slot) in below {
                inverse[slot] = diagonal.like(0.0);
            }
            for (i, &(a, slot)) in below.iter().enumerate() {
                let (row, own) = (self.row(a), factors[slot]);
                let mut entry = inverse[slot].minus_product(inverse[a], own);
                // The inverse is symmetric, so each entry that is looked up serves twice.
                for &(b, other) in &below[i + 1..] {
                    let shared = inverse[row[b] as usize];
                    entry = entry.minus_product(shared, factors[other]);
                    inverse[other] = inverse[other].minus_product(shared, own);
                }
                inverse[slot] = entry;
                diagonal = diagonal.minus_product(entry, factors[slot]);
            }
            inverse[*column] = diagonal;
        }
    }
}

#[cfg(test)]
mod tests {
    use ndarray::{Array1, Array2, Axis, concatenate};
    use proptest::prelude::*;
    use pulp::Scalar;

    use super::*;
    use crate::design::{Design, Information};

    /// Rows for more than one chunk of cells, with columns from full to nearly empty.
    fn any_design() -> impl Strategy<Value = Array2<f64>> {
        let value = || prop_oneof![Just(1.0), -2.0..2.0];
        let column = move |rows| {
            (0.02..0.98).prop_flat_map(move |used| prop::collection::vec(prop::option::weighted(used, value()), rows))
        };
        (prop_oneof![1..10usize, 120..300usize], 1..12usize).prop_flat_map(move |(rows, size)| {
            prop::collection::vec(column(rows), size).prop_map(move |columns| {
                let drawn = Array2::from_shape_fn((rows, size), |(i, j)| columns[j][i].unwrap_or(0.0));
                concatenate![Axis(0), drawn, Array2::eye(size)]
            })
        })
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn sums_solutions_and_leverages_satisfy_the_dense_system(matrix in any_design()) {
            let design = Design::new(matrix.view())?;
            let weights = Array1::from_shape_fn(matrix.nrows(), |sample| 1.0 + (sample % 7) as f64);
            let dense = (&matrix.t() * &weights).dot(&matrix);
            let plain = |lanes: &[Lanes<Scalar>]| lanes.iter().map(|x| x.total()).collect::<Array1<f64>>();
            let mut information = Information::new(Scalar, &design);
            information.weigh(&design, |_, sample| Lanes::splat(Scalar, weights[sample])).factor(&design, 0.0);
            let spreads = plain(information.spreads(&design));
            let (mut amounts, mut totals) = (Vec::new(), Lanes::zeros(Scalar, matrix.ncols()));
            for (cell, spread) in design.cells().iter().zip(spreads) {
                let row = matrix.row(cell.samples[0]);
                let mut solution: Vec<_> = row.iter().map(|&x| Lanes::splat(Scalar, x)).collect();
                design.system().solve(&information.matrix, &mut solution);
                prop_assert!((dense.dot(&plain(&solution)) - row).iter().all(|error| error.abs() < 1e-12));
                prop_assert!((spread - row.dot(&plain(&solution))).abs() < 1e-12);
                amounts.push(Lanes::splat(Scalar, weights.select(Axis(0), &cell.samples).sum()));
            }
            design.products().totals(&amounts, &mut totals);
            design.products().predict(&totals, &mut amounts);
            for (cell, linear) in design.cells().iter().zip(&amounts) {
                prop_assert!((linear.total() - matrix.row(cell.samples[0]).dot(&plain(&totals))).abs() < 1e-9);
            }
            prop_assert!((plain(&totals) - weights.dot(&matrix)).iter().all(|error| error.abs() < 1e-10));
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
