//! Text as editors save it, and as strangers write it.

use unicode_bom::Bom;

/// A file without the UTF-8 byte-order mark that Windows editors put at its start. One that was
/// converted twice can have two. A UTF-16 mark stays, so that the file is not taken for UTF-8.
pub fn without_bom(mut file: &[u8]) -> &[u8] {
    while Bom::from(file) == Bom::Utf8 {
        file = &file[Bom::Utf8.len()..];
    }
    file
}

/// `text` as one line, with JSON's `\u` escape for each character that a terminal would act on: by
/// moving the cursor, breaking the line or reversing the text. A line of JSON keeps its meaning, as
/// it can have such characters only inside strings.
pub fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            safe += &format!("\\u{:04x}", u32::from(c));
        } else {
            safe.push(c);
        }
    }
    safe
}
