//! Which button does what.

use macroquad::input::{KeyCode, MouseButton};

use super::Button;

/// What a button can mean while playing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Action {
    Forward,
    Back,
    Left,
    Right,
    Walk,
    Jump,
    Crouch,
    TurnLeft,
    TurnRight,
    LookUp,
    LookDown,
    Aim,
    Fire,
    Rifle,
    Pistol,
    Chat,
    Cancel,
    Help,
    Leave,
}

/// The buttons and what they do, as the player is told them.
pub const HELP: [(&str, &str); 12] = [
    ("W A S D", "run"),
    ("Shift", "walk"),
    ("Space", "jump"),
    ("C", "crouch or rise"),
    ("Mouse, arrows", "look"),
    ("Right mouse, Q", "aim"),
    ("Left mouse, F", "fire"),
    ("1, 2", "rifle, pistol"),
    ("Enter", "chat"),
    ("Esc", "free the mouse"),
    ("H", "hide this"),
    ("F10", "leave"),
];

impl Action {
    pub fn of(button: Button) -> Option<Self> {
        use Button::{Key, Mouse};
        Some(match button {
            Key(KeyCode::W) => Self::Forward,
            Key(KeyCode::S) => Self::Back,
            Key(KeyCode::A) => Self::Left,
            Key(KeyCode::D) => Self::Right,
            Key(KeyCode::LeftShift | KeyCode::RightShift) => Self::Walk,
            Key(KeyCode::Space) => Self::Jump,
            Key(KeyCode::C) => Self::Crouch,
            Key(KeyCode::Left) => Self::TurnLeft,
            Key(KeyCode::Right) => Self::TurnRight,
            Key(KeyCode::Up) => Self::LookUp,
            Key(KeyCode::Down) => Self::LookDown,
            Key(KeyCode::Q) | Mouse(MouseButton::Right) => Self::Aim,
            Key(KeyCode::F) | Mouse(MouseButton::Left) => Self::Fire,
            Key(KeyCode::Key1) => Self::Rifle,
            Key(KeyCode::Key2) => Self::Pistol,
            Key(KeyCode::Enter | KeyCode::KpEnter) => Self::Chat,
            Key(KeyCode::Escape) => Self::Cancel,
            Key(KeyCode::H) => Self::Help,
            Key(KeyCode::F10) => Self::Leave,
            _ => return None,
        })
    }
}
