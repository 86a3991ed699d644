//! Each group's genes in order of score, with corrected p-values.

use ndarray::{ArrayViewMut2, Axis};

use crate::adjust::{Correction, adjust};
use crate::order::Sorter;
use crate::ranks::Alternative;
use crate::{Error, Matrix, Result, Runner, require};

/// The groups of one job, which together fill a cache line of each row.
const TILE_GROUPS: usize = 16;

#[derive(Clone, Copy, Debug)]
pub struct Ordering {
    /// Whether genes go by the size of the score, whatever its sign.
    pub absolute: bool,
    pub correction: Correction,
}

/// Where [`tabulate`] writes. Each has a column for each group, and a row for each of the best genes.
pub struct Table<'a> {
    pub genes: ArrayViewMut2<'a, u32>,
    pub scores: ArrayViewMut2<'a, f32>,
    pub log2fc: ArrayViewMut2<'a, f32>,
    pub pvalues: ArrayViewMut2<'a, f64>,
    /// Corrected for all genes, listed or not.
    pub adjusted: ArrayViewMut2<'a, f64>,
}

#[derive(Default)]
struct Workspace {
    sorter: Sorter,
    keys: Vec<f64>,
    /// These hold a tile, group by group: scores, fold changes, p-values and corrected p-values.
    columns: [Vec<f64>; 4],
    order: Vec<u32>,
}

/// Lists each group's genes from the highest score down. Genes with equal scores keep their order.
///
/// The inputs have a row for each gene and a column for each group. Without `pvalues`, the scores are standard normal.
pub fn tabulate(
    runner: &Runner,
    [scores, log2fc]: [Matrix; 2],
    pvalues: Option<Matrix>,
    ordering: Ordering,
    mut table: Table,
) -> Result<()> {
    let (genes, groups, listed) = (scores.rows(), scores.columns(), table.genes.nrows());
    let shapes = [table.genes.dim(), table.scores.dim(), table.log2fc.dim(), table.pvalues.dim(), table.adjusted.dim()];
    let alike = pvalues.iter().chain([&log2fc]).all(|input| (input.rows(), input.columns()) == (genes, groups));
    require(alike && listed <= genes && shapes == [(listed, groups); 5], Error::Shape("the tables differ in shape"))?;
    let tile = groups.div_ceil(runner.threads()).clamp(1, TILE_GROUPS);
    let narrow = table.scores.axis_chunks_iter_mut(Axis(1), tile).zip(table.log2fc.axis_chunks_iter_mut(Axis(1), tile));
    let wide =
        table.pvalues.axis_chunks_iter_mut(Axis(1), tile).zip(table.adjusted.axis_chunks_iter_mut(Axis(1), tile));
    let jobs = table.genes.axis_chunks_iter_mut(Axis(1), tile).zip(narrow.zip(wide)).enumerate();
    runner.for_each(jobs, Workspace::default, |own, (index, (mut best, (mut narrow, mut wide)))| {
        let width = best.ncols();
        own.columns.iter_mut().for_each(|column| column.resize(width * genes, 0.0));
        for (input, column) in [Some(scores), Some(log2fc), pvalues].into_iter().flatten().zip(&mut own.columns) {
            input.transposed().read(index * tile..index * tile + width, 1, column);
        }
        own.order.clear();
        (0..width).for_each(|group| own.order_group(group * genes..(group + 1) * genes, pvalues.is_none(), ordering));
        let Workspace { columns, order, .. } = own;
        scatter(&mut best, order, genes, |_, gene| gene as u32);
        scatter(&mut narrow.0, order, genes, |start, gene| columns[0][start + gene] as f32);
        scatter(&mut narrow.1, order, genes, |start, gene| columns[1][start + gene] as f32);
        scatter(&mut wide.0, order, genes, |start, gene| columns[2][start + gene]);
        scatter(&mut wide.1, order, genes, |start, gene| columns[3][start + gene]);
    })
}

impl Workspace {
    fn order_group(&mut self, group: std::ops::Range<usize>, normal: bool, ordering: Ordering) {
        let [scores, _, pvalues, adjusted] = self.columns.each_mut().map(|column| &mut column[group.clone()]);
        if normal {
            pvalues.iter_mut().zip(&*scores).for_each(|(pvalue, &z)| *pvalue = Alternative::TwoSided.normal(z));
        }
        adjusted.copy_from_slice(pvalues);
        adjust(adjusted, ordering.correction, &mut self.sorter);
        self.keys.clear();
        self.keys.extend(scores.iter().map(|score| if ordering.absolute { -score.abs() } else { -score }));
        self.order.extend(self.sorter.sort(&self.keys).iter().map(|entry| entry.1));
    }
}

/// Fills a tile of a table row by row, with `value(start of the group's column, gene)`.
fn scatter<T>(tile: &mut ArrayViewMut2<T>, order: &[u32], genes: usize, value: impl Fn(usize, usize) -> T) {
    for (rank, mut row) in tile.outer_iter_mut().enumerate() {
        for (group, cell) in row.iter_mut().enumerate() {
            *cell = value(group * genes, order[group * genes + rank] as usize);
        }
    }
}
