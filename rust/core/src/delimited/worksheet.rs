//! Rows as the XML of a worksheet (ECMA-376, part 1, 18.3.1). Cells stand in order, so they need no addresses.

use std::ops::Range;

use super::write::Column;

/// The workbook's second style is the text format, with which a name stays text even when someone edits its cell.
const TEXT_START: &str = r#"<c s="1" t="inlineStr"><is><t"#;

/// Appends these rows of the columns.
pub fn write_rows(columns: &[Column], rows: Range<usize>, xml: &mut String) {
    for row in rows {
        xml.push_str("<row>");
        for column in columns {
            match column {
                Column::Text(cells) => write_text(cells[row], xml),
                Column::Floats(values) if values[row].is_nan() => write_text("", xml),
                Column::Floats(values) if values[row].is_infinite() => write_text(&values[row].to_string(), xml),
                _ => {
                    xml.push_str("<c><v>");
                    column.write(row, xml);
                    xml.push_str("</v></c>");
                }
            }
        }
        xml.push_str("</row>");
    }
}

fn write_text(text: &str, xml: &mut String) {
    if text.is_empty() {
        return xml.push_str("<c/>");
    }
    xml.push_str(TEXT_START);
    xml.push_str(if text.trim_ascii().len() < text.len() { r#" xml:space="preserve">"# } else { ">" });
    if text.bytes().all(|byte| (b' '..=b'~').contains(&byte) && !b"&<>_".contains(&byte)) {
        xml.push_str(text);
    } else {
        write_escaped(text, xml);
    }
    xml.push_str("</t></is></c>");
}

fn write_escaped(text: &str, xml: &mut String) {
    for (at, character) in text.char_indices() {
        match character {
            '&' => xml.push_str("&amp;"),
            '<' => xml.push_str("&lt;"),
            '>' => xml.push_str("&gt;"),
            '\r' => xml.push_str("&#13;"),
            '_' if starts_escape(&text.as_bytes()[at..]) => xml.push_str("_x005F_"),
            // XML cannot hold these.
            '\0'..='\x08' | '\x0b' | '\x0c' | '\x0e'..='\x1f' | '\u{fffe}' | '\u{ffff}' => xml.push('\u{fffd}'),
            _ => xml.push(character),
        }
    }
}

/// A spreadsheet would show `_x0041_` as `A`.
fn starts_escape(text: &[u8]) -> bool {
    matches!(text.first_chunk::<7>(), Some([b'_', b'x', code @ .., b'_']) if code.iter().all(u8::is_ascii_hexdigit))
}
