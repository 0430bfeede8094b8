//! From keys and mouse to what the player wants.
//!
//! Input is a list of what happened, in order, and not a poll of what is down. So nothing is lost
//! or mixed up when a slow frame holds a whole tap, or a whole line of chat.

mod actions;
mod controls;
mod devices;
mod text_field;

pub use actions::HELP;
pub use controls::Controls;
pub(crate) use devices::Devices;
use macroquad::input::{KeyCode, MouseButton};
use macroquad::math::Vec2;
pub use text_field::TextField;

/// Something that can be pressed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Button {
    /// A key.
    Key(KeyCode),
    /// A mouse button.
    Mouse(MouseButton),
}

/// One thing that the player did.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Input {
    /// A button went down.
    Pressed(Button),
    /// A key has been held for long enough to repeat.
    Repeated(Button),
    /// A button came up.
    Released(Button),
    /// A character was typed.
    Typed(char),
    /// The mouse moved by this many pixels, to the right and downwards.
    Moved(Vec2),
    /// Another window took the keyboard, and will hear the held keys come up.
    FocusLost,
}
