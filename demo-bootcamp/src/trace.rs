//! `--trace`: what the window shows, as lines that a test can read.

use std::collections::BTreeMap;

use roomwire::ActorId;

use crate::draw::Stage;
use crate::net::Game;
use crate::platform::trace as print;
use crate::sim::{Clip, Weapon};

/// What has been reported so far.
#[derive(Default)]
pub struct Trace {
    soldiers: BTreeMap<ActorId, (Clip, Weapon)>,
    chat_lines: usize,
}

impl Trace {
    /// Prints how the frame that `stage` has just drawn differs from the one before.
    pub fn report(&mut self, game: &Game, stage: &Stage) {
        let mut before = std::mem::take(&mut self.soldiers);
        for soldier in game.soldiers() {
            let (actor, weapon) = (soldier.actor, soldier.weapon);
            let Some(clip) = stage.clip_drawn(actor) else { continue };
            let (old_clip, old_weapon) = before.remove(&actor).unzip();
            if old_clip != Some(clip) {
                print(format_args!("clip {actor} {clip}"));
            }
            if old_weapon != Some(weapon) {
                print(format_args!("weapon {actor} {}", weapon.name()));
            }
            if soldier.tracer.is_some_and(|tracer| tracer.age == 0.0) {
                print(format_args!("shot {actor}"));
            }
            self.soldiers.insert(actor, (clip, weapon));
        }
        for actor in before.keys() {
            print(format_args!("gone {actor}"));
        }
        for line in game.chat().newest(game.chat().total() - self.chat_lines) {
            print(format_args!("chat {line}"));
        }
        self.chat_lines = game.chat().total();
    }
}
