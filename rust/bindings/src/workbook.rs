//! Packs the parts of an xlsx workbook, with its worksheets compressed side by side.

use std::io::{Cursor, Write};

use foldwise_core::delimited::worksheet::write_rows;
use foldwise_core::delimited::write::Column;
use pyo3::exceptions::PyOSError;
use pyo3::prelude::*;
use zip::ZipWriter;
use zip::result::ZipResult;
use zip::write::{SimpleFileOptions, ZipFileBuilder};

use crate::delimited::{Cells, borrow};
use crate::runtime::{raise, run};

crate::exports!(pack_workbook);

/// Each part grows by so much between looks for Ctrl-C, and by so much at a time, which stays in cache.
const CELLS_IN_A_TURN: usize = 1 << 19;
const CELLS_AT_ONCE: usize = 1 << 11;

/// A file in the archive: some XML, then perhaps a table, and more XML.
#[derive(FromPyObject)]
struct Part<'py> {
    name: String,
    start: String,
    headings: Vec<String>,
    columns: Vec<Cells<'py>>,
    end: String,
}

struct Packer<'a> {
    columns: Vec<Column<'a>>,
    rows: std::ops::Range<usize>,
    xml: String,
    file: ZipFileBuilder,
    written: std::io::Result<()>,
}

impl Packer<'_> {
    fn take_turn(&mut self) {
        let step = CELLS_AT_ONCE.div_ceil(self.columns.len().max(1));
        for _ in 0..CELLS_IN_A_TURN.div_ceil(step * self.columns.len().max(1)) {
            if self.rows.is_empty() || self.written.is_err() {
                return;
            }
            let start = self.rows.start;
            self.rows.start = self.rows.end.min(start + step);
            write_rows(&self.columns, start..self.rows.start, &mut self.xml);
            self.written = self.file.write_all(self.xml.as_bytes());
            self.xml.clear();
        }
    }

    fn finish(mut self, end: &str, archive: &mut ZipWriter<Cursor<Vec<u8>>>) -> ZipResult<()> {
        self.written?;
        self.file.write_all((self.xml + end).as_bytes())?;
        archive.add_prepared_file(self.file.finish()?)
    }
}

/// The bytes of the archive. The caller has checked that each table fits a worksheet.
#[pyfunction]
fn pack_workbook<'py>(py: Python<'py>, parts: Vec<Part<'py>>) -> PyResult<Vec<u8>> {
    let failed = |error| PyOSError::new_err(format!("Cannot write the workbook: {error}"));
    let options = SimpleFileOptions::default().compression_level(Some(1));
    let mut packers = Vec::new();
    for part in &parts {
        let (columns, mut xml) = (borrow(&part.columns), part.start.clone());
        let headings: Vec<_> = part.headings.iter().map(|heading| Column::Text(vec![heading])).collect();
        write_rows(&headings, 0..Column::rows(&headings).map_err(raise)?, &mut xml);
        let rows = 0..Column::rows(&columns).map_err(raise)?;
        let file = ZipFileBuilder::new(&part.name, options).map_err(failed)?;
        packers.push(Packer { columns, rows, xml, file, written: Ok(()) });
    }
    run(py, |runner| {
        while packers.iter().any(|packer| !packer.rows.is_empty() && packer.written.is_ok()) {
            runner.for_each(packers.iter_mut(), || (), |(), packer| packer.take_turn())?;
        }
        Ok(())
    })?;
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (packer, part) in packers.into_iter().zip(&parts) {
        packer.finish(&part.end, &mut archive).map_err(failed)?;
    }
    Ok(archive.finish().map_err(failed)?.into_inner())
}
