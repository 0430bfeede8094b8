//! The window's keyboard and mouse, and any gamepad.

use std::collections::HashSet;

use glam::Vec2;
use macroquad::input::utils::{register_input_subscriber, repeat_all_miniquad_input};
use macroquad::input::{clear_input_queue, mouse_position, set_cursor_grab, show_mouse};
use macroquad::miniquad::{EventHandler, KeyCode, KeyMods, MouseButton};

use super::{Button, Input};

/// Collects the window's events.
pub struct Devices {
    subscriber: usize,
    inputs: Vec<Input>,
    /// Tells a press from a repeat. The window's own flag is wrong for a key that came up while
    /// another window had the focus.
    down: HashSet<Button>,
    pointer: Vec2,
    captured: bool,
    #[cfg(gamepad)]
    gamepads: Option<gilrs::Gilrs>,
}

impl Devices {
    /// Needs the window to be open.
    pub fn open() -> Self {
        Self {
            subscriber: register_input_subscriber(),
            inputs: Vec::new(),
            down: HashSet::new(),
            pointer: Vec2::ZERO,
            captured: false,
            #[cfg(gamepad)]
            gamepads: gilrs::Gilrs::new().ok(),
        }
    }

    /// All that has happened since the last call.
    pub fn poll(&mut self) -> Vec<Input> {
        let before = std::mem::replace(&mut self.pointer, mouse_position().into());
        self.inputs.push(Input::Moved(self.pointer - before));
        repeat_all_miniquad_input(self, self.subscriber);
        // macroquad also queues typed characters for polling, and would keep them for ever.
        clear_input_queue();
        #[cfg(gamepad)]
        if let Some(gamepads) = &mut self.gamepads {
            super::gamepad::poll(gamepads, &mut self.inputs);
        }
        for input in &mut self.inputs {
            match *input {
                Input::Pressed(button) if !self.down.insert(button) => {
                    *input = Input::Repeated(button)
                }
                Input::Released(button) => _ = self.down.remove(&button),
                Input::FocusLost => self.down.clear(),
                _ => {}
            }
        }
        std::mem::take(&mut self.inputs)
    }

    /// Hides the pointer and keeps it in the window, or lets it go.
    pub fn capture_mouse(&mut self, capture: bool) {
        if std::mem::replace(&mut self.captured, capture) != capture {
            set_cursor_grab(capture);
            show_mouse(!capture);
        }
    }
}

impl EventHandler for Devices {
    fn update(&mut self) {}

    fn draw(&mut self) {}

    fn key_down_event(&mut self, key: KeyCode, held: KeyMods, _: bool) {
        self.inputs.push(Input::Pressed(Button::Key(key)));
        if key == KeyCode::V && is_shortcut(held) {
            self.inputs.push(Input::Paste);
        }
    }

    fn key_up_event(&mut self, key: KeyCode, _: KeyMods) {
        self.inputs.push(Input::Released(Button::Key(key)));
    }

    fn mouse_button_down_event(&mut self, button: MouseButton, _: f32, _: f32) {
        self.inputs.push(Input::Pressed(Button::Mouse(button)));
    }

    fn mouse_button_up_event(&mut self, button: MouseButton, _: f32, _: f32) {
        self.inputs.push(Input::Released(Button::Mouse(button)));
    }

    fn char_event(&mut self, character: char, held: KeyMods, _: bool) {
        // macOS types its arrow and function keys as characters of this private range.
        let is_text = !character.is_control() && !('\u{f700}'..='\u{f8ff}').contains(&character);
        if is_text && !is_shortcut(held) {
            self.inputs.push(Input::Typed(character));
        }
    }

    /// miniquad reports a loss of focus under this name.
    fn window_minimized_event(&mut self) {
        self.inputs.push(Input::FocusLost);
    }
}

/// Control with Alt is how Windows reports AltGr, which types.
fn is_shortcut(held: KeyMods) -> bool {
    held.logo || (held.ctrl && !held.alt)
}
