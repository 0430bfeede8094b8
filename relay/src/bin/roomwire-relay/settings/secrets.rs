//! The lines of a file of secrets. Text that anyone could guess must never be taken for a secret.

/// How comments start in other formats. A random secret may start so too, but has no space.
const FOREIGN_COMMENTS: [&str; 7] = ["//", "/*", ";", "--", "<!--", "REM ", "rem "];

/// The secrets, one on each line. An error names a line and never quotes it.
pub(super) fn without_comments(text: &str) -> Result<String, String> {
    // Files that were joined have byte-order marks inside them.
    let is_blank = |c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}');
    let mut secrets = Vec::new();
    for (index, line) in text.replace("\r\n", "\n").split(['\n', '\r']).enumerate() {
        let line = line.trim_matches(is_blank);
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        if let Some(why) = doubt(line) {
            return Err(format!("line {} {why}", index + 1));
        }
        secrets.push(line.to_owned());
    }
    if secrets.is_empty() {
        return Err("it is empty, or has only comments, which are lines that start with #".into());
    }
    Ok(secrets.join("\n"))
}

/// Why this line may not be meant as a secret.
fn doubt(line: &str) -> Option<&'static str> {
    let is_foreign_comment = line.contains(char::is_whitespace)
        && FOREIGN_COMMENTS.iter().any(|start| line.starts_with(start));
    if line.starts_with("-----BEGIN") {
        Some("starts a PEM key; give a secret such as `openssl rand -hex 32` prints")
    } else if line.contains(|c: char| c.is_control() && c != '\t') {
        Some("has control characters, such as a terminal's colour codes; remove them")
    } else if is_foreign_comment || !line.contains(char::is_alphanumeric) {
        Some("looks like a comment; start a comment with #")
    } else if line.split_whitespace().any(|word| word.starts_with('#')) {
        Some("has a # after a space; put a comment on a line of its own")
    } else {
        None
    }
}
