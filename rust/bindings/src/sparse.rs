//! Borrows SciPy's compressed matrices without copying them.

use foldwise_core::sparse::{Compressed, Index, Lines, Number, Source};
use foldwise_core::{Result, Runner};
use numpy::{Element, PyArray1};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use crate::arrays::{AnyMatrix, Vector};
use crate::runtime::run;

type Work<'a, R> = &'a mut (dyn FnMut(&Runner, &dyn Source) -> Result<R> + Send);

/// As [`run`], for work on a `foldwise._sparse.Compressed` or a dense matrix of genes by cells.
pub fn run_on_genes<R: Send>(matrix: &Bound<PyAny>, work: Work<R>) -> PyResult<R> {
    let Some(values) = matrix.getattr_opt("stored")? else {
        let dense: AnyMatrix = matrix.extract()?;
        let dense = dense.view()?;
        return run(matrix.py(), |runner| work(runner, &dense));
    };
    let narrow = matrix.getattr("indices")?.is_instance_of::<PyArray1<i32>>();
    macro_rules! typed {
        ($($number:ty),*) => {$(
            if values.is_instance_of::<PyArray1<$number>>() {
                let run = if narrow { run_typed::<$number, i32, R> } else { run_typed::<$number, i64, R> };
                return run(matrix, values.extract()?, work);
            }
        )*};
    }
    typed!(f64, f32, i64, i32, u32, u16);
    Err(PyTypeError::new_err("expected a sparse matrix of numbers"))
}

fn run_typed<T: Number + Element, I: Index + Element, R: Send>(
    matrix: &Bound<PyAny>,
    values: Vector<T>,
    work: Work<R>,
) -> PyResult<R> {
    let starts: Vector<I> = matrix.getattr("starts")?.extract()?;
    let indices: Vector<I> = matrix.getattr("indices")?.extract()?;
    let (genes, cells) = matrix.getattr("shape")?.extract()?;
    let (lines, length) =
        if matrix.getattr("by_gene")?.extract()? { (Lines::Genes, cells) } else { (Lines::Cells, genes) };
    let (starts, indices, values) = (starts.as_slice()?, indices.as_slice()?, values.as_slice()?);
    run(matrix.py(), |runner| work(runner, &Compressed::new(lines, length, starts, indices, values)?))
}
