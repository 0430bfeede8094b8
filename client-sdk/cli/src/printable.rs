//! Makes what strangers wrote safe for a terminal.

use serde::Serialize;

/// One line, with JSON's escapes for all that a terminal would act on.
pub fn text(text: &str) -> String {
    roomwire_protocol::printable(&text.replace('\n', "\\n").replace('\t', "\\t"))
}

/// One line of JSON. serde_json escapes only the C0 controls; the others can occur nowhere but in
/// strings, where an escape means the same.
pub fn json(value: &impl Serialize) -> String {
    text(&serde_json::to_string(value).expect("every map has text or integer keys"))
}

/// At most `most` characters of `text`, and a mark if there were more.
pub fn clipped(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOSTILE: &str = "é\x1b[2J\r\n\x7f\u{9b}\u{202e}🦀";

    #[test]
    fn control_characters_are_spelt_out() {
        assert_eq!(text(HOSTILE), r"é\u001b[2J\u000d\n\u007f\u009b\u202e🦀");
    }

    #[test]
    fn escaped_json_keeps_its_meaning() {
        let line = json(&HOSTILE);
        let is_active = |c: char| c.is_control() || c == '\u{202e}';
        assert!(!line.contains(is_active), "{line:?}");
        assert_eq!(serde_json::from_str::<String>(&line).unwrap(), HOSTILE);
    }

    #[test]
    fn clipping_counts_characters() {
        assert_eq!(clipped("ééé", 3), "ééé");
        assert_eq!(clipped("éééé", 3), "ééé...");
    }
}
