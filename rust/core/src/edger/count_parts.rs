//! The terms of the likelihood that depend on the count and the dispersion alone, so on no design or label.

use ndarray::Array2;

use crate::genewise::{self, Kernel};
use crate::negbin::{Baseline, Dispersion};
use crate::simd::{Lanes, Simd, WithSimd, dispatch};
use crate::{Error, Matrix, Result, Runner, require, vectorized};

/// Whole counts below this are looked up. A larger table would not stay in the cache.
const MAX_TABULATED: usize = 1 << 14;
/// The most dispersions: a multiple of every vector width.
const ROW: usize = 24;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Row([f64; ROW]);

/// For each gene and each of `dispersions`, the sum of [`Dispersion::count_part`].
pub fn count_parts(runner: &Runner, counts: Matrix, dispersions: &[f64]) -> Result<Array2<f64>> {
    const CHUNK: usize = 512;
    require((1..=ROW).contains(&dispersions.len()), Error::Domain("a grid has up to 24 dispersions"))?;
    let mut table = vec![Row([0.0; ROW]); (counts.rows() * counts.columns() / 64).min(MAX_TABULATED)];
    let fill = |(): &mut (), (chunk, rows)| dispatch(Tabulate { dispersions, first: chunk * CHUNK, rows });
    runner.for_each(table.chunks_mut(CHUNK).enumerate(), || (), fill)?;
    genewise::run(runner, [counts], &Sum { dispersions, table: &table })
}

/// The dispersions, across the lanes.
struct Grid<S: Simd>(Vec<(Dispersion<S>, Baseline<S>)>);

impl<S: Simd> Grid<S> {
    fn new(simd: S, dispersions: &[f64]) -> Self {
        let mut padded = dispersions.to_vec();
        padded.resize(dispersions.len().next_multiple_of(Lanes::<S>::WIDTH), 1.0);
        let vectors = padded.chunks(Lanes::<S>::WIDTH).map(|part| Dispersion::new(Lanes::load(simd, part)));
        Self(vectors.map(|dispersion| (dispersion, dispersion.baseline())).collect())
    }

    fn add(&self, simd: S, count: f64, sums: &mut Row) {
        vectorized!(simd, {
            for ((dispersion, baseline), sums) in self.0.iter().zip(sums.0.chunks_exact_mut(Lanes::<S>::WIDTH)) {
                let sum = Lanes::load(simd, sums) + dispersion.count_part(baseline, Lanes::splat(simd, count));
                sums.copy_from_slice(sum.values());
            }
        })
    }
}

struct Tabulate<'a> {
    dispersions: &'a [f64],
    first: usize,
    rows: &'a mut [Row],
}

impl WithSimd for Tabulate<'_> {
    type Output = ();

    fn with_simd<S: Simd>(self, simd: S) {
        let grid = Grid::new(simd, self.dispersions);
        (self.first..).zip(self.rows).for_each(|(count, row)| grid.add(simd, count as f64, row));
    }
}

struct Sum<'a> {
    dispersions: &'a [f64],
    table: &'a [Row],
}

impl Kernel<1> for Sum<'_> {
    type Workspace<S: Simd> = (Grid<S>, Vec<f64>);

    fn outputs(&self) -> usize {
        self.dispersions.len()
    }

    fn workspace<S: Simd>(&self, simd: S) -> Self::Workspace<S> {
        (Grid::new(simd, self.dispersions), Vec::new())
    }

    #[inline(always)]
    fn block<S: Simd>(
        &self,
        simd: S,
        [counts]: [&[Lanes<S>]; 1],
        (grid, others): &mut Self::Workspace<S>,
        outputs: &mut [Lanes<S>],
    ) {
        others.resize(counts.len(), 0.0);
        for lane in 0..Lanes::<S>::WIDTH {
            let (mut sums, mut missed) = ([0.0; ROW], 0);
            for count in counts {
                let count = count.values()[lane];
                let whole = count as i32;
                match self.table.get(whole as usize) {
                    Some(row) if f64::from(whole) == count => {
                        sums.iter_mut().zip(&row.0).for_each(|(sum, term)| *sum += term)
                    }
                    _ => (others[missed], missed) = (count, missed + 1),
                }
            }
            let mut sums = Row(sums);
            others[..missed].iter().for_each(|&count| grid.add(simd, count, &mut sums));
            for (output, &sum) in outputs.iter_mut().zip(&sums.0) {
                output.values_mut()[lane] = sum;
            }
        }
    }
}
