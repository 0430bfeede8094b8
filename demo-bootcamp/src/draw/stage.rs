//! The 3D view: scenery, soldiers and their names.

use std::collections::BTreeMap;

use macroquad::camera::Camera;
use macroquad::prelude::*;
use roomwire::ActorId;

use super::animator::Animator;
use super::{figure, scenery, text, widgets};
use crate::net::Game;
use crate::sim::{Clip, Soldier, View};

/// What drawing remembers from one frame to the next.
#[derive(Default)]
pub struct Stage {
    animators: BTreeMap<ActorId, Animator>,
}

impl Stage {
    /// Draws the game as `view` sees it, `dt` after the last frame.
    pub fn draw(&mut self, game: &Game, view: &View, dt: f32) {
        let camera = scenery::camera(view.eye, view.direction, 55.0 - 15.0 * view.zoom);
        set_camera(&camera);
        scenery::scenery();
        let mut before = std::mem::take(&mut self.animators);
        for soldier in game.soldiers() {
            let clip = soldier.stance.clip();
            let mut animator = before.remove(&soldier.actor).unwrap_or_else(|| Animator::new(clip));
            figure::figure(soldier, &animator.play(clip, soldier.tracer.is_some(), dt));
            self.animators.insert(soldier.actor, animator);
        }
        game.soldiers().for_each(figure::shadow);
        set_default_camera();
        for soldier in game.others() {
            name_tag(soldier, camera.matrix());
        }
    }

    /// The clip that an actor's soldier was last drawn in.
    pub fn clip_drawn(&self, actor: ActorId) -> Option<Clip> {
        self.animators.get(&actor).map(Animator::clip)
    }
}

fn name_tag(soldier: &Soldier, projection: Mat4) {
    let overhead = soldier.placement.position + Vec3::Y * (soldier.height() + 0.15);
    let seen = projection * overhead.extend(1.0);
    if seen.w < 0.1 {
        return;
    }
    let screen = vec2(screen_width(), screen_height());
    let at = (vec2(seen.x, -seen.y) / seen.w + 1.0) / 2.0 * screen - vec2(0.0, text::LINE);
    let (label, colour) = match soldier.absence {
        None => (soldier.name.clone(), text::PLAIN),
        Some(absence) => (format!("{} ({absence})", soldier.name), text::ALERT),
    };
    widgets::label(&label, at, colour);
}
