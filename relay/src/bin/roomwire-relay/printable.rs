//! Makes text that players chose safe to print.

/// Writes line breaks, and all characters that a terminal would act on, as JSON's `\uXXXX` escapes.
/// In a line of JSON they can occur only inside strings, so the line keeps its meaning.
pub fn printable(line: &str) -> String {
    let mut safe = String::with_capacity(line.len());
    for c in line.chars() {
        if c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            safe += &format!("\\u{:04x}", u32::from(c));
        } else {
            safe.push(c);
        }
    }
    safe
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_text_can_start_a_line_or_steer_a_terminal() {
        let safe = super::printable("é\n\x1b[2J\u{9b}\u{202e}🦀");
        assert_eq!(safe, r"é\u000a\u001b[2J\u009b\u202e🦀");
    }
}
