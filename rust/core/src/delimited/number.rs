//! Numbers as R, pipelines and spreadsheets write them.

const MISSING: [&str; 5] = ["", "NA", "N/A", "#N/A", "NULL"];

/// The cell's value, NaN if it is marked as missing, or `None` if it is no number.
pub fn parse(cell: &str, decimal: u8) -> Option<f64> {
    if (decimal == b'.' || !cell.contains('.'))
        && let Ok(value) = cell.parse()
    {
        return Some(value);
    }
    if MISSING.iter().any(|mark| cell.eq_ignore_ascii_case(mark)) {
        return Some(f64::NAN);
    }
    let (whole, fraction) = cell.split_once(char::from(decimal)).unwrap_or((cell, ""));
    let groups: Vec<_> = whole.split(['.', ',', ' ', '\'', '\u{2019}', '\u{a0}', '\u{202f}']).collect();
    let leading = groups[0].trim_start_matches(['-', '+']);
    let in_thousands = (1..=3).contains(&leading.len())
        && !leading.starts_with('0')
        && groups[1..].iter().all(|group| group.len() == 3);
    (groups.len() == 1 || in_thousands).then(|| format!("{}.{fraction}", groups.concat()).parse().ok())?
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn marks_must_fit_the_decimal_mark() {
        assert_eq!(parse("1e+05", b'.'), Some(1e5));
        assert_eq!(parse("1,234.5", b'.'), Some(1234.5));
        assert_eq!(parse("1.234,5", b','), Some(1234.5));
        assert_eq!(parse("1,5E+03", b','), Some(1500.0));
        assert_eq!(parse("12 345", b','), Some(12345.0));
        for (cell, decimal) in [("1,5", b'.'), ("1.5", b','), ("+0,123", b'.'), ("1234,567", b'.'), ("-", b'.')] {
            assert_eq!(parse(cell, decimal), None, "{cell}");
        }
    }
}
