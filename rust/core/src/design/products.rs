//! Sums over the cells of a design: `X b`, `X' r`, `X' W X` and the diagonal of `X M X'`.
//!
//! Columns that most cells use, such as numeric covariates, are laid side by side in panels, so that several sums run
//! in registers at once. Products of two other columns, such as those of groups and donors, are added one by one.
//! While it fits the cache, a table holds the products of the dense columns. `X' W X` is then a plain matrix product with
//! the weights of a vector of genes, whose inner loop is that of a BLAS.

use std::ops::Range;

use super::{Cell, System};
use crate::simd::{Lanes, Simd};
use crate::vectorized;

/// This many sums hide the latency of an addition, and still fit the registers of AVX2.
const PANEL: usize = 4;
/// The weights and rows of this many cells stay in the first-level cache.
const CHUNK: usize = 128;
/// A column is dense if one cell in this many uses it.
const DENSE_SHARE: usize = 3;
/// As many sums as AVX2 has registers for, when nothing else needs one.
const STRIP: usize = 6;
const MAX_TABLE_VALUES: usize = 1 << 20;

/// For [`STRIP`] pairs of dense columns: their slots, and each cell's products.
struct Strip {
    slots: Vec<usize>,
    products: Vec<[f64; STRIP]>,
}

pub struct Products {
    dense: Vec<usize>,
    /// Panel by panel, each cell's values in its columns.
    panels: Vec<Vec<[f64; PANEL]>>,
    table: Vec<Strip>,
    /// For each column, and each panel up to its own, the slots of their products.
    targets: Vec<Vec<[Option<u32>; PANEL]>>,
    /// A column that is not in the table, and the part of `uses` that holds its values within one chunk.
    runs: Vec<(usize, Range<usize>)>,
    /// A cell, and its value.
    uses: Vec<(usize, f64)>,
    /// A cell, one of the other columns, and its value.
    sparse: Vec<(usize, usize, f64)>,
    /// A cell, the slot of two of the other columns, and the product of their values.
    pairs: Vec<(usize, usize, f64)>,
}

impl Products {
    pub(super) fn new(system: &System, cells: &[Cell]) -> Self {
        let mut counts = vec![0; system.size()];
        cells.iter().flat_map(|cell| &cell.entries).for_each(|&(column, _)| counts[column] += 1);
        let dense: Vec<usize> = (0..system.size()).filter(|&a| counts[a] * DENSE_SHARE >= cells.len()).collect();
        let place = |column: usize| dense.binary_search(&column).ok();
        let mut panels = vec![vec![[0.0; PANEL]; cells.len()]; dense.len().div_ceil(PANEL)];
        let tabled = dense.len().min((2 * MAX_TABLE_VALUES / cells.len()).isqrt());
        let (mut entries, mut sparse, mut pairs) = (Vec::new(), Vec::new(), Vec::new());
        for (number, cell) in cells.iter().enumerate() {
            let first = sparse.len();
            for &(a, x) in &cell.entries {
                if place(a).is_none_or(|at| at >= tabled) {
                    entries.push((number, a, x));
                }
                if let Some(at) = place(a) {
                    panels[at / PANEL][number][at % PANEL] = x;
                } else {
                    sparse.push((number, a, x));
                    pairs.extend(sparse[first..].iter().map(|&(_, b, y)| (number, system.slot(a, b), x * y)));
                }
            }
        }
        let targets = (0..system.size()).map(|a| {
            let partners = dense[..place(a).map_or(dense.len(), |at| at + 1)].chunks(PANEL);
            let slot = |&b: &usize| system.find(a, b).map(|slot| slot as u32);
            partners.map(|panel| std::array::from_fn(|i| panel.get(i).and_then(slot))).collect()
        });
        let couples = (0..tabled).flat_map(|a| (0..=a).map(move |b| (a, b)));
        let couples: Vec<_> = couples.filter_map(|(a, b)| Some((a, b, system.find(dense[a], dense[b])?))).collect();
        let value = |cell: usize, at: usize| panels[at / PANEL][cell][at % PANEL];
        let table = couples.chunks(STRIP).map(|strip| {
            let row =
                |cell| std::array::from_fn(|i| strip.get(i).map_or(0.0, |&(a, b, _)| value(cell, a) * value(cell, b)));
            Strip {
                slots: strip.iter().map(|couple| couple.2).collect(),
                products: (0..cells.len()).map(row).collect(),
            }
        });
        let run = |&(cell, column, _): &(usize, usize, f64)| (cell / CHUNK, column);
        entries.sort_by_key(run);
        let (mut runs, mut uses) = (Vec::new(), Vec::new());
        for part in entries.chunk_by(|a, b| run(a) == run(b)) {
            runs.push((part[0].1, uses.len()..uses.len() + part.len()));
            uses.extend(part.iter().map(|&(cell, _, x)| (cell, x)));
        }
        Self { targets: targets.collect(), table: table.collect(), dense, panels, runs, uses, sparse, pairs }
    }

    /// Sets `linear` to `X b`, by cell.
    #[inline(always)]
    pub fn predict<S: Simd>(&self, coefficients: &[Lanes<S>], linear: &mut [Lanes<S>]) {
        Lanes::clear(linear);
        for (panel, columns) in self.panels.iter().zip(self.dense.chunks(PANEL)) {
            let mut factors = [coefficients[0].like(0.0); PANEL];
            for (factor, &column) in factors.iter_mut().zip(columns) {
                *factor = coefficients[column];
            }
            for (row, sum) in panel.iter().zip(&mut *linear) {
                *sum = add_dot(*sum, row, &factors);
            }
        }
        for &(cell, column, x) in &self.sparse {
            linear[cell] = coefficients[column].mul_add(x, linear[cell]);
        }
    }

    /// Sets `vector` to `X' r`, given an amount `r` for each cell.
    #[inline(always)]
    pub fn totals<S: Simd>(&self, amounts: &[Lanes<S>], vector: &mut [Lanes<S>]) {
        Lanes::clear(vector);
        for (panel, columns) in self.panels.iter().zip(self.dense.chunks(PANEL)) {
            let mut sums = [amounts[0].like(0.0); PANEL];
            for (row, &amount) in panel.iter().zip(amounts) {
                add_row(&mut sums, row, amount);
            }
            for (&column, sum) in columns.iter().zip(sums) {
                vector[column] = sum;
            }
        }
        for &(cell, column, x) in &self.sparse {
            vector[column] = amounts[cell].mul_add(x, vector[column]);
        }
    }

    /// Sets `matrix` to `X' W X`, given a weight for each cell.
    pub fn information<S: Simd>(&self, weights: &[Lanes<S>], matrix: &mut [Lanes<S>]) {
        vectorized!(weights[0].simd(), {
            Lanes::clear(matrix);
            let paired = if S::REGISTER_COUNT > 2 * STRIP + 1 { self.table.as_chunks::<2>().0 } else { &[] };
            for strips in paired {
                sum_strips(strips, weights, matrix);
            }
            for strip in &self.table[2 * paired.len()..] {
                sum_strips(std::array::from_ref(strip), weights, matrix);
            }
            for (column, run) in &self.runs {
                for (panel, slots) in self.panels.iter().zip(&self.targets[*column]) {
                    let (panel, mut sums) = (&panel[..weights.len()], [weights[0].like(0.0); PANEL]);
                    for &(cell, x) in &self.uses[run.clone()] {
                        add_row(&mut sums, &panel[cell], weights[cell] * x);
                    }
                    for i in 0..PANEL {
                        if let Some(slot) = slots[i] {
                            matrix[slot as usize] += sums[i];
                        }
                    }
                }
            }
            for &(cell, slot, product) in &self.pairs {
                matrix[slot] = weights[cell].mul_add(product, matrix[slot]);
            }
        })
    }

    /// Sets `spreads` to `x' M x` for each cell's row `x`. With `M` from [`System::invert`], that is a sample's leverage
    /// over its weight.
    pub fn spreads<S: Simd>(&self, matrix: &[Lanes<S>], spreads: &mut [Lanes<S>]) {
        vectorized!(matrix[0].simd(), {
            // An entry off the diagonal stands for two.
            let copies = |slot: usize| if slot < self.targets.len() { 1.0 } else { 2.0 };
            Lanes::clear(spreads);
            for Strip { slots, products } in &self.table {
                let mut entries = [matrix[0].like(0.0); STRIP];
                for (entry, &slot) in entries.iter_mut().zip(slots) {
                    *entry = matrix[slot] * copies(slot);
                }
                for (row, spread) in products.iter().zip(&mut *spreads) {
                    *spread = add_dot(*spread, row, &entries);
                }
            }
            for (column, run) in &self.runs {
                for (panel, slots) in self.panels.iter().zip(&self.targets[*column]) {
                    let (panel, mut entries) = (&panel[..spreads.len()], [matrix[0].like(0.0); PANEL]);
                    for i in 0..PANEL {
                        if let Some(slot) = slots[i] {
                            entries[i] = matrix[slot as usize] * copies(slot as usize);
                        }
                    }
                    for &(cell, x) in &self.uses[run.clone()] {
                        spreads[cell] = add_dot(entries[0].like(0.0), &panel[cell], &entries).mul_add(x, spreads[cell]);
                    }
                }
            }
            for &(cell, slot, product) in &self.pairs {
                spreads[cell] = matrix[slot].mul_add(product * copies(slot), spreads[cell]);
            }
        })
    }
}

/// Two strips at a time keep two multipliers busy, where there are registers for them.
#[inline(always)]
#[expect(clippy::needless_range_loop, reason = "plain loops of a fixed length keep the sums in registers")]
fn sum_strips<S: Simd, const N: usize>(strips: &[Strip; N], weights: &[Lanes<S>], matrix: &mut [Lanes<S>]) {
    let (mut sums, last) = ([[weights[0].like(0.0); STRIP]; N], N - 1);
    for ((first_row, last_row), &weight) in strips[0].products.iter().zip(&strips[last].products).zip(weights) {
        for k in 0..N {
            add_row(&mut sums[k], [first_row, last_row][k], weight);
        }
    }
    for k in 0..N {
        for i in 0..STRIP {
            if let Some(&slot) = strips[k].slots.get(i) {
                matrix[slot] = sums[k][i];
            }
        }
    }
}

#[inline(always)]
fn add_row<S: Simd, const N: usize>(sums: &mut [Lanes<S>; N], row: &[f64; N], amount: Lanes<S>) {
    for i in 0..N {
        sums[i] = amount.mul_add(row[i], sums[i]);
    }
}

#[inline(always)]
fn add_dot<S: Simd, const N: usize>(mut sum: Lanes<S>, row: &[f64; N], factors: &[Lanes<S>; N]) -> Lanes<S> {
    for i in 0..N {
        sum = factors[i].mul_add(row[i], sum);
    }
    sum
}
