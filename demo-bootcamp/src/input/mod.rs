//! From keys, mouse and gamepad to named actions. Only [`Devices`] needs a window.

mod actions;
mod buttons;
mod controls;
mod devices;
#[cfg(gamepad)]
mod gamepad;

pub use actions::{Action, Bindings};
pub use buttons::{Button, Pad};
pub use controls::Controls;
pub use devices::Devices;

use glam::Vec2;

/// One thing that the player has done.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Input {
    /// A button went down.
    Pressed(Button),
    /// A key that is held has repeated.
    Repeated(Button),
    /// A button came up.
    Released(Button),
    /// A stick leans this far one way, from 0 to 1.
    Leaned(Pad, f32),
    /// A character was typed.
    Typed(char),
    /// The player asked to paste.
    Paste,
    /// The mouse moved by this many pixels.
    Moved(Vec2),
    /// Another window has the keyboard, so no release will come.
    FocusLost,
}
