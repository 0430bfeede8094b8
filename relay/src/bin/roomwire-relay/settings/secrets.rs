//! Refuses comments, paths and unfilled placeholders as secrets: anyone could guess them.

use std::path::Path;

/// How shells and templates mark a value that they are to put in.
const PLACEHOLDERS: [(&str, &str); 4] = [("${", "}"), ("$(", ")"), ("{{", "}}"), ("<", ">")];

/// How comments start. A random secret may start so too, but has no space.
const COMMENTS: [&str; 8] = ["#", "//", "/*", ";", "--", "<!--", "REM ", "rem "];

/// The secrets, one on each line. An error names a line and never quotes it.
pub(super) fn without_comments(text: &str) -> Result<String, String> {
    // Concatenated files have a byte-order mark at the start of each part.
    let is_blank = |c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}');
    let mut secrets = Vec::new();
    for (index, line) in text.replace("\r\n", "\n").split(['\n', '\r']).enumerate() {
        let line = line.trim_matches(is_blank);
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        if let Some(why) = why_no_secret(line) {
            return Err(format!("line {} {why}", index + 1));
        }
        check_value(line).map_err(|why| format!("line {}: {why}", index + 1))?;
        secrets.push(line.to_owned());
    }
    if secrets.is_empty() {
        return Err("it is empty, or has only comments, which are lines that start with #".into());
    }
    Ok(secrets.join("\n"))
}

/// Refuses a path, a placeholder or a comment that was given in place of the secret.
pub(super) fn check_value(value: &str) -> Result<(), String> {
    let value = value.trim();
    let is_placeholder =
        |(start, end): &(&str, &str)| value.starts_with(start) && value.ends_with(end);
    let is_path = Path::new(value).is_absolute() && Path::new(value).exists();
    let why = if value.contains('\n') {
        return Ok(());
    } else if is_path || value.starts_with("/run/secrets/") {
        "it is the path of a file; give that to the setting that ends in _file"
    } else if PLACEHOLDERS.iter().any(is_placeholder) {
        "it is a placeholder that nothing has filled in"
    } else if is_comment(value) {
        "it looks like a comment; give the secret itself"
    } else {
        return Ok(());
    };
    Err(why.into())
}

fn is_comment(line: &str) -> bool {
    line.contains(char::is_whitespace) && COMMENTS.iter().any(|start| line.starts_with(start))
}

/// Why this line may not be meant as a secret.
fn why_no_secret(line: &str) -> Option<&'static str> {
    if line.starts_with("-----BEGIN") {
        Some("starts a PEM key; give a secret such as `openssl rand -hex 32` prints")
    } else if line.contains(|c: char| c.is_control() && c != '\t') {
        Some("has control characters, such as a terminal's colour codes; remove them")
    } else if is_comment(line) || !line.contains(char::is_alphanumeric) {
        Some("looks like a comment; start a comment with #")
    } else if line.split_whitespace().any(|word| word.starts_with('#')) {
        Some("has a # after a space; put a comment on a line of its own")
    } else {
        None
    }
}
