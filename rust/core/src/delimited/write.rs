//! Rows of delimited text, with each number in the fewest digits that read back exactly.

use std::fmt::Write;

use crate::{Result, Runner, require};

const JOB_CELLS: usize = 1 << 14;

pub enum Column<'a> {
    /// NaN leaves the cell empty.
    Floats(&'a [f64]),
    Integers(&'a [i64]),
    /// Already quoted where that is needed.
    Text(Vec<&'a str>),
}

impl Column<'_> {
    /// The length that all the columns have.
    pub fn rows(columns: &[Self]) -> Result<usize> {
        let rows = columns.first().map_or(0, Self::len);
        require(columns.iter().all(|column| column.len() == rows), "columns of one length")?;
        Ok(rows)
    }

    fn len(&self) -> usize {
        match self {
            Self::Floats(values) => values.len(),
            Self::Integers(values) => values.len(),
            Self::Text(cells) => cells.len(),
        }
    }

    fn write(&self, row: usize, text: &mut String) -> std::fmt::Result {
        match self {
            Self::Floats(values) if values[row].is_nan() => Ok(()),
            Self::Floats(values) => write!(text, "{:?}", values[row]),
            Self::Integers(values) => write!(text, "{}", values[row]),
            Self::Text(cells) => text.write_str(cells[row]),
        }
    }
}

pub fn format_rows(columns: &[Column], separator: char, runner: &Runner) -> Result<String> {
    let rows = Column::rows(columns)?;
    let step = JOB_CELLS.div_ceil(columns.len().max(1));
    let format = |(): &mut (), job: usize| {
        let mut text = String::new();
        for row in job * step..rows.min((job + 1) * step) {
            for column in columns {
                column.write(row, &mut text).expect("a string takes any text");
                text.push(separator);
            }
            text.pop();
            text.push('\n');
        }
        text
    };
    Ok(runner.map(rows.div_ceil(step), || (), format)?.concat())
}
