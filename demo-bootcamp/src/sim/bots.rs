//! The AI. It gives a soldier the same orders that a player would, keys and all.

use std::f32::consts::{PI, TAU};

use glam::{Vec3, Vec3Swizzles, vec3};
use hecs::Entity;

use super::events::{Hurt, Respawned};
use super::paths::Paths;
use super::walking::Velocity;
use super::{
    Down, KeyState, Orders, Placement, Sim, Soldier, Space, Stance, Vitals, Weapon, facing_of,
    scatter, smoothing_factor,
};

/// The seconds between two looks around.
const THINKING: f32 = 0.25;
/// The seconds from seeing an enemy to the first shot.
const REACTION: f32 = 0.8;
/// How far a bot sees, in metres.
const SIGHT: f32 = 26.0;
/// With less health than this it looks for cover.
const WOUNDED: u16 = 50;

/// What a bot is doing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Activity {
    /// Going somewhere, in the hope of meeting someone.
    #[default]
    Patrol,
    /// Shooting in bursts, and stepping from side to side.
    Fight,
    /// Running to where its enemy cannot see it.
    TakeCover,
    /// Crouching there.
    Hide,
}

/// The mind of a soldier that this game's AI runs. None of it is sent: a successor starts afresh.
#[derive(Clone, Debug, Default)]
pub struct Brain {
    /// What it is doing.
    pub activity: Activity,
    plan_age: f32,
    route: Vec<Vec3>,
    enemy: Option<Entity>,
    seen_for: f32,
    think_in: f32,
    /// The seconds until it will hide again, so that a wounded bot still fights.
    brave_for: f32,
    stuck_for: f32,
    sidestep: KeyState,
    /// How far off its aim is, per metre of distance.
    wobble: Vec3,
}

/// A standing soldier, as a bot sees it.
#[derive(Clone, Copy)]
struct Figure {
    entity: Entity,
    chest: Vec3,
    eyes: Vec3,
}

/// What one bot can see of the world.
struct Senses<'a> {
    me: Entity,
    placement: Placement,
    is_vulnerable: bool,
    figures: &'a [Figure],
    space: &'a Space,
    paths: &'a Paths,
}

/// System: gives orders to every soldier that has a [`Brain`].
pub fn think(sim: &mut Sim) {
    let standing = sim.world.query_mut::<(Entity, &Placement, &Stance)>().without::<&Down>();
    let figure = |(entity, placement, stance): (Entity, &Placement, &Stance)| Figure {
        entity,
        chest: placement.position + Vec3::Y * stance.height() * 0.62,
        eyes: placement.shoulder(stance),
    };
    let figures: Vec<_> = standing.into_iter().map(figure).filter(|_| !sim.ceasefire).collect();

    type Body<'a> = (&'a mut Placement, &'a Stance, &'a Vitals, &'a Velocity, Option<&'a Down>);
    let bots = sim.world.query_mut::<(Entity, &mut Brain, &mut Orders, Body<'_>)>();
    for (me, brain, orders, (placement, stance, vitals, velocity, down)) in bots {
        if down.is_some() {
            *orders = Orders::from(*stance);
            continue;
        }
        if sim.events.read().iter().any(|&Respawned(who)| who == me) {
            *brain = Brain::default();
            orders.weapon = if sim.rng.u8(..4) == 0 { Weapon::Pistol } else { Weapon::Rifle };
        }
        if let Some(hurt) = sim.events.read::<Hurt>().iter().find(|hurt| hurt.victim == me) {
            brain.enemy.get_or_insert(hurt.shooter);
        }
        let is_pressing_on = stance.keys.heading().is_some() && velocity.0.xz().length() < 0.5;
        brain.pass(sim.dt, is_pressing_on);
        if brain.think_in <= 0.0 {
            brain.think_in = THINKING * (0.8 + 0.4 * sim.rng.f32());
            let is_vulnerable = stance.reloading || vitals.health < WOUNDED;
            let figures = &figures[..];
            let space = &sim.space;
            let paths = &sim.paths;
            let senses = Senses { me, placement: *placement, is_vulnerable, figures, space, paths };
            brain.decide(&senses, &mut sim.rng);
        }
        let enemy = figures.iter().find(|figure| Some(figure.entity) == brain.enemy);
        *orders = Orders { weapon: orders.weapon, ..brain.act(placement, enemy, sim.dt) };
    }
}

impl Senses<'_> {
    /// The enemy that it has, while that is in sight, or else the nearest that it notices.
    fn enemy(&self, known: Option<Entity>) -> Option<Figure> {
        let eyes = self.placement.position + Vec3::Y * (Soldier::HEIGHT - 0.3);
        let ahead = self.placement.rotation() * Vec3::NEG_Z;
        let distance = |figure: &&Figure| match Some(figure.entity) == known {
            true => 0.0,
            false => figure.chest.distance(eyes),
        };
        let is_noticed = |figure: &&Figure| {
            let range = if (figure.chest - eyes).dot(ahead) > 0.0 { SIGHT } else { 5.0 };
            figure.entity != self.me
                && distance(figure) < range
                && self.space.is_clear(eyes, figure.eyes)
        };
        let noticed = self.figures.iter().filter(is_noticed);
        noticed.min_by(|a, b| distance(a).total_cmp(&distance(b))).copied()
    }

    fn cover_from(&self, enemy: Figure) -> Vec<Vec3> {
        let crouched = Vec3::Y * Stance { crouch: true, ..Stance::default() }.height() * 0.9;
        self.paths.route(self.placement.position, 12, |place| {
            // Both its sides must be hidden, and it will not stop exactly on the spot.
            let side = (place - enemy.chest).cross(Vec3::Y).normalize_or_zero() * 0.6;
            let is_hidden = |side| !self.space.is_clear(enemy.eyes, place + crouched + side);
            place.distance(enemy.chest) > 4.0 && is_hidden(side) && is_hidden(-side)
        })
    }
}

impl Brain {
    fn pass(&mut self, dt: f32, is_stuck: bool) {
        self.plan_age += dt;
        self.think_in -= dt;
        self.brave_for -= dt;
        self.seen_for = if self.enemy.is_some() { self.seen_for + dt } else { 0.0 };
        self.stuck_for = if is_stuck { self.stuck_for + dt } else { 0.0 };
    }

    fn start(&mut self, activity: Activity, route: Vec<Vec3>) {
        self.activity = activity;
        self.route = route;
        self.plan_age = 0.0;
        self.stuck_for = 0.0;
    }

    fn decide(&mut self, senses: &Senses<'_>, rng: &mut fastrand::Rng) {
        let enemy = senses.enemy(self.enemy);
        if enemy.map(|enemy| enemy.entity) != self.enemy {
            self.enemy = enemy.map(|enemy| enemy.entity);
            self.seen_for = 0.0;
        }
        self.wobble = vec3(scatter(rng), scatter(rng), scatter(rng)) * 0.075;
        let is_lost = self.route.is_empty() || self.stuck_for > 1.2;
        match (self.activity, enemy) {
            (Activity::TakeCover, _) if is_lost => self.start(Activity::Hide, Vec::new()),
            (Activity::TakeCover, _) => {}
            (Activity::Hide, _) if self.plan_age < 2.5 => {}
            (_, Some(enemy)) if senses.is_vulnerable && self.brave_for <= 0.0 => {
                self.brave_for = 9.0;
                let route = senses.cover_from(enemy);
                self.start(
                    if route.is_empty() { Activity::Fight } else { Activity::TakeCover },
                    route,
                );
            }
            (Activity::Fight, Some(_)) if rng.f32() > 0.3 => {}
            (activity, Some(_)) => {
                let steps = [KeyState::LEFT, KeyState::RIGHT, KeyState::FORWARD, KeyState::empty()];
                let pace = if rng.bool() { KeyState::WALK } else { KeyState::empty() };
                self.sidestep = steps[rng.usize(..steps.len())] | pace;
                if activity != Activity::Fight {
                    self.start(Activity::Fight, Vec::new());
                }
            }
            (Activity::Patrol, None) if !is_lost => {}
            (_, None) => {
                // The nearer to the middle of two places, where it is likelier to meet someone.
                let [one, other] = [(); 2].map(|()| senses.paths.anywhere(rng).unwrap_or_default());
                let goal = if one.length() < other.length() { one } else { other };
                let route = senses.paths.route(senses.placement.position, 200, |at| at == goal);
                self.start(Activity::Patrol, route);
            }
        }
    }

    fn act(&mut self, placement: &mut Placement, enemy: Option<&Figure>, dt: f32) -> Orders {
        let feet = placement.position;
        while self.route.pop_if(|next| next.xz().distance(feet.xz()) < 0.6).is_some() {}
        let way = self.route.last().map(|&next| (next - feet) * vec3(1.0, 0.0, 1.0));
        let foe = enemy.filter(|_| self.activity != Activity::TakeCover);

        let wanted = foe.map(|foe| foe.chest - feet).or(way).map_or(placement.facing, facing_of);
        let off = (wanted - placement.facing + PI).rem_euclid(TAU) - PI;
        placement.facing += off * smoothing_factor(8.0, dt);
        let target = match foe.filter(|_| off.abs() < 0.5) {
            Some(foe) => foe.chest + self.wobble * (foe.chest.distance(feet) + 4.0),
            None => Placement::new(feet, placement.facing).target,
        };
        placement.target = placement.target.lerp(target, smoothing_factor(14.0, dt));

        let mut keys = way.map_or(KeyState::empty(), |way| {
            KeyState::towards(placement.rotation().inverse() * way)
        });
        keys.set(KeyState::JUMP, self.stuck_for > 0.6);
        match self.activity {
            Activity::Patrol | Activity::TakeCover => Orders { keys, ..Orders::default() },
            Activity::Hide => Orders { crouch: true, reload: true, ..Orders::default() },
            Activity::Fight => {
                let is_bursting =
                    self.seen_for > REACTION && (self.seen_for - REACTION) % 1.3 < 0.4;
                let fire = is_bursting && foe.is_some() && off.abs() < 0.3;
                Orders { keys: self.sidestep, aim: true, fire, ..Orders::default() }
            }
        }
    }
}
