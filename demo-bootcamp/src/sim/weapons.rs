//! The two weapons: switching, reloading and firing.

use glam::{Vec3, vec3};
use hecs::Entity;
use serde::{Deserialize, Serialize};

use super::events::Fired;
use super::space::Ray;
use super::{Down, Health, Orders, Placement, Sim, Stance, scatter};

/// How far a bullet goes, in metres.
pub const RANGE: f32 = 90.0;

/// The seconds between choosing a weapon and its first shot.
const DRAW_TIME: f32 = 0.3;

/// What a soldier can hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Weapon {
    /// Fast, and wild from the hip.
    #[default]
    Rifle,
    /// Slow, true and hard-hitting.
    Pistol,
}

/// A weapon's figures.
#[derive(Debug)]
pub struct Specs {
    /// What to call it.
    pub name: &'static str,
    /// The health that a hit takes. A weak spot doubles it.
    pub damage: u16,
    /// The seconds between shots.
    pub interval: f32,
    /// The shots in a magazine.
    pub magazine: u8,
    /// The seconds that a reload takes.
    pub reload: f32,
    /// How far a shot from the hip strays, in radians.
    spread: f32,
    /// How far a shot lifts the view, in radians.
    pub kick: f32,
}

impl Weapon {
    /// Both of them.
    pub const ALL: [Self; 2] = [Self::Rifle, Self::Pistol];

    /// Its figures.
    #[rustfmt::skip]
    pub fn specs(self) -> &'static Specs {
        match self {
            Self::Rifle => &Specs {
                name: "rifle", damage: 15, interval: 0.12, magazine: 24, reload: 1.9, spread: 0.03, kick: 0.004,
            },
            Self::Pistol => &Specs {
                name: "pistol", damage: 34, interval: 0.36, magazine: 8, reload: 1.3, spread: 0.012, kick: 0.014,
            },
        }
    }
}

/// How far a shot may stray in this stance, in radians.
pub fn spread(stance: &Stance) -> f32 {
    let factor = |applies, factor| if applies { factor } else { 1.0 };
    stance.weapon.specs().spread
        * factor(stance.aim, 0.25)
        * factor(stance.crouch, 0.7)
        * factor(stance.keys.heading().is_some(), 1.4)
        * factor(stance.in_air, 2.0)
}

/// The ammunition and timers of a soldier that this game runs.
#[derive(Clone, Copy, Debug)]
pub struct Arms {
    rounds: [u8; 2],
    ready_in: f32,
    reloaded_in: Option<f32>,
}

impl Default for Arms {
    fn default() -> Self {
        let rounds = Weapon::ALL.map(|weapon| weapon.specs().magazine);
        Self { rounds, ready_in: 0.0, reloaded_in: None }
    }
}

impl Arms {
    /// What is left in a weapon's magazine.
    pub fn rounds(&self, weapon: Weapon) -> u8 {
        self.rounds[weapon as usize]
    }

    /// The seconds until a reload is over.
    pub fn reloaded_in(&self) -> Option<f32> {
        self.reloaded_in
    }
}

/// System: switches and reloads weapons.
pub fn handle(sim: &mut Sim) {
    for (orders, arms, stance) in sim.world.query_mut::<(&Orders, &mut Arms, &mut Stance)>() {
        if orders.weapon != stance.weapon {
            stance.weapon = orders.weapon;
            arms.reloaded_in = None;
            arms.ready_in = arms.ready_in.max(DRAW_TIME);
        }
        let specs = stance.weapon.specs();
        let rounds = &mut arms.rounds[stance.weapon as usize];
        let wants_reload = *rounds == 0 || (orders.reload && *rounds < specs.magazine);
        arms.reloaded_in = match arms.reloaded_in {
            Some(left) if left > sim.dt => Some(left - sim.dt),
            Some(_) => {
                *rounds = specs.magazine;
                None
            }
            None => wants_reload.then_some(specs.reload),
        };
        stance.reloading = arms.reloaded_in.is_some();
    }
}

/// System: fires. The bullet is traced at once, through the world as this game shows it.
pub fn fire(sim: &mut Sim) {
    type Shooter<'a> = (Entity, &'a Orders, &'a mut Arms, &'a Stance, &'a Placement);
    let mut query = sim.world.query::<Shooter<'_>>().without::<&Down>();
    for (shooter, orders, arms, stance, placement) in &mut query {
        let weapon = stance.weapon;
        let is_free = !stance.reloading && !sim.ceasefire;
        let was_ready = arms.ready_in <= 0.0;
        arms.ready_in -= sim.dt;
        if was_ready {
            arms.ready_in = 0.0;
        }
        // What is left of a frame counts towards the next shot, so slow frames cost no fire rate.
        while orders.fire && is_free && arms.ready_in <= 0.0 && arms.rounds(weapon) > 0 {
            arms.ready_in += weapon.specs().interval;
            arms.rounds[weapon as usize] -= 1;

            let from = placement.shoulder(stance);
            let stray = vec3(scatter(&mut sim.rng), scatter(&mut sim.rng), scatter(&mut sim.rng));
            let aimed = (placement.target - from).try_normalize().unwrap_or(Vec3::NEG_Y);
            let direction = (aimed + stray.clamp_length_max(1.0) * spread(stance)).normalize();
            let impact = sim.space.cast(Ray::bullet(shooter, from, from + direction * RANGE));
            let victim = impact.entity.filter(|&entity| sim.world.satisfies::<&Health>(entity));
            let to = impact.at;
            let weak_spot = impact.weak_spot;
            sim.events.send(Fired { shooter, weapon, from, to, victim, weak_spot, is_local: true });
        }
    }
}
