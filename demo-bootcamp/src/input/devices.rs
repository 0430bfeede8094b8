//! The window's keyboard and mouse.

use std::collections::HashSet;

use macroquad::input::utils::{register_input_subscriber, repeat_all_miniquad_input};
use macroquad::input::{clear_input_queue, mouse_position, set_cursor_grab, show_mouse};
use macroquad::math::Vec2;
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
}

impl Devices {
    pub fn new() -> Self {
        let (inputs, down, pointer, captured) = Default::default();
        Self { subscriber: register_input_subscriber(), inputs, down, pointer, captured }
    }

    /// All that has happened since the last call.
    pub fn poll(&mut self) -> Vec<Input> {
        let before = std::mem::replace(&mut self.pointer, mouse_position().into());
        self.inputs.push(Input::Moved(self.pointer - before));
        repeat_all_miniquad_input(self, self.subscriber);
        // macroquad also queues typed characters for polling, and would keep them for ever.
        clear_input_queue();
        std::mem::take(&mut self.inputs)
    }

    /// Hides the pointer and keeps it in the window, or lets it go.
    pub fn capture_mouse(&mut self, capture: bool) {
        if std::mem::replace(&mut self.captured, capture) != capture {
            set_cursor_grab(capture);
            show_mouse(!capture);
        }
    }

    fn release(&mut self, button: Button) {
        self.down.remove(&button);
        self.inputs.push(Input::Released(button));
    }
}

impl EventHandler for Devices {
    fn update(&mut self) {}

    fn draw(&mut self) {}

    fn key_down_event(&mut self, key: KeyCode, _: KeyMods, _: bool) {
        let key = Button::Key(key);
        let is_new = self.down.insert(key);
        self.inputs.push(if is_new { Input::Pressed(key) } else { Input::Repeated(key) });
    }

    fn key_up_event(&mut self, key: KeyCode, _: KeyMods) {
        self.release(Button::Key(key));
    }

    fn mouse_button_down_event(&mut self, button: MouseButton, _: f32, _: f32) {
        self.inputs.push(Input::Pressed(Button::Mouse(button)));
    }

    fn mouse_button_up_event(&mut self, button: MouseButton, _: f32, _: f32) {
        self.release(Button::Mouse(button));
    }

    fn char_event(&mut self, character: char, _: KeyMods, _: bool) {
        self.inputs.push(Input::Typed(character));
    }

    /// miniquad reports a loss of focus under this name.
    fn window_minimized_event(&mut self) {
        self.down.clear();
        self.inputs.push(Input::FocusLost);
    }
}
