//! Writing on the screen, in macroquad's built-in font.

use macroquad::prelude::{Color, Vec2, draw_text, measure_text, vec2};

pub const PLAIN: Color = Color::from_hex(0xffffff);
pub const FAINT: Color = Color::from_hex(0xd5dce1);
pub const ACCENT: Color = Color::from_hex(0xffd866);
pub const ALERT: Color = Color::from_hex(0xffa08c);

/// The height of a line.
pub const LINE: f32 = 16.0;

/// The font is a pixel font, and is sharp only at multiples of this.
const SIZE: u16 = 16;

/// Writes one line with its top left corner at `at`.
pub fn line(text: &str, at: Vec2, colour: Color) {
    // The font has only Latin-1. Each other character would also take new space in the glyph
    // atlas, which a stranger could fill through the chat.
    let text = text.replace(|c| !matches!(c, ' '..='~' | '\u{a1}'..='\u{ff}'), "?");
    draw_text(text, at.x.round(), at.y.round() + 12.0, f32::from(SIZE), colour);
}

/// Writes one line with the middle of its top at `at`.
pub fn centred(text: &str, at: Vec2, colour: Color) {
    line(text, at - vec2(width(text) / 2.0, 0.0), colour);
}

/// Writes a heading with the middle of its baseline at `at`.
pub fn title(text: &str, at: Vec2) {
    draw_text(
        text,
        (at.x - measure_text(text, None, 64, 1.0).width / 2.0).round(),
        at.y,
        64.0,
        ACCENT,
    );
}

/// How wide a line is. All of the font's characters are equally wide.
pub fn width(text: &str) -> f32 {
    text.chars().count() as f32 * measure_text("m", None, SIZE, 1.0).width
}

/// How many characters fit into `space`; at least one.
pub fn columns(space: f32) -> usize {
    ((space / width("m")) as usize).max(1)
}

/// Breaks `text` into lines that fit into `space`, between words where it can.
pub fn wrap(text: &str, space: f32) -> Vec<String> {
    let (characters, columns): (Vec<char>, _) = (text.chars().collect(), columns(space));
    let (mut rest, mut lines) = (characters.as_slice(), Vec::new());
    while !rest.is_empty() {
        let end = match rest.get(..=columns) {
            Some(fits) => fits.iter().rposition(|&c| c == ' ').map_or(columns, |space| space + 1),
            None => rest.len(),
        };
        lines.push(rest[..end].iter().collect());
        rest = &rest[end..];
    }
    lines
}
