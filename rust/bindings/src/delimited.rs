//! The reader and writer of delimited text.

use foldwise_core::delimited::write::{self, Column};
use foldwise_core::delimited::{Fault, Layout, Problem, Reader, Role, into_integers};
use numpy::{IntoPyArray, PyReadonlyArray2};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;

use crate::runtime::run;

crate::exports!(read_rows, format_rows);

/// The kind of fault, its line, a column or a number of cells, and the cell.
type Reported = (&'static str, usize, usize, String);
/// The number of rows, the numbers (as integers if all are), the text columns and the first fault.
type Body<'py> = (usize, Bound<'py, PyAny>, Vec<String>, Option<Reported>);

/// Reads rows from pieces of text. `roles` has a letter for each column: `n`umber, `t`ext or `s`kip.
#[pyfunction]
fn read_rows<'py>(pieces: &Bound<'py, PyAny>, separator: char, decimal: char, roles: &str) -> PyResult<Body<'py>> {
    let py = pieces.py();
    let role = |letter| match letter {
        'n' => Role::Number,
        't' => Role::Text,
        _ => Role::Skip,
    };
    let roles = roles.chars().map(role).collect();
    let mut reader = Reader::new(Layout { separator: separator as u8, decimal: decimal as u8, roles });
    for piece in pieces.try_iter()? {
        let piece: PyBackedStr = piece?.extract()?;
        run(py, |runner| reader.feed(&piece, runner))?;
        if reader.rows().fault.is_some() {
            break;
        }
    }
    let rows = reader.finish();
    let numbers = if rows.fractional {
        rows.numbers.into_pyarray(py).into_any()
    } else {
        run(py, |runner| into_integers(rows.numbers, runner))?.into_pyarray(py).into_any()
    };
    let fault = rows.fault.map(|Fault { line, problem }| match problem {
        Problem::NotANumber { column, cell } => ("number", line, column, cell),
        Problem::Width { cells } => ("width", line, cells, String::new()),
        Problem::OpenQuote => ("quote", line, 0, String::new()),
    });
    Ok((rows.count, numbers, rows.texts, fault))
}

/// A column of text, or neighbouring columns of numbers.
#[derive(FromPyObject)]
pub enum Cells<'py> {
    Floats(PyReadonlyArray2<'py, f64>),
    Integers(PyReadonlyArray2<'py, i64>),
    Text(Vec<PyBackedStr>),
}

pub fn borrow<'a>(parts: &'a [Cells]) -> Vec<Column<'a>> {
    let mut columns = Vec::new();
    for part in parts {
        match part {
            Cells::Floats(values) => {
                columns.extend(values.as_array().reversed_axes().into_outer_iter().map(Column::Floats))
            }
            Cells::Integers(values) => {
                columns.extend(values.as_array().reversed_axes().into_outer_iter().map(Column::Integers))
            }
            Cells::Text(cells) => columns.push(Column::Text(cells.iter().map(|cell| &**cell).collect())),
        }
    }
    columns
}

/// Joins columns into lines of UTF-8 text, in pieces.
#[pyfunction]
fn format_rows<'py>(py: Python<'py>, columns: Vec<Cells<'py>>, separator: char) -> PyResult<Vec<Vec<u8>>> {
    let columns = borrow(&columns);
    Ok(run(py, |runner| write::format_rows(&columns, separator, runner))?.into_iter().map(String::into_bytes).collect())
}
