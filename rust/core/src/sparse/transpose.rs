//! Reads genes out of a matrix that is stored cell by cell.
//!
//! A batch of genes is transposed at a time, so the copy is a fraction of the matrix whatever the number of threads.
//! Each job transposes one band of cells, which keeps its scattered writes in the cache.

use std::ops::Range;

use super::{Batch, Compressed, Index, Number};
use crate::{Result, Runner, autovectorized};

/// Each batch holds about this fraction of the entries. More batches would mean more scans of unsorted cells.
const BATCHES: usize = 8;
const BAND_ENTRIES: usize = if cfg!(test) { 50 } else { 1 << 20 };

struct Band<T> {
    cells: Range<usize>,
    /// The number of entries of every gene.
    counts: Vec<u32>,
    /// Whether the genes rise within every cell.
    sorted: bool,
    /// The batch's entries, gene by gene, and where each gene's end.
    entries: Vec<(u32, T)>,
    ends: Vec<usize>,
}

pub(super) fn batches<T: Number, I: Index>(
    matrix: &Compressed<T, I>,
    runner: &Runner,
    mut genes: &[usize],
    batch: &mut Batch,
) -> Result<()> {
    let cuts = cut_bands(matrix);
    let mut bands = runner.map(cuts.len() - 1, || (), |(), band| Band::survey(matrix, cuts[band]..cuts[band + 1]))?;
    let mut before = vec![0];
    for gene in 0..matrix.length {
        before.push(before[gene] + bands.iter().map(|band| band.counts[gene] as usize).sum::<usize>());
    }
    while let Some(&first) = genes.first() {
        let limit = before[first] + matrix.values.len() / BATCHES;
        let (now, later) = genes.split_at(genes.partition_point(|&gene| before[gene] <= limit));
        let span = first..now[now.len() - 1] + 1;
        runner.for_each(bands.iter_mut(), Vec::new, |picked, band| band.fill(matrix, span.clone(), picked))?;
        batch(now, &|genes, gene, visit| {
            for offset in genes.iter().map(|gene| gene - first) {
                gene.cells.clear();
                gene.values.clear();
                for Band { counts, entries, ends, .. } in &bands {
                    let entries = &entries[ends[offset] - counts[first + offset] as usize..ends[offset]];
                    gene.cells.extend(entries.iter().map(|entry| entry.0));
                    gene.values.extend(entries.iter().map(|entry| entry.1.as_()));
                }
                gene.tidy();
                visit(gene);
            }
        })?;
        genes = later;
    }
    Ok(())
}

/// The first cell of each band, and the end of the last.
fn cut_bands<T: Number, I: Index>(matrix: &Compressed<T, I>) -> Vec<usize> {
    // A band counts every gene, which must stay small beside its entries.
    let (entries, cells) = (BAND_ENTRIES.max(2 * matrix.length), matrix.starts.len() - 1);
    let first_cell = |entry| matrix.starts.partition_point(|start| start.as_() < entry);
    (0..matrix.values.len()).step_by(entries).map(first_cell).chain([cells]).collect()
}

impl<T: Number> Band<T> {
    fn survey<I: Index>(matrix: &Compressed<T, I>, cells: Range<usize>) -> Self {
        let (mut counts, mut sorted) = (vec![0; matrix.length], true);
        for cell in cells.clone() {
            let genes = &matrix.indices[matrix.line(cell)];
            genes.iter().for_each(|gene| counts[gene.as_()] += 1);
            let later = genes.get(1..).unwrap_or_default();
            sorted &= autovectorized!(genes.iter().zip(later).fold(true, |rising, (a, b)| rising & (a <= b)));
        }
        Self { cells, counts, sorted, entries: Vec::new(), ends: Vec::new() }
    }

    fn fill<I: Index>(&mut self, matrix: &Compressed<T, I>, span: Range<usize>, picked: &mut Vec<usize>) {
        let mut total = 0;
        self.ends.clear();
        for &count in &self.counts[span.clone()] {
            self.ends.push(total);
            total += count as usize;
        }
        self.entries.reserve_exact(total.saturating_sub(self.entries.len()));
        self.entries.resize(total, (0, T::default()));
        let (entries, ends) = (&mut self.entries[..], &mut self.ends[..]);
        for cell in self.cells.clone() {
            let (genes, values) = (&matrix.indices[matrix.line(cell)], &matrix.values[matrix.line(cell)]);
            let mut place = |entry: usize| {
                let end = &mut ends[genes[entry].as_() - span.start];
                entries[*end] = (cell as u32, values[entry]);
                *end += 1;
            };
            if self.sorted {
                let first = genes.partition_point(|gene| gene.as_() < span.start);
                (first..genes.len()).take_while(|&entry| genes[entry].as_() < span.end).for_each(place);
            } else {
                pick(genes, &span, picked);
                picked.iter().for_each(|&entry| place(entry));
            }
        }
    }
}

/// Finds the genes within `span`. A branch on each would be mispredicted, so they are marked as bits first.
fn pick<I: Index>(genes: &[I], span: &Range<usize>, picked: &mut Vec<usize>) {
    picked.clear();
    autovectorized!(for (word, genes) in genes.chunks(64).enumerate() {
        let mut marks = 0u64;
        for (bit, gene) in genes.iter().enumerate() {
            marks |= u64::from(gene.as_().wrapping_sub(span.start) < span.len()) << bit;
        }
        while marks != 0 {
            picked.push(64 * word + marks.trailing_zeros() as usize);
            marks &= marks - 1;
        }
    });
}
