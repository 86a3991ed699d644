//! The reader and writer of delimited text.

use foldwise_core::delimited::write::{self, Column};
use foldwise_core::delimited::{self, Fault, Layout, Problem, Reader, Role, into_integers};
use numpy::{IntoPyArray, PyReadonlyArray2};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::PyDict;

use crate::arrays::NewVector;
use crate::fields::Named;
use crate::runtime::run;

crate::exports!(missing_marks, split_rows, read_rows, format_rows);

#[derive(IntoPyObject)]
struct Split<'py> {
    rows: Vec<Bound<'py, PyAny>>,
    open_quote: Option<usize>,
}

#[derive(IntoPyObject)]
struct Body<'py> {
    count: usize,
    /// Integers, if all are.
    numbers: Bound<'py, PyAny>,
    texts: Vec<String>,
    fault: Option<Named<'py>>,
}

#[derive(Default, IntoPyObject)]
struct Reported {
    kind: &'static str,
    line: usize,
    column: usize,
    cell: String,
    cells: usize,
}

/// A struct of text and lists, which `named!` does not take, as a `types.SimpleNamespace`.
fn namespace<'py>(
    py: Python<'py>,
    fields: impl IntoPyObject<'py, Output = Bound<'py, PyDict>, Error = PyErr>,
) -> PyResult<Named<'py>> {
    py.import("types")?.getattr("SimpleNamespace")?.call((), Some(&fields.into_pyobject(py)?))
}

/// What stands for a missing number, in upper case.
#[pyfunction]
fn missing_marks() -> Vec<&'static str> {
    delimited::MISSING.to_vec()
}

/// The rows that are not empty, each as `make_row(cells, line, size, stray_quote)`.
#[pyfunction]
fn split_rows<'py>(text: &str, separator: char, make_row: &Bound<'py, PyAny>) -> PyResult<Named<'py>> {
    let delimited::Split { rows, open_quote } = delimited::split_rows(text, separator as u8);
    let rows = rows.into_iter().map(|row| make_row.call1((row.cells, row.line, row.size, row.stray_quote)));
    namespace(make_row.py(), Split { rows: rows.collect::<PyResult<_>>()?, open_quote })
}

/// Reads rows from pieces of text. `roles` has a letter for each column: `n`umber, `l`enient, `t`ext or `s`kip.
#[pyfunction]
fn read_rows<'py>(pieces: &Bound<'py, PyAny>, separator: char, decimal: char, roles: &str) -> PyResult<Named<'py>> {
    let py = pieces.py();
    let role = |letter| match letter {
        'n' => Role::Number,
        'l' => Role::LenientNumber,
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
        Problem::NotANumber { column, cell } => Reported { kind: "number", line, column, cell, cells: 0 },
        Problem::Width { cells } => Reported { kind: "width", line, cells, ..Reported::default() },
        Problem::OpenQuote => Reported { kind: "quote", line, ..Reported::default() },
    });
    let fault = fault.map(|fault| namespace(py, fault)).transpose()?;
    namespace(py, Body { count: rows.count, numbers, texts: rows.texts, fault })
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
fn format_rows<'py>(py: Python<'py>, columns: Vec<Cells<'py>>, separator: char) -> PyResult<Vec<NewVector<'py, u8>>> {
    let columns = borrow(&columns);
    let pieces = run(py, |runner| write::format_rows(&columns, separator, runner))?;
    // An array takes over the memory, where `bytes` would copy it.
    Ok(pieces.into_iter().map(|piece| piece.into_bytes().into_pyarray(py)).collect())
}
