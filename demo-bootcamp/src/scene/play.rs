//! Connecting and playing.

use std::ops::ControlFlow;

use macroquad::input::KeyCode;

use crate::draw::{self, Stage};
use crate::input::{Button, Controls, Input};
use crate::launch::Started;
use crate::sim::Intent;
use crate::trace::Trace;

pub struct Play {
    started: Started,
    controls: Controls,
    stage: Stage,
    trace: Option<Trace>,
}

impl Play {
    pub fn new(started: Started, trace: bool) -> Self {
        let (controls, stage) = Default::default();
        Self { started, controls, stage, trace: trace.then(Trace::default) }
    }

    /// Runs a frame. It breaks when the game is over, with the reason unless the player chose so.
    pub fn frame(&mut self, inputs: &[Input], dt: f32) -> ControlFlow<Option<String>> {
        let game = &mut self.started.game;
        let seated = game.player().is_some();
        let intent = if seated { self.controls.read(inputs, dt) } else { Intent::default() };
        game.update(&intent, dt);
        self.draw(dt);

        let cancelled = !seated && inputs.contains(&Input::Pressed(Button::Key(KeyCode::Escape)));
        match self.started.game.ended() {
            Some(reason) => {
                let what = if seated { "The game ended" } else { "Could not join" };
                ControlFlow::Break(Some(format!("{what}: {}", reason.message)))
            }
            None if cancelled || self.controls.wants_to_leave() => ControlFlow::Break(None),
            None => ControlFlow::Continue(()),
        }
    }

    fn draw(&mut self, dt: f32) {
        let game = &self.started.game;
        let Some(player) = game.player() else { return draw::connecting(&self.started.url) };
        self.stage.draw(game, player.view(), dt);
        draw::hud(&self.started, player.soldier(), &self.controls);
        if let Some(trace) = &mut self.trace {
            trace.report(game, &self.stage);
        }
    }

    pub fn wants_mouse(&self) -> bool {
        self.controls.has_mouse()
    }
}
