//! A table as an xlsx workbook.

use std::ops::Range;

use foldwise_core::delimited::write::Column;
use pyo3::exceptions::PyOSError;
use pyo3::prelude::*;
use rust_xlsxwriter::{Format, Workbook, Worksheet, XlsxError};

use crate::delimited::{Cells, borrow};

crate::exports!(format_workbook);

/// So much is written between looks for Ctrl-C.
const CELLS_AT_ONCE: usize = 1 << 18;

/// The bytes of a workbook with one worksheet. The caller has checked that the table fits.
#[pyfunction]
fn format_workbook<'py>(py: Python<'py>, headings: Vec<String>, columns: Vec<Cells<'py>>) -> PyResult<Vec<u8>> {
    let failed = |error: XlsxError| PyOSError::new_err(format!("Cannot write the workbook: {error}"));
    let columns = borrow(&columns);
    let rows = Column::rows(&columns).map_err(crate::runtime::raise)?;
    let headings: Vec<_> = headings.iter().map(|heading| Column::Text(vec![heading])).collect();
    let mut book = Workbook::new();
    let sheet = new_sheet(&mut book).map_err(failed)?;
    write_rows(sheet, &headings, 0..1, 0).map_err(failed)?;
    let step = CELLS_AT_ONCE.div_ceil(columns.len().max(1));
    for start in (0..rows).step_by(step) {
        py.detach(|| write_rows(sheet, &columns, start..rows.min(start + step), 1)).map_err(failed)?;
        py.check_signals()?;
    }
    py.detach(|| book.save_to_buffer()).map_err(failed)
}

fn new_sheet(book: &mut Workbook) -> Result<&mut Worksheet, XlsxError> {
    let sheet = book.add_worksheet_with_constant_memory()?;
    sheet.set_name("foldwise")?.set_freeze_panes(1, 1)?.set_column_width(0, 22)
}

fn write_rows(sheet: &mut Worksheet, columns: &[Column], rows: Range<usize>, below: u32) -> Result<(), XlsxError> {
    // With this format a name stays text even when someone edits its cell.
    let text = Format::new().set_num_format("@");
    for row in rows {
        let y = row as u32 + below;
        for (x, column) in (0..).zip(columns) {
            match column {
                Column::Floats(values) if values[row].is_nan() => continue,
                Column::Text(cells) if cells[row].is_empty() => continue,
                Column::Floats(values) if values[row].is_infinite() => {
                    sheet.write_string_with_format(y, x, values[row].to_string(), &text)?
                }
                Column::Floats(values) => sheet.write_number(y, x, values[row])?,
                Column::Integers(values) => sheet.write_number(y, x, values[row] as f64)?,
                Column::Text(cells) => sheet.write_string_with_format(y, x, cells[row], &text)?,
            };
        }
    }
    Ok(())
}
