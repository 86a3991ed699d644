//! Sums over the cells of a design: `X' r`, `X' W X` and the diagonal of `X M X'`.
//!
//! Columns that most cells use, such as numeric covariates, are laid side by side in panels, so that several sums run
//! in registers at once. Products of two other columns, such as those of groups and donors, are added one by one.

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

pub struct Products {
    dense: Vec<usize>,
    /// Panel by panel, each cell's values in its columns.
    panels: Vec<Vec<[f64; PANEL]>>,
    /// For each column, and each panel up to its own, the slots of their products.
    targets: Vec<Vec<[Option<u32>; PANEL]>>,
    /// A column, and the part of `uses` that holds its values within one chunk.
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
        let (mut entries, mut sparse, mut pairs) = (Vec::new(), Vec::new(), Vec::new());
        for (number, cell) in cells.iter().enumerate() {
            let first = sparse.len();
            for &(a, x) in &cell.entries {
                entries.push((number, a, x));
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
        let run = |&(cell, column, _): &(usize, usize, f64)| (cell / CHUNK, column);
        entries.sort_by_key(run);
        let (mut runs, mut uses) = (Vec::new(), Vec::new());
        for part in entries.chunk_by(|a, b| run(a) == run(b)) {
            runs.push((part[0].1, uses.len()..uses.len() + part.len()));
            uses.extend(part.iter().map(|&(cell, _, x)| (cell, x)));
        }
        Self { targets: targets.collect(), dense, panels, runs, uses, sparse, pairs }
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
            for (column, run) in &self.runs {
                for (panel, slots) in self.panels.iter().zip(&self.targets[*column]) {
                    let (panel, mut entries) = (&panel[..spreads.len()], [matrix[0].like(0.0); PANEL]);
                    for i in 0..PANEL {
                        if let Some(slot) = slots[i] {
                            entries[i] = matrix[slot as usize] * copies(slot as usize);
                        }
                    }
                    for &(cell, x) in &self.uses[run.clone()] {
                        let mut sum = entries[0] * panel[cell][0];
                        for i in 1..PANEL {
                            sum = entries[i].mul_add(panel[cell][i], sum);
                        }
                        spreads[cell] = sum.mul_add(x, spreads[cell]);
                    }
                }
            }
            for &(cell, slot, product) in &self.pairs {
                spreads[cell] = matrix[slot].mul_add(product * copies(slot), spreads[cell]);
            }
        })
    }
}

#[inline(always)]
fn add_row<S: Simd>(sums: &mut [Lanes<S>; PANEL], row: &[f64; PANEL], amount: Lanes<S>) {
    for i in 0..PANEL {
        sums[i] = amount.mul_add(row[i], sums[i]);
    }
}
