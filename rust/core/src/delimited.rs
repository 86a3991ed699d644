//! Reads the rows of a delimited table straight into one matrix, on all threads.
//!
//! The caller has decoded the text, made every line end in `\n`, and found the header.

mod cells;
mod number;
mod split;
pub mod worksheet;
pub mod write;

use crate::{Result, Runner};
use cells::Cells;
pub use number::MISSING;
pub use split::{Row, Split, split_rows};

/// Text for one job: small enough that its numbers are still in cache when they join the matrix.
const JOB_BYTES: usize = 1 << 17;
/// A quote still open after this much text was never meant to enclose a cell.
const LONGEST_OPEN_QUOTE: usize = 1 << 24;
/// Follows each cell of a text column.
pub const CELL_END: char = '\0';

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Skip,
    Text,
    Number,
    /// A number, or else missing. For a column that the analysis will not use.
    LenientNumber,
}

impl Role {
    fn is_number(self) -> bool {
        matches!(self, Self::Number | Self::LenientNumber)
    }
}

pub struct Layout {
    /// An ASCII character. A space stands for any run of spaces.
    pub separator: u8,
    /// `.` or `,`. The other may group thousands.
    pub decimal: u8,
    /// One for each column. Cells past the last must be empty.
    pub roles: Vec<Role>,
}

#[derive(Debug, PartialEq)]
pub enum Problem {
    NotANumber { column: usize, cell: String },
    Width { cells: usize },
    OpenQuote,
}

/// The first thing wrong with a table. Lines count from 0, at the start of the text.
#[derive(Debug, PartialEq)]
pub struct Fault {
    pub line: usize,
    pub problem: Problem,
}

#[derive(Default)]
pub struct Rows {
    pub count: usize,
    /// The number columns, row after row. Missing values are NaN.
    pub numbers: Vec<f64>,
    /// Whether some number is not an integer that `f64` holds exactly.
    pub fractional: bool,
    /// Each text column as one string, so that the ids of two files compare at once.
    pub texts: Vec<String>,
    pub fault: Option<Fault>,
    lines: usize,
}

/// The same memory, holding whole `numbers` as integers.
pub fn into_integers(mut numbers: Vec<f64>, runner: &Runner) -> Result<Vec<i64>> {
    runner.for_each(
        numbers.chunks_mut(JOB_BYTES),
        || (),
        |(), part| {
            part.iter_mut().for_each(|number| *number = bytemuck::cast(*number as i64));
        },
    )?;
    Ok(bytemuck::cast_vec(numbers))
}

impl Rows {
    fn new(layout: &Layout) -> Self {
        let texts = layout.roles.iter().filter(|&&role| role == Role::Text).map(|_| String::new()).collect();
        Self { texts, ..Self::default() }
    }

    fn append(&mut self, next: Self) {
        if self.fault.is_some() {
            return;
        }
        self.fault = next.fault.map(|fault| Fault { line: self.lines + fault.line, ..fault });
        self.count += next.count;
        self.lines += next.lines;
        self.fractional |= next.fractional;

        self.texts.iter_mut().zip(&next.texts).for_each(|(column, more)| column.push_str(more));
    }

    /// The numbers go to `numbers`, and not into the result.
    fn parse(text: &str, layout: &Layout, numbers: &mut Vec<f64>) -> Self {
        let mut rows = Self::new(layout);
        let mut cells = Cells::new(text, layout.separator);
        let quoted = text.contains('"');
        while !cells.finished() {
            let start = cells.position();
            let read = if cells.skip_row_without_data(layout.decimal) {
                Ok(())
            } else {
                rows.push(&mut cells, layout, numbers)
            };
            let joined = quoted && cells.joined_rows(start, layout.roles.len());
            if let Some(problem) = if joined { Some(Problem::OpenQuote) } else { read.err() } {
                rows.fault = Some(Fault { line: count_lines(&text[..start]), problem });
                break;
            }
        }
        rows.lines = count_lines(text);
        rows
    }

    fn push(&mut self, cells: &mut Cells, layout: &Layout, numbers: &mut Vec<f64>) -> std::result::Result<(), Problem> {
        let mut texts = self.texts.iter_mut();
        cells.start_row();
        for (column, role) in layout.roles.iter().enumerate() {
            if cells.row_ended() {
                return Err(Problem::Width { cells: column });
            }
            if role.is_number()
                && let Some(count) = cells.plain_integer()
            {
                numbers.push(count);
                continue;
            }
            let cell = cells.take();
            if role.is_number() {
                let value = number::parse(&cell, layout.decimal)
                    .or((*role == Role::LenientNumber).then_some(f64::NAN))
                    .ok_or_else(|| Problem::NotANumber { column, cell: cell.into_owned() })?;
                self.fractional |= !(value.abs() < 9e15 && value == value as i64 as f64);
                numbers.push(value);
            } else if *role == Role::Text
                && let Some(text) = texts.next()
            {
                text.push_str(&cell);
                text.push(CELL_END);
            }
        }
        match cells.rest_of_row() {
            0 => self.count += 1,
            extra => return Err(Problem::Width { cells: layout.roles.len() + extra }),
        }
        Ok(())
    }
}

fn count_lines(text: &str) -> usize {
    memchr::memchr_iter(b'\n', text.as_bytes()).count()
}

/// Takes a table's text a piece at a time, so that the whole of it is never in memory.
pub struct Reader {
    layout: Layout,
    rows: Rows,
    unfinished: String,
}

impl Reader {
    pub fn new(layout: Layout) -> Self {
        Self { rows: Rows::new(&layout), layout, unfinished: String::new() }
    }

    pub fn rows(&self) -> &Rows {
        &self.rows
    }

    /// Reads the rows that `text` completes, and keeps the remainder for the next call.
    pub fn feed(&mut self, text: &str, runner: &Runner) -> Result<()> {
        let mut joined = std::mem::take(&mut self.unfinished);
        let mut rest = if joined.is_empty() {
            text
        } else {
            joined.push_str(text);
            &joined
        };
        let mut jobs = Vec::new();
        while let Some(end) = cells::whole_rows(rest.as_bytes(), JOB_BYTES, self.layout.separator) {
            jobs.push(&rest[..end]);
            rest = &rest[end..];
        }
        let width = self.layout.roles.iter().filter(|role| role.is_number()).count();
        // A cell takes at least the byte that ends it.
        let rooms: Vec<usize> = jobs.iter().map(|job| (count_lines(job) * width).min(job.len())).collect();
        let parse = |job: usize, numbers: &mut Vec<f64>| Rows::parse(jobs[job], &self.layout, numbers);
        for rows in runner.extend(&mut self.rows.numbers, &rooms, parse)? {
            self.rows.append(rows);
        }
        self.unfinished = rest.to_owned();
        if rest.len() > LONGEST_OPEN_QUOTE {
            self.refuse_unfinished();
        }
        Ok(())
    }

    pub fn finish(mut self) -> Rows {
        if !self.unfinished.is_empty() {
            self.refuse_unfinished();
        }
        self.rows.numbers.shrink_to_fit();
        self.rows
    }

    fn refuse_unfinished(&mut self) {
        self.rows.fault.get_or_insert(Fault { line: self.rows.lines, problem: Problem::OpenQuote });
    }
}
