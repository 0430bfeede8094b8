//! A line that the player types.

use macroquad::input::KeyCode;

use super::{Button, Input};

const BACKSPACE: Button = Button::Key(KeyCode::Backspace);

/// One line of text, edited at its end.
#[derive(Clone, Debug)]
pub struct TextField {
    text: String,
    longest: usize,
}

impl TextField {
    /// A field that starts as `text`, and ignores typing past `longest` characters.
    pub fn new(text: &str, longest: usize) -> Self {
        Self { text: text.to_owned(), longest }
    }

    /// What it holds.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Takes typing and Backspace, and ignores the rest.
    pub fn edit(&mut self, input: Input) {
        match input {
            Input::Typed(c) if !c.is_control() && self.text.chars().count() < self.longest => {
                self.text.push(c);
            }
            Input::Pressed(BACKSPACE) | Input::Repeated(BACKSPACE) => _ = self.text.pop(),
            _ => {}
        }
    }
}
