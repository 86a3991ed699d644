//! Where cells and rows end. A quote is special only at the start of a cell, and is doubled inside one.

use std::borrow::Cow;

use memchr::{memchr, memchr2, memrchr};

use super::number;

/// The length of the first rows of `text` that make up about `wanted` bytes, or `None` if no row is complete.
pub fn whole_rows(text: &[u8], wanted: usize, separator: u8) -> Option<usize> {
    // Up to the first quote, every line break ends a row.
    let window = &text[..wanted.min(text.len())];
    let plain = &window[..memchr(b'"', window).unwrap_or(window.len())];
    let mut end = memrchr(b'\n', plain).map(|found| found + 1);
    let mut at = plain.len();
    while let Some(offset) = memchr2(b'\n', b'"', &text[at..]) {
        let found = at + offset;
        at = found + 1;
        if text[found] == b'\n' {
            end = Some(at);
            if at >= wanted {
                break;
            }
        } else if starts_cell(&text[..found], separator) {
            let Some(closing) = closing_quote(text, at) else { break };
            at = closing + 1;
        }
    }
    end
}

fn starts_cell(before: &[u8], separator: u8) -> bool {
    let last = before.iter().rfind(|&&byte| byte == separator || byte != b' ');
    last.is_none_or(|&byte| byte == separator || byte == b'\n')
}

fn closing_quote(text: &[u8], mut at: usize) -> Option<usize> {
    loop {
        at += memchr(b'"', &text[at..])?;
        if text.get(at + 1) != Some(&b'"') {
            return Some(at);
        }
        at += 2;
    }
}

/// A cursor over text that [`whole_rows`] measured, and that therefore ends with a row.
#[derive(Clone)]
pub struct Cells<'a> {
    text: &'a str,
    at: usize,
    separator: u8,
    row_ended: bool,
}

impl<'a> Cells<'a> {
    pub fn new(text: &'a str, separator: u8) -> Self {
        Self { text, at: 0, separator, row_ended: false }
    }

    pub fn position(&self) -> usize {
        self.at
    }

    pub fn finished(&self) -> bool {
        self.at >= self.text.len()
    }

    pub fn start_row(&mut self) {
        self.row_ended = false;
    }

    pub fn row_ended(&self) -> bool {
        self.row_ended
    }

    /// Passes a row of empty cells or a comment. A row with `#` first and a number after it is a gene's.
    pub fn skip_row_without_data(&mut self, decimal: u8) -> bool {
        if self.byte(self.at).is_ascii_alphanumeric() {
            return false;
        }
        let mut ahead = Self { row_ended: false, ..*self };
        let first = ahead.take();
        let comment = first.starts_with('#');
        let mut skip = comment || first.is_empty();
        while skip && !ahead.row_ended {
            let cell = ahead.take();
            skip = if comment { number::parse(&cell, decimal).is_none_or(f64::is_nan) } else { cell.is_empty() };
        }
        if skip {
            self.at = ahead.at;
        }
        skip
    }

    /// Takes the next cell if it is a few digits and nothing else, as nearly all of a count table's are.
    #[inline(always)]
    pub fn plain_integer(&mut self) -> Option<f64> {
        let (value, digits) = number::leading_digits(*self.text.as_bytes()[self.at..].first_chunk()?);
        (digits > 0 && self.ends_cell(self.at + digits)).then(|| {
            self.pass(self.at + digits);
            f64::from(value)
        })
    }

    /// The next cell, without its quotes and the blanks around it.
    #[inline]
    pub fn take(&mut self) -> Cow<'a, str> {
        let mut start = self.at;
        while self.byte(start) == b' ' {
            start += 1;
        }
        let closing = (self.byte(start) == b'"').then(|| closing_quote(self.text.as_bytes(), start + 1)).flatten();
        let from = closing.unwrap_or(start);
        let end = memchr2(self.separator, b'\n', &self.text.as_bytes()[from..]).map_or(self.text.len(), |n| from + n);
        self.pass(end);
        let Some(closing) = closing else { return Cow::Borrowed(self.text[start..end].trim()) };
        let (inside, after) = (&self.text[start + 1..closing], &self.text[closing + 1..end]);
        if after.is_empty() && !inside.contains('"') {
            return Cow::Borrowed(inside.trim());
        }
        // DEXSeq quotes each part of an id: "gene":"bin".
        Cow::Owned((inside.replace("\"\"", "\"") + &after.replace('"', "")).trim().to_owned())
    }

    /// Whether stray quotes have joined rows of `width` cells into one, since position `start`.
    ///
    /// A cell may hold line breaks. But one that has taken in rows holds their separators too, or ends at a quote that
    /// was meant to open another.
    pub fn joined_rows(&self, start: usize, width: usize) -> bool {
        let row = &self.text[start..self.at.min(self.text.len()) - 1];
        if memchr(b'\n', row.as_bytes()).is_none() {
            return false;
        }
        let mut again = Self::new(row, self.separator);
        while !again.finished() {
            let from = again.at;
            again.take();
            let cell = row[from..again.at - 1].trim_matches(' ');
            let separators = cell.matches(char::from(self.separator)).count();
            let whole_rows = separators > 0 && separators.is_multiple_of(width.max(2) - 1);
            if cell.contains('\n') && (whole_rows || closing_quote(cell.as_bytes(), 1) != Some(cell.len() - 1)) {
                return true;
            }
        }
        false
    }

    /// Passes the remaining cells of the row, and counts them up to the last that is not empty.
    pub fn rest_of_row(&mut self) -> usize {
        let (mut seen, mut filled) = (0, 0);
        while !self.row_ended {
            seen += 1;
            if !self.take().is_empty() {
                filled = seen;
            }
        }
        filled
    }

    #[inline(always)]
    fn byte(&self, at: usize) -> u8 {
        self.text.as_bytes().get(at).copied().unwrap_or(b'\n')
    }

    #[inline(always)]
    fn ends_cell(&self, at: usize) -> bool {
        self.byte(at) == self.separator || self.byte(at) == b'\n'
    }

    #[inline(always)]
    fn pass(&mut self, end: usize) {
        self.row_ended = self.byte(end) == b'\n';
        self.at = end + 1;
    }
}
