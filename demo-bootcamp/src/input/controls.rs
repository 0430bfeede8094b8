//! The controls while playing, chat box included.

use std::collections::HashSet;

use macroquad::input::MouseButton;
use macroquad::math::{Vec2, vec2};

use super::actions::Action;
use super::{Button, Input, TextField};
use crate::net::text::LONGEST_LINE;
use crate::sim::{Intent, KeyState, Weapon};

/// Radians for each pixel that the mouse moves.
const MOUSE_TURN: f32 = 0.003;

/// Radians a second for the arrow keys, sideways and upwards.
const KEY_TURN: Vec2 = vec2(2.0, 1.0);

/// Aiming slows turning to this share.
const AIM_TURN: f32 = 0.5;

const MOVEMENT: [(Action, KeyState); 6] = [
    (Action::Forward, KeyState::FORWARD),
    (Action::Back, KeyState::BACK),
    (Action::Left, KeyState::LEFT),
    (Action::Right, KeyState::RIGHT),
    (Action::Walk, KeyState::WALK),
    (Action::Jump, KeyState::JUMP),
];

/// What the player's input has added up to.
#[derive(Debug, Default)]
pub struct Controls {
    held: HashSet<Button>,
    /// What went down in this frame. It counts as held for the frame, even if it is up again.
    tapped: HashSet<Button>,
    crouch: bool,
    weapon: Weapon,
    chat_box: Option<TextField>,
    has_mouse: bool,
    hides_help: bool,
    wants_to_leave: bool,
}

impl Controls {
    /// Turns the input of a frame of `dt` seconds into an intent.
    pub fn read(&mut self, inputs: &[Input], dt: f32) -> Intent {
        self.tapped.clear();
        let (mut say, mut mouse) = (Vec::new(), Vec2::ZERO);
        for &input in inputs {
            match input {
                Input::FocusLost => {
                    self.held.clear();
                    self.has_mouse = false;
                }
                _ if self.chat_box.is_some() => say.extend(self.type_in_chat(input)),
                Input::Pressed(button) => self.press(button),
                Input::Released(button) => _ = self.held.remove(&button),
                Input::Moved(by) if self.has_mouse => mouse += by,
                _ => {}
            }
        }
        let axis = |plus, minus| f32::from(self.is_on(plus)) - f32::from(self.is_on(minus));
        let arrows =
            vec2(axis(Action::TurnLeft, Action::TurnRight), axis(Action::LookUp, Action::LookDown));
        let aim = self.is_on(Action::Aim);
        Intent {
            keys: MOVEMENT.iter().filter(|(action, _)| self.is_on(*action)).map(|m| m.1).collect(),
            turn: (arrows * KEY_TURN * dt - mouse * MOUSE_TURN) * if aim { AIM_TURN } else { 1.0 },
            aim,
            crouch: self.crouch,
            fire: self.is_on(Action::Fire),
            weapon: self.weapon,
            say,
        }
    }

    fn is_on(&self, action: Action) -> bool {
        self.held.union(&self.tapped).any(|&button| Action::of(button) == Some(action))
    }

    fn press(&mut self, button: Button) {
        if matches!(button, Button::Mouse(_)) && !std::mem::replace(&mut self.has_mouse, true) {
            // The click that captures the mouse is not a shot.
            if button == Button::Mouse(MouseButton::Left) {
                return;
            }
        }
        self.held.insert(button);
        self.tapped.insert(button);
        match Action::of(button) {
            Some(Action::Crouch) => self.crouch = !self.crouch,
            Some(Action::Jump) => self.crouch = false,
            Some(Action::Rifle) => self.weapon = Weapon::Rifle,
            Some(Action::Pistol) => self.weapon = Weapon::Pistol,
            Some(Action::Cancel) => self.has_mouse = false,
            Some(Action::Help) => self.hides_help = !self.hides_help,
            Some(Action::Leave) => self.wants_to_leave = true,
            Some(Action::Chat) => {
                // The box takes every key from here on, so the soldier stands still.
                self.held.clear();
                self.tapped.clear();
                self.chat_box = Some(TextField::new("", LONGEST_LINE));
            }
            _ => {}
        }
    }

    /// Returns the line, if this input sends it.
    fn type_in_chat(&mut self, input: Input) -> Option<String> {
        let action = if let Input::Pressed(button) = input { Action::of(button) } else { None };
        match action {
            Some(Action::Chat) => return self.chat_box.take().map(|line| line.text().to_owned()),
            Some(Action::Cancel) => self.chat_box = None,
            _ => self.chat_box.as_mut()?.edit(input),
        }
        None
    }

    /// What has been typed, while the chat box is open.
    pub fn chat_box(&self) -> Option<&str> {
        self.chat_box.as_ref().map(TextField::text)
    }

    /// Whether the mouse steers the view.
    pub fn has_mouse(&self) -> bool {
        self.has_mouse
    }

    /// Whether the list of controls is on screen.
    pub fn shows_help(&self) -> bool {
        !self.hides_help
    }

    /// Whether the player has asked to go back to the menu.
    pub fn wants_to_leave(&self) -> bool {
        self.wants_to_leave
    }
}
