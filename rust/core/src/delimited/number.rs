//! Numbers as R, pipelines and spreadsheets write them.

/// What stands for a missing number, in any letter case.
pub const MISSING: [&str; 5] = ["", "NA", "N/A", "#N/A", "NULL"];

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

/// The number that the first digits make, and how many they are. All bytes are read at once, since a loop would
/// mispredict where each number ends.
#[inline(always)]
pub fn leading_digits(bytes: [u8; 8]) -> (u32, usize) {
    let each = |byte: u8| u64::from_le_bytes([byte; 8]);
    let values = u64::from_le_bytes(bytes) ^ each(b'0');
    // The sum sets the top bit of a byte above nine. It carries only out of such a byte.
    let digits = ((values.wrapping_add(each(0x80 - 10)) | values) & each(0x80)).trailing_zeros() / u8::BITS;
    let singles = values.unbounded_shl(u64::BITS - u8::BITS * digits);
    let pairs = (singles * 10 + (singles >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
    (fours as u32 * 10_000 + (fours >> 32) as u32, digits as usize)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn leading_digits_are_those_of_a_loop(start in "[0-9]{0,8}", rest: [u8; 8]) {
            let bytes: Vec<u8> = start.bytes().chain(rest).take(8).collect();
            let digits: Vec<u32> = bytes.iter().map_while(|&byte| char::from(byte).to_digit(10)).collect();
            let value = digits.iter().fold(0, |value, digit| 10 * value + digit);
            prop_assert_eq!(leading_digits(bytes[..].try_into()?), (value, digits.len()));
        }
    }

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
