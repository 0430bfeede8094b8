//! Text, panels and menus, drawn over the 3D picture.
//!
//! Everything is measured in units. A large window has at least 1280 by 720 of them, and a smaller
//! one has a unit for each of its own pixels, but never fewer than 360 either way.

mod atlas;
mod canvas;
mod field;
mod form;
mod shader;

pub use canvas::{Align, Canvas, Style};
pub use field::{Field, edit};
pub use form::{Focus, Form};

use macroquad::color::Color;

/// Text.
pub const PLAIN: Color = Color::from_hex(0xf6f3ea);
/// Text of less weight.
pub const FAINT: Color = Color::from_hex(0xb4bdb9);
/// What matters most, and what has the focus.
pub const ACCENT: Color = Color::from_hex(0xffc845);
/// What is wrong.
pub const ALERT: Color = Color::from_hex(0xff7a66);
/// What is well.
pub const GOOD: Color = Color::from_hex(0x8fdc7a);
/// Behind text.
pub const PANEL: Color = Color::new(0.06, 0.08, 0.09, 0.9);

/// A colour with its opacity multiplied by `share`.
pub fn faded(colour: Color, share: f32) -> Color {
    Color { a: colour.a * share.clamp(0.0, 1.0), ..colour }
}
