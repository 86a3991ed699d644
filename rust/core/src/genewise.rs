//! The loop over genes: it reads tiles of the inputs, runs a kernel on them in parallel, and gathers the outputs.
//!
//! Inputs and outputs alike are matrices with a row for each gene. Outputs are column-major.

mod order;
mod subset;

use ndarray::{Array2, Axis, ShapeBuilder};

use self::order::Order;
pub use self::subset::{Part, rows_where, run_on};
use crate::simd::{Lanes, Simd, WithSimd, dispatch};
use crate::{Error, Matrix, Result, Runner, require, vectorized};

/// Tiles of about this many cells stay in the second-level cache.
const TILE_CELLS: usize = 16_384;
/// Tiles that are sorted may be this many times larger, so that more genes are alike.
const SORTED_GROWTH: usize = 16;
/// A multiple of every vector width, and of the `f64` in a cache line.
const TILE_STEP: usize = 8;

/// Work on `N` inputs that treats each gene alone, with one gene in each vector lane.
///
/// A lane's result must depend neither on its neighbours nor on what the workspace held before.
pub trait Kernel<const N: usize>: Sync {
    type Workspace<S: Simd>;

    /// The number of values written for each gene.
    fn outputs(&self) -> usize;

    /// Whether the steps that a gene takes go by the size of its values in the first input. The genes of a vector wait
    /// for each other, so those of like size are then put together.
    fn is_uneven(&self) -> bool {
        false
    }

    fn workspace<S: Simd>(&self, simd: S) -> Self::Workspace<S>;

    /// Fills `outputs` for one vector of genes. Must be `#[inline(always)]`.
    fn block<S: Simd>(
        &self,
        simd: S,
        inputs: [&[Lanes<S>]; N],
        workspace: &mut Self::Workspace<S>,
        outputs: &mut [Lanes<S>],
    );
}

/// Runs `kernel` on every gene.
pub fn run<const N: usize, K: Kernel<N>>(runner: &Runner, inputs: [Matrix; N], kernel: &K) -> Result<Array2<f64>> {
    common_rows(&inputs)?;
    dispatch(Run { runner, inputs, kernel })
}

struct Run<'a, const N: usize, K> {
    runner: &'a Runner<'a>,
    inputs: [Matrix<'a>; N],
    kernel: &'a K,
}

impl<const N: usize, K: Kernel<N>> WithSimd for Run<'_, N, K> {
    type Output = Result<Array2<f64>>;

    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let Self { runner, inputs, kernel } = self;
        let (genes, outputs, width) = (inputs[0].rows(), kernel.outputs(), Lanes::<S>::WIDTH);
        let columns = inputs.map(|input| input.columns());
        let cells = (columns.iter().sum::<usize>() + outputs) / if kernel.is_uneven() { SORTED_GROWTH } else { 1 };
        let tile = tile_rows(runner, genes, cells, 2 * TILE_STEP).next_multiple_of(TILE_STEP);
        let workspace = || {
            let tiles = inputs.map(|input| {
                let blocks = if input.repeats_one_row() { 1 } else { tile / width };
                let mut vectors = Lanes::zeros(simd, blocks * input.columns());
                input.read(0..1, width, Lanes::flatten_mut(&mut vectors));
                vectors
            });
            (tiles, Lanes::zeros(simd, tile / width * outputs), Order::default(), kernel.workspace(simd))
        };
        let mut results = Array2::zeros((genes, outputs).f());
        let jobs = results.axis_chunks_iter_mut(Axis(0), tile).enumerate();
        runner.for_each(jobs, workspace, |(tiles, written, order, own), (index, mut results)| {
            let rows = index * tile..index * tile + results.nrows();
            let sorted = kernel.is_uneven() && !inputs[0].repeats_one_row();
            if sorted {
                order.sort(simd, inputs[0], rows.clone(), &mut tiles[0]);
            }
            for (input, tile) in inputs.iter().zip(tiles.iter_mut()).filter(|(input, _)| !input.repeats_one_row()) {
                if sorted {
                    order.read(*input, tile);
                } else {
                    input.read(rows.clone(), width, Lanes::flatten_mut(tile));
                }
            }
            for block in 0..rows.len().div_ceil(width) {
                let start = |i: usize| if inputs[i].repeats_one_row() { 0 } else { block * columns[i] };
                let given = std::array::from_fn(|i| &tiles[i][start(i)..][..columns[i]]);
                vectorized!(simd, kernel.block(simd, given, own, &mut written[block * outputs..][..outputs]));
            }
            for (output, mut column) in results.columns_mut().into_iter().enumerate() {
                let column = column.as_slice_mut().expect("the results are column-major");
                let (whole, mut vectors) = (column.len() / width * width, written[output..].iter().step_by(outputs));
                if sorted {
                    order.put_back(vectors, rows.start, column);
                    continue;
                }
                for (part, vector) in column.chunks_exact_mut(width).zip(&mut vectors) {
                    part.copy_from_slice(vector.values());
                }
                if let Some(vector) = vectors.next() {
                    column[whole..].copy_from_slice(&vector.values()[..rows.len() - whole]);
                }
            }
        })?;
        Ok(results)
    }
}

/// Runs scalar code on a copy of each row, for work such as sorting that does not go lane by lane.
///
/// `work` gets the workspace, the row's number, its values (those of all `parts`, side by side) and its `outputs`
/// results. To work on samples, pass a matrix [transposed](Matrix::transposed).
pub fn map_rows<W>(
    runner: &Runner,
    parts: &[Matrix],
    outputs: usize,
    workspace: impl Fn() -> W + Sync,
    work: impl Fn(&mut W, usize, &mut [f64], &mut [f64]) + Sync,
) -> Result<Array2<f64>> {
    let genes = common_rows(parts)?;
    let columns: usize = parts.iter().map(Matrix::columns).sum();
    let min_rows = if parts.iter().all(Matrix::is_row_major) { 1 } else { TILE_STEP };
    let tile = tile_rows(runner, genes, columns + outputs, min_rows);
    let mut results = Array2::zeros((genes, outputs).f());
    let jobs = results.axis_chunks_iter_mut(Axis(0), tile).enumerate();
    let buffers = || (vec![0.0; tile * columns], Array2::zeros((tile, outputs)), workspace());
    runner.for_each(jobs, buffers, |(values, written, own), (index, mut results)| {
        let rows = index * tile..index * tile + results.nrows();
        let mut start = 0;
        for part in parts {
            part.read_spaced(rows.clone(), 1, columns, &mut values[start..]);
            start += part.columns();
        }
        let flat = written.as_slice_mut().expect("the buffer is row-major");
        for (i, row) in rows.clone().enumerate() {
            work(own, row, &mut values[i * columns..][..columns], &mut flat[i * outputs..][..outputs]);
        }
        results.assign(&written.slice_axis(Axis(0), (..rows.len()).into()));
    })?;
    Ok(results)
}

fn common_rows(inputs: &[Matrix]) -> Result<usize> {
    let rows = inputs.first().map_or(0, Matrix::rows);
    require(inputs.iter().all(|input| input.rows() == rows), Error::Shape("every input needs a row for each gene"))?;
    Ok(rows)
}

/// Rows in a tile: what fits the cache, at least `min_rows`, but never so many that a thread stays idle.
fn tile_rows(runner: &Runner, rows: usize, cells_per_row: usize, min_rows: usize) -> usize {
    (TILE_CELLS / cells_per_row.max(1)).clamp(min_rows, 256).min(rows.div_ceil(runner.threads())).max(1)
}
