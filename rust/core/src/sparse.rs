//! The loop over genes for data that is mostly zeros: each gene is the list of its other values, however it is stored.

mod compressed;
mod transpose;

pub use compressed::{Compressed, Index, Lines, Number};

use crate::{Error, Matrix, Result, Runner, autovectorized, require};

/// The genes of one job hold at most about this many cells, and are no more than fill a cache line of `f32`.
const TILE_CELLS: usize = 1 << 21;
const TILE_GENES: usize = 16;

/// The values of one gene that are not zero, in the order of their cells.
#[derive(Default)]
pub struct Gene {
    pub cells: Vec<u32>,
    pub values: Vec<f64>,
    /// Room for a dense source's rows.
    tile: Vec<f64>,
}

impl Gene {
    /// Keeps the entries for which `keep(cell, value)` holds.
    #[inline(always)]
    pub fn retain(&mut self, keep: impl Fn(u32, f64) -> bool) {
        let (cells, values, mut kept) = (&mut self.cells[..], &mut self.values[..], 0);
        for entry in 0..cells.len() {
            let (cell, value) = (cells[entry], values[entry]);
            (cells[kept], values[kept]) = (cell, value);
            kept += usize::from(keep(cell, value));
        }
        self.cells.truncate(kept);
        self.values.truncate(kept);
    }

    /// Orders the entries, sums those of one cell as SciPy does, and drops zeros. So storage changes no result.
    fn tidy(&mut self) {
        let Self { cells, values, .. } = self;
        let later = cells.get(1..).unwrap_or_default();
        if !autovectorized!(cells.iter().zip(later).fold(true, |rising, (a, b)| rising & (a < b))) {
            let mut entries: Vec<(u32, f64)> = cells.iter().copied().zip(values.iter().copied()).collect();
            entries.sort_by_key(|entry| entry.0);
            let runs = entries.chunk_by(|a, b| a.0 == b.0);
            (*cells, *values) = runs.map(|run| (run[0].0, run.iter().map(|entry| entry.1).sum::<f64>())).unzip();
        }
        if autovectorized!(values.iter().fold(false, |any, &value| any | (value == 0.0))) {
            self.retain(|_, value| value != 0.0);
        }
    }
}

/// Fills the [`Gene`] with each of the given genes in turn, and shows it to the last argument.
pub type Reader<'a> = dyn Fn(&[usize], &mut Gene, &mut dyn FnMut(&mut Gene)) + Sync + 'a;
/// Takes the next genes, with a reader for them.
pub type Batch<'a> = dyn FnMut(&[usize], &Reader) -> Result<()> + 'a;

/// A matrix that can be read gene by gene: a [`Compressed`] one, or a dense [`Matrix`] of genes by cells.
pub trait Source: Sync {
    /// The numbers of genes and of cells.
    fn shape(&self) -> (usize, usize);

    /// Hands `genes`, which rise, to `batch` in order, as many at a time as suits the storage.
    fn batches(&self, runner: &Runner, genes: &[usize], batch: &mut Batch) -> Result<()>;
}

impl Source for Matrix<'_> {
    fn shape(&self) -> (usize, usize) {
        (self.rows(), self.columns())
    }

    fn batches(&self, _: &Runner, genes: &[usize], batch: &mut Batch) -> Result<()> {
        let cells = self.columns();
        batch(genes, &|genes, gene, visit| {
            let mut tile = std::mem::take(&mut gene.tile);
            for run in genes.chunk_by(|a, b| a + 1 == *b) {
                tile.resize(run.len() * cells, 0.0);
                self.read(run[0]..run[0] + run.len(), 1, &mut tile);
                for row in 0..run.len() {
                    gene.cells.clear();
                    gene.cells.extend(0..cells as u32);
                    gene.values.clear();
                    gene.values.extend_from_slice(&tile[row * cells..][..cells]);
                    gene.retain(|_, value| value != 0.0);
                    visit(gene);
                }
            }
            gene.tile = tile;
        })
    }
}

/// Runs `work` on each of `genes`, which must rise, with that gene's item of `slots` to put its results in.
pub fn for_each_gene<J: Send, W>(
    runner: &Runner,
    source: &dyn Source,
    genes: &[usize],
    mut slots: impl ExactSizeIterator<Item = J> + Send,
    workspace: impl Fn() -> W + Sync,
    work: impl Fn(&mut W, &mut Gene, J) + Sync,
) -> Result<()> {
    let (gene_count, cells) = source.shape();
    require(cells <= i32::MAX as usize, Error::Domain("there are too many cells"))?;
    require(slots.len() == genes.len(), Error::Shape("each gene needs room for its results"))?;
    let inside = genes.last().is_none_or(|&last| last < gene_count);
    require(
        inside && genes.is_sorted_by(|a, b| a < b),
        Error::Domain("the chosen genes must rise, and lie inside the matrix"),
    )?;
    let tile = (TILE_CELLS / cells.max(1)).clamp(1, TILE_GENES);
    source.batches(runner, genes, &mut |genes, read| {
        let jobs = genes.chunks(tile).map(|genes| (genes, slots.by_ref().take(genes.len()).collect::<Vec<J>>()));
        let workspace = || (Gene::default(), workspace());
        runner.for_each(jobs, workspace, |(gene, own), (genes, slots)| {
            let mut slots = slots.into_iter();
            read(genes, gene, &mut |gene| work(own, gene, slots.next().expect("each gene has a slot")));
        })
    })
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;
    use proptest::prelude::*;

    use super::*;

    const SHAPE: (usize, usize) = (40, 9);

    fn read(source: &dyn Source, genes: &[usize], threads: usize) -> Vec<Vec<(u32, f64)>> {
        let mut found = vec![Vec::new(); genes.len()];
        let copy = |(): &mut (), gene: &mut Gene, slot: &mut Vec<_>| {
            slot.extend(gene.cells.iter().copied().zip(gene.values.iter().copied()));
        };
        for_each_gene(&Runner::new(threads), source, genes, found.iter_mut(), || (), copy).unwrap();
        found
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn every_storage_gives_the_same_genes(
            mut entries in prop::collection::vec((0..SHAPE.0, 0..SHAPE.1, -2..3i32), 0..400),
            genes in prop::collection::btree_set(0..SHAPE.0, 0..SHAPE.0),
            sorted: bool,
            threads in 1..4usize,
        ) {
            if sorted {
                entries.sort();
            }
            let genes: Vec<usize> = genes.into_iter().collect();
            let mut dense = Array2::<i32>::zeros(SHAPE);
            entries.iter().for_each(|&(gene, cell, value)| dense[[gene, cell]] += value);
            let listed = |&gene: &usize| (0..).zip(dense.row(gene).mapv(f64::from)).filter(|e| e.1 != 0.0).collect();
            let expected: Vec<Vec<(u32, f64)>> = genes.iter().map(listed).collect();
            prop_assert_eq!(&read(&Matrix::from(dense.view()), &genes, threads), &expected);
            for (lines, count, length) in [(Lines::Genes, SHAPE.0, SHAPE.1), (Lines::Cells, SHAPE.1, SHAPE.0)] {
                let turn = |&(gene, cell, value): &_| if lines == Lines::Genes { (gene, cell, value) } else { (cell, gene, value) };
                let mut entries: Vec<(usize, usize, i32)> = entries.iter().map(turn).collect();
                entries.sort_by_key(|entry| entry.0);
                let starts: Vec<i32> = (0..=count).map(|line| entries.partition_point(|e| e.0 < line) as i32).collect();
                let (indices, values): (Vec<i32>, Vec<i32>) = entries.iter().map(|e| (e.1 as i32, e.2)).unzip();
                let matrix = Compressed::new(lines, length, &starts, &indices, &values)?;
                prop_assert_eq!(&read(&matrix, &genes, threads), &expected);
            }
        }
    }
}
