//! Work in stages, each on the genes that the stage before left open. A table's first column says which those are.

use ndarray::Array2;

use super::{Kernel, common_rows, run};
use crate::{Matrix, Result, Runner};

/// A kernel's results for some of the genes.
#[must_use]
pub struct Part<'a> {
    genes: &'a [usize],
    values: Array2<f64>,
}

/// Runs `kernel` on these genes, which must rise.
pub fn run_on<'a, const N: usize, K: Kernel<N>>(
    runner: &Runner,
    inputs: [Matrix; N],
    genes: &'a [usize],
    kernel: &K,
) -> Result<Part<'a>> {
    let (mut rooms, mut inputs) = ([(); N].map(|()| Vec::new()), inputs);
    if genes.len() < common_rows(&inputs)? {
        inputs.iter_mut().zip(&mut rooms).for_each(|(input, room)| *input = input.reordered(genes, room));
    }
    Ok(Part { genes, values: run(runner, inputs, kernel)? })
}

impl Part<'_> {
    /// Writes over the first columns of its genes' rows.
    pub fn store(self, table: &mut Array2<f64>) {
        for (values, mut column) in self.values.columns().into_iter().zip(table.columns_mut()) {
            self.genes.iter().zip(values).for_each(|(&gene, &value)| column[gene] = value);
        }
    }
}

/// The rows whose first value passes `test`.
pub fn rows_where(table: &Array2<f64>, test: impl Fn(f64) -> bool) -> Vec<usize> {
    table.column(0).iter().enumerate().filter(|row| test(*row.1)).map(|row| row.0).collect()
}
