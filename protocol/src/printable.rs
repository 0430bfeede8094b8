//! Makes what strangers wrote safe for a terminal or a log.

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
