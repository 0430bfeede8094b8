//! Making a stranger's text safe to show.

/// The characters of a name that are kept.
pub const LONGEST_NAME: usize = 20;

/// The characters of a chat line that are kept.
pub const LONGEST_LINE: usize = 160;

/// The first `longest` characters, on one line, with no control codes and no outer spaces.
pub fn clean(text: &str, longest: usize) -> String {
    let tame = |c: char| if c.is_control() || c.is_whitespace() { ' ' } else { c };
    text.chars().take(longest).map(tame).collect::<String>().trim().to_owned()
}
