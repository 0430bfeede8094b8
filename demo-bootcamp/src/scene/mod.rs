//! The screens, and the ways from one to the other.

mod menu;
mod play;

use self::menu::Menu;
use self::play::Play;
use crate::input::Input;
use crate::launch::Started;
use crate::options::Options;

/// The menu, and the game that covers it while there is one. The menu keeps its fields, so that
/// trying again after a failure takes one key.
pub struct Scenes {
    menu: Menu,
    play: Option<Play>,
    trace: bool,
}

impl Scenes {
    pub fn new(options: &Options, started: Option<Started>) -> Self {
        let play = started.map(|started| Play::new(started, options.trace));
        Self { menu: Menu::new(options), play, trace: options.trace }
    }

    /// Updates and draws whichever is on screen.
    pub fn frame(&mut self, inputs: &[Input], dt: f32) {
        match &mut self.play {
            Some(play) => {
                if let Some(exit) = play.frame(inputs, dt).break_value() {
                    self.menu.set_problem(exit);
                    self.play = None;
                }
            }
            None => {
                let started = self.menu.frame(inputs, dt);
                self.play = started.map(|started| Play::new(started, self.trace));
            }
        }
    }

    pub fn wants_mouse(&self) -> bool {
        self.play.as_ref().is_some_and(Play::wants_mouse)
    }
}
