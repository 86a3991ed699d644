//! Every cell as text: for headers, sample sheets and other small tables.

use std::borrow::Cow;

use super::cells::{Cells, whole_rows};
use super::count_lines;

pub struct Row<'a> {
    /// Up to the last that is not empty.
    pub cells: Vec<Cow<'a, str>>,
    /// The line on which the row ends, counted from 1.
    pub line: usize,
    /// The number of cells, with the empty ones at the end.
    pub size: usize,
    /// The line of a quote that has joined several rows into this one.
    pub stray_quote: Option<usize>,
}

pub struct Split<'a> {
    /// Those that are not empty.
    pub rows: Vec<Row<'a>>,
    /// The line of a last row whose quote is never closed. That row is left out.
    pub open_quote: Option<usize>,
}

/// Splits text in which every line ends in `\n`.
pub fn split_rows(text: &str, separator: u8) -> Split<'_> {
    let end = whole_rows(text.as_bytes(), usize::MAX, separator).unwrap_or(0);
    let (mut cursor, mut rows, mut line) = (Cells::new(&text[..end], separator), Vec::new(), 0);
    while !cursor.finished() {
        let (start, mut cells) = (cursor.position(), Vec::new());
        cursor.start_row();
        while !cursor.row_ended() {
            cells.push(cursor.take());
        }
        let size = cells.len();
        let stray_quote = cursor.joined_rows(start, size).then_some(line + 1);
        line += count_lines(&text[start..cursor.position().min(end)]);
        if let Some(last) = cells.iter().rposition(|cell| !cell.is_empty()) {
            cells.truncate(last + 1);
            rows.push(Row { cells, line, size, stray_quote });
        }
    }
    Split { rows, open_quote: (end < text.len()).then_some(line + 1) }
}
