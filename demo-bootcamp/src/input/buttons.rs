//! Whatever can be pressed, and its name in the settings file.

use std::fmt;

use macroquad::input::{KeyCode, MouseButton};
use serde::Deserialize;

/// A key, a mouse button or a part of a gamepad.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(try_from = "String")]
pub enum Button {
    /// On the keyboard.
    Key(KeyCode),
    /// On the mouse.
    Mouse(MouseButton),
    /// On any gamepad.
    Pad(Pad),
}

/// Declares [`Pad`], and the list of every button.
macro_rules! buttons {
    (keys: $($key:ident)*; mouse: $($mouse:ident)*; pad: $($pad:ident)*;) => {
        /// A gamepad's button, or one way that a stick can lean. `Up` to `Right` are the D-pad.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[expect(missing_docs, reason = "the names say it")]
        pub enum Pad { $($pad),* }

        const ALL: &[Button] = &[
            $(Button::Key(KeyCode::$key),)*
            $(Button::Mouse(MouseButton::$mouse),)*
            $(Button::Pad(Pad::$pad),)*
        ];
    };
}

buttons! {
    keys: A B C D E F G H I J K L M N O P Q R S T U V W X Y Z
        Key0 Key1 Key2 Key3 Key4 Key5 Key6 Key7 Key8 Key9 F1 F2 F3 F4 F5 F6 F7 F8 F9 F10 F11 F12
        Space Enter Escape Tab Backspace CapsLock Insert Delete Home End PageUp PageDown
        Up Down Left Right LeftShift RightShift LeftControl RightControl LeftAlt RightAlt
        Apostrophe Comma Minus Period Slash Semicolon Equal LeftBracket RightBracket Backslash
        GraveAccent Kp0 Kp1 Kp2 Kp3 Kp4 Kp5 Kp6 Kp7 Kp8 Kp9 KpEnter KpAdd KpSubtract;
    mouse: Left Right Middle;
    pad: South East West North LeftBumper RightBumper LeftTrigger RightTrigger Select Start
        Up Down Left Right LeftStick LeftStickUp LeftStickDown LeftStickLeft LeftStickRight
        RightStick RightStickUp RightStickDown RightStickLeft RightStickRight;
}

impl fmt::Display for Button {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let joined = match self {
            Self::Key(key) => format!("{key:?}").trim_start_matches("Key").replace("Kp", "Keypad"),
            Self::Mouse(button) => format!("Mouse{button:?}"),
            Self::Pad(pad) => format!("Pad{pad:?}"),
        };
        let mut last = ' ';
        for letter in joined.chars() {
            let starts_word =
                std::mem::replace(&mut last, letter).is_lowercase() && !letter.is_lowercase();
            write!(f, "{}{letter}", if starts_word { " " } else { "" })?;
        }
        Ok(())
    }
}

impl TryFrom<String> for Button {
    type Error = String;

    /// Case, spaces and underscores do not matter.
    fn try_from(name: String) -> Result<Self, String> {
        let plain = |name: &str| name.replace([' ', '_'], "").to_lowercase();
        let wanted = plain(&name);
        ALL.iter().copied().find(|button| plain(&button.to_string()) == wanted).ok_or_else(|| {
            format!("there is no {name:?}; names look like \"W\", \"Left Shift\", \"Mouse Left\" or \"Pad South\"")
        })
    }
}
