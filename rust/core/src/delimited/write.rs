//! Rows of delimited text, with each number in the fewest digits that read back exactly.

use ndarray::ArrayView1;

use crate::{Error, Result, Runner, require};

const JOB_CELLS: usize = 1 << 12;
/// Of a float with all its digits.
const USUAL_WIDTH: usize = 20;

/// Each job takes whole cache lines of every column.
const MIN_ROWS: usize = 16;

pub enum Column<'a> {
    /// NaN leaves the cell empty.
    Floats(ArrayView1<'a, f64>),
    Integers(ArrayView1<'a, i64>),
    /// For delimited text, already quoted where that is needed.
    Text(Vec<&'a str>),
}

impl Column<'_> {
    /// The length that all the columns have.
    pub fn rows(columns: &[Self]) -> Result<usize> {
        let rows = columns.first().map_or(0, Self::len);
        require(columns.iter().all(|column| column.len() == rows), Error::Shape("columns of one length"))?;
        Ok(rows)
    }

    fn len(&self) -> usize {
        match self {
            Self::Floats(values) => values.len(),
            Self::Integers(values) => values.len(),
            Self::Text(cells) => cells.len(),
        }
    }

    #[inline]
    pub(super) fn write(&self, row: usize, text: &mut String) {
        match self {
            Self::Floats(values) if values[row].is_nan() => {}
            // Zmij would spell out the zeros, which pandas counts among the 17 digits that it reads.
            Self::Floats(values) if (1e-5..1e-4).contains(&values[row].abs()) => {
                text.push_str(&format!("{:e}", values[row]))
            }
            Self::Floats(values) => text.push_str(zmij::Buffer::new().format(values[row])),
            Self::Integers(values) => text.push_str(itoa::Buffer::new().format(values[row])),
            Self::Text(cells) => text.push_str(cells[row]),
        }
    }
}

/// The text, in pieces of whole rows.
pub fn format_rows(columns: &[Column], separator: char, runner: &Runner) -> Result<Vec<String>> {
    let rows = Column::rows(columns)?;
    let step = JOB_CELLS.div_ceil(columns.len().max(1)).max(MIN_ROWS);
    let format = |(): &mut (), job: usize| {
        let mut text = String::with_capacity(step * columns.len() * USUAL_WIDTH);
        for row in job * step..rows.min((job + 1) * step) {
            for column in columns {
                column.write(row, &mut text);
                text.push(separator);
            }
            text.pop();
            text.push('\n');
        }
        text
    };
    runner.map(rows.div_ceil(step), || (), format)
}
