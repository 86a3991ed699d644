//! Gene sets: their members, and the loops over sets and resamples that their tests need.

pub mod effects;
pub mod gsea;
mod multilevel;
pub mod overlap;
pub mod rotation;
pub mod walk;

use ndarray::{Array2, ArrayView2, Axis};

use crate::{Error, Result, Runner, autovectorized, require};

const SETS_PER_JOB: usize = 128;

/// Lists of gene numbers, end to end.
#[derive(Clone, Copy)]
pub struct Sets<'a> {
    starts: &'a [usize],
    genes: &'a [u32],
    universe: usize,
}

/// What a [`Sets`] borrows.
pub struct Lists {
    pub starts: Vec<usize>,
    pub genes: Vec<u32>,
}

impl<'a> Sets<'a> {
    /// Set `i` is `genes[starts[i]..starts[i + 1]]`, of genes that are numbered below `universe`.
    pub fn new(starts: &'a [usize], genes: &'a [u32], universe: usize) -> Result<Self> {
        let covers = starts.first() == Some(&0) && starts.last() == Some(&genes.len()) && starts.is_sorted();
        require(covers, Error::Shape("the sets' starts must rise from zero to the number of members"))?;
        let known = genes.iter().copied().max().is_none_or(|last| (last as usize) < universe);
        require(known, Error::Domain("a set has a gene outside the universe"))?;
        Ok(Self { starts, genes, universe })
    }

    pub fn count(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn members(&self, set: usize) -> &'a [u32] {
        &self.genes[self.starts[set]..self.starts[set + 1]]
    }

    pub fn iter(&self) -> impl Iterator<Item = &'a [u32]> {
        (0..self.count()).map(|set| self.members(set))
    }

    fn require_rows(&self, rows: usize) -> Result<()> {
        require(rows == self.universe, Error::Shape("the sets need a value for each gene"))
    }

    /// Replaces each member by its list in `images`. The new members ascend, without repeats.
    pub fn translated(&self, images: &Sets) -> Result<Lists> {
        self.require_rows(images.count())?;
        let mut lists = Lists { starts: vec![0], genes: Vec::with_capacity(self.genes.len()) };
        let mut found = Vec::new();
        for members in self.iter() {
            found.clear();
            found.extend(members.iter().flat_map(|&member| images.members(member as usize)));
            found.sort_unstable();
            found.dedup();
            lists.genes.extend_from_slice(&found);
            lists.starts.push(lists.genes.len());
        }
        Ok(lists)
    }

    /// For each set, the sum of its genes' rows.
    pub fn sums(&self, runner: &Runner, values: ArrayView2<f64>) -> Result<Array2<f64>> {
        self.require_rows(values.nrows())?;
        let (cells, width) = (values.to_slice().ok_or(Error::Shape("values must be row-major"))?, values.ncols());
        let mut sums = Array2::zeros((self.count(), width));
        let jobs = sums.axis_chunks_iter_mut(Axis(0), SETS_PER_JOB).enumerate();
        runner.for_each(
            jobs,
            || (),
            |(), (job, mut rows)| {
                for (set, row) in (job * SETS_PER_JOB..).zip(rows.rows_mut()) {
                    let row = row.into_slice().unwrap_or_default();
                    autovectorized!(for &gene in self.members(set) {
                        for (sum, value) in row.iter_mut().zip(&cells[gene as usize * width..]) {
                            *sum += value;
                        }
                    });
                }
            },
        )?;
        Ok(sums)
    }
}
