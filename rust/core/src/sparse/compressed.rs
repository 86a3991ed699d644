//! A borrowed matrix in compressed sparse form, CSR or CSC.

use std::ops::Range;

use num_traits::AsPrimitive;

use super::{Batch, Source, transpose};
use crate::{Error, Result, Runner, autovectorized, require};

/// A type of stored value.
pub trait Number: AsPrimitive<f64> + Default + Send + Sync {}
impl<T: AsPrimitive<f64> + Default + Send + Sync> Number for T {}

/// A type of index.
pub trait Index: AsPrimitive<usize> + Ord + Sync {}
impl<I: AsPrimitive<usize> + Ord + Sync> Index for I {}

/// What each compressed line is. AnnData's usual CSR matrix has a line for each cell.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lines {
    Genes,
    Cells,
}

/// Indices may come in any order, and values may be zero or negative. Entries at one place are summed.
pub struct Compressed<'a, T, I> {
    lines: Lines,
    pub(super) length: usize,
    pub(super) starts: &'a [I],
    pub(super) indices: &'a [I],
    pub(super) values: &'a [T],
}

impl<'a, T: Number, I: Index> Compressed<'a, T, I> {
    /// Line `i` has `length` places, and holds the entries from `starts[i]` to `starts[i + 1]`.
    pub fn new(lines: Lines, length: usize, starts: &'a [I], indices: &'a [I], values: &'a [T]) -> Result<Self> {
        let (first, end) = (starts.first(), starts.last().map_or(0, |end| end.as_()));
        let ordered = first.is_some_and(|first| first.as_() == 0) && starts.is_sorted();
        require(
            ordered && end <= indices.len().min(values.len()),
            Error::DamagedSparse("the sparse matrix's index pointers are damaged"),
        )?;
        let (indices, values) = (&indices[..end], &values[..end]);
        if let Some(&first) = indices.first() {
            let (least, most) = autovectorized!(indices.iter().fold((first, first), |(a, b), &i| (a.min(i), b.max(i))));
            // A negative index turns into a huge one.
            require(
                least.as_() < length && most.as_() < length,
                Error::DamagedSparse("the sparse matrix has indices outside its shape"),
            )?;
        }
        Ok(Self { lines, length, starts, indices, values })
    }

    pub(super) fn line(&self, line: usize) -> Range<usize> {
        self.starts[line].as_()..self.starts[line + 1].as_()
    }
}

impl<T: Number, I: Index> Source for Compressed<'_, T, I> {
    fn shape(&self) -> (usize, usize) {
        match self.lines {
            Lines::Genes => (self.starts.len() - 1, self.length),
            Lines::Cells => (self.length, self.starts.len() - 1),
        }
    }

    fn batches(&self, runner: &Runner, genes: &[usize], batch: &mut Batch) -> Result<()> {
        if self.lines == Lines::Cells {
            return transpose::batches(self, runner, genes, batch);
        }
        batch(genes, &|genes, gene, visit| {
            for &line in genes {
                gene.cells.clear();
                gene.cells.extend(self.indices[self.line(line)].iter().map(|cell| cell.as_() as u32));
                gene.values.clear();
                gene.values.extend(self.values[self.line(line)].iter().map(|value| value.as_()));
                gene.tidy();
                visit(gene);
            }
        })
    }
}
