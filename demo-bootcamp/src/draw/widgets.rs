//! The flat parts that the menu and the HUD are made of.

use macroquad::prelude::*;

use super::text;

const PANEL: Color = Color::new(0.06, 0.08, 0.1, 0.8);
const WELL: Color = Color::from_hex(0x11161b);
const EDGE: Color = Color::from_hex(0x5b6770);

/// The space between a panel's edge and its text.
pub const PADDING: f32 = 6.0;

/// A dark sheet that makes text readable over the scenery.
pub fn panel(area: Rect) {
    draw_rectangle(area.x, area.y, area.w, area.h, PANEL);
}

/// One line on its own panel, with the middle of its top at `at`.
pub fn label(line: &str, at: Vec2, colour: Color) {
    let width = text::width(line) + 2.0 * PADDING;
    panel(Rect::new(at.x - width / 2.0, at.y, width, text::LINE));
    text::centred(line, at, colour);
}

/// Lines on a panel that fits them. `anchor` is the point of the panel that lies at `at`, from
/// (0, 0) for its top left corner to (1, 1) for its bottom right.
pub fn list(lines: &[(String, Color)], at: Vec2, anchor: Vec2) {
    let Some(widest) = lines.iter().map(|(line, _)| text::width(line)).reduce(f32::max) else {
        return;
    };
    let size = vec2(widest, lines.len() as f32 * text::LINE) + 2.0 * PADDING;
    let corner = at - size * anchor;
    panel(Rect::new(corner.x, corner.y, size.x, size.y));
    for (row, (line, colour)) in lines.iter().enumerate() {
        text::line(line, corner + PADDING + vec2(0.0, row as f32 * text::LINE), *colour);
    }
}

/// A box to type in. It shows the end of `typed` if that is too long, and `blank` if it is empty.
pub fn field(area: Rect, typed: &str, blank: &str, focused: bool) {
    let edge = if focused { text::ACCENT } else { EDGE };
    draw_rectangle(area.x, area.y, area.w, area.h, WELL);
    draw_rectangle_lines(area.x, area.y, area.w, area.h, 2.0, edge);
    let at = area.point() + vec2(PADDING + 2.0, (area.h - text::LINE) / 2.0);
    let hidden = typed.chars().count().saturating_sub(text::columns(area.w - 3.0 * PADDING));
    let shown: String = typed.chars().skip(hidden).collect();
    if typed.is_empty() {
        text::line(blank, at + vec2(4.0, 0.0), GRAY);
    }
    text::line(&shown, at, text::PLAIN);
    if focused {
        draw_rectangle(at.x + text::width(&shown), at.y, 2.0, text::LINE, edge);
    }
}

/// A button, which lights up when it is focused or under the pointer.
pub fn button(area: Rect, caption: &str, focused: bool) {
    let lit = focused || area.contains(mouse_position().into());
    let (face, ink) = if lit { (text::ACCENT, WELL) } else { (EDGE, text::PLAIN) };
    draw_rectangle(area.x, area.y, area.w, area.h, face);
    text::centred(caption, area.center() - vec2(0.0, text::LINE / 2.0), ink);
}
