//! The soldier that this game's player steers.

use std::f32::consts::TAU;

use macroquad::math::{Vec2, Vec3};
use roomwire::ActorId;

use super::body::Body;
use super::ground::{self, Block};
use super::{KeyState, Soldier, Stance, Tracer, View, Weapon};

/// How far up or down one can look.
const MOST_PITCH: f32 = 1.1;

/// A little downwards, so that the ground ahead shows.
const FIRST_PITCH: f32 = -0.07;

/// What the player wants in one frame.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Intent {
    /// How to move.
    pub keys: KeyState,
    /// How far to turn, to the left and upwards.
    pub turn: Vec2,
    /// Whether to aim.
    pub aim: bool,
    /// Whether to crouch.
    pub crouch: bool,
    /// Whether the trigger is pulled.
    pub fire: bool,
    /// What to hold.
    pub weapon: Weapon,
    /// Lines for the chat.
    pub say: Vec<String>,
}

/// A soldier, and the state behind it that other players never see.
#[derive(Clone, Debug)]
pub struct Player {
    soldier: Soldier,
    body: Body,
    view: View,
    pitch: f32,
    cooldown: f32,
}

impl Player {
    /// A soldier at the actor's starting place.
    pub fn spawn(actor: ActorId, name: String) -> Self {
        let placement = ground::spawn(actor);
        let (stance, weapon, tracer, absence) = Default::default();
        Self {
            soldier: Soldier { actor, name, placement, stance, weapon, tracer, absence },
            body: Body::standing_at(placement.position),
            view: View::default(),
            pitch: FIRST_PITCH,
            cooldown: 0.0,
        }
    }

    /// What shows of it.
    pub fn soldier(&self) -> &Soldier {
        &self.soldier
    }

    /// What it looks at.
    pub fn view(&self) -> &View {
        &self.view
    }

    /// Moves on by `dt`, among the `others`' bodies. Returns where a shot ended, if it fired one.
    pub fn advance(
        &mut self,
        intent: &Intent,
        others: impl Iterator<Item = Block>,
        dt: f32,
    ) -> Option<Vec3> {
        self.travel(intent, dt);
        self.view.follow(&self.soldier, self.pitch, dt);
        self.soldier.placement.target = self.crosshair(others);
        self.shoot(intent, dt)
    }

    fn travel(&mut self, intent: &Intent, dt: f32) {
        let Intent { keys, aim, crouch, turn, .. } = *intent;
        let Soldier { placement, stance, .. } = &mut self.soldier;
        placement.facing = (placement.facing + turn.x).rem_euclid(TAU);
        self.pitch = (self.pitch + turn.y).clamp(-MOST_PITCH, MOST_PITCH);
        *stance = Stance { keys, aim, crouch, ..*stance };
        self.body.advance(*stance, placement.facing, dt);
        (placement.position, stance.in_air) = (self.body.position, self.body.in_air);
    }

    fn crosshair(&self, others: impl Iterator<Item = Block>) -> Vec3 {
        // From the shoulder, since what lies between it and the eye is behind the soldier.
        let View { shoulder, direction, .. } = self.view;
        let hits = others.filter_map(|body| body.hit(shoulder, direction));
        shoulder + direction * hits.fold(ground::free_distance(shoulder, direction), f32::min)
    }

    fn shoot(&mut self, intent: &Intent, dt: f32) -> Option<Vec3> {
        let soldier = &mut self.soldier;
        soldier.weapon = intent.weapon;
        soldier.tracer = soldier.tracer.and_then(|tracer| tracer.aged(dt));
        self.cooldown = (self.cooldown - dt).max(0.0);
        if !intent.fire || self.cooldown > 0.0 {
            return None;
        }
        self.cooldown = soldier.weapon.cooldown();
        soldier.tracer = Some(Tracer::new(soldier.placement.target));
        Some(soldier.placement.target)
    }
}
