//! One fighter: what it is, what others see of it, and how it moves. All of this is predicted.

use std::ops::Range;

use roomwire::motion::Interpolate;
use roomwire::prediction::{Button, Input, Stick};
use serde::{Deserialize, Serialize};

use super::{Block, Point, slide, wind};

/// Swings the weapon.
pub const SWING: Button = Button::new(0);
/// Raises the shield for as long as it is held.
pub const GUARD: Button = Button::new(1);
/// Leaps forward.
pub const DASH: Button = Button::new(2);

/// The hits that a fighter can take.
pub const FULL_HEALTH: u8 = 4;

/// The ticks of a swing in which the weapon is out.
pub const STRIKE: Range<u8> = 4..10;

/// The four ways to face.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Facing(i8, i8);

impl Facing {
    /// The nearest way to `direction`, if that is one.
    pub fn of([x, y]: Point) -> Option<Self> {
        let sign = |axis: f32| axis.signum() as i8;
        let facing = if x.abs() >= y.abs() { Self(sign(x), 0) } else { Self(0, sign(y)) };
        (x != 0.0 || y != 0.0).then_some(facing)
    }

    /// A step of `length` that way.
    pub fn times(self, length: f32) -> Point {
        [f32::from(self.0) * length, f32::from(self.1) * length]
    }
}

/// What a fighter is doing. Each is the name of an animation too.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Action {
    /// Standing.
    #[default]
    Idle,
    /// Walking.
    Walk,
    /// Attacking.
    Swing,
    /// Behind its shield.
    Guard,
    /// In a leap.
    Dash,
    /// Reeling from a hit.
    Hurt,
    /// Out, until it is put back in.
    Down,
}

/// The public part: enough to draw a fighter, to bump into it and to hit it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Figure {
    /// Where its feet are.
    pub position: Point,
    /// Where it looks.
    pub facing: Facing,
    /// What it is doing.
    pub action: Action,
    /// For how many ticks it has, up to 127.
    pub age: u8,
    /// The hits that it can still take.
    pub health: u8,
    /// How many it has knocked out.
    pub score: u16,
}

impl Interpolate for Figure {
    fn interpolate(&self, to: &Self, t: f32) -> Self {
        Self { position: self.position.interpolate(&to.position, t), ..self.clone() }
    }
}

impl Figure {
    /// The ground that it stands on.
    pub fn feet(&self) -> Block {
        Block { centre: self.position, half: [14.0, 10.0] }
    }

    /// The ground that its weapon covers at the height of a swing.
    pub fn reach(&self) -> Block {
        let [x, y] = self.position;
        let [dx, dy] = self.facing.times(30.0);
        Block { centre: [x + dx, y + dy], half: [20.0, 20.0] }
    }

    /// Whether its weapon is out.
    pub fn is_striking(&self) -> bool {
        self.action == Action::Swing && STRIKE.contains(&self.age)
    }

    /// Whether `target` stands within its reach.
    pub fn reaches(&self, target: &Self) -> bool {
        target.action != Action::Down && self.reach().overlaps(&target.feet())
    }

    /// Starts on an action, unless it is at that already.
    pub fn begin(&mut self, action: Action) {
        if self.action != action {
            self.action = action;
            self.age = 0;
        }
    }
}

/// The full state, which only the host and the fighter's own player have.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Fighter {
    /// What everyone sees.
    pub figure: Figure,
    /// The velocity of its own legs.
    pub velocity: Point,
    /// The velocity that blows have given it.
    pub knock: Point,
    /// The ticks until it can dash again.
    pub cooldown: u8,
    /// Whether its present swing has struck someone.
    pub has_struck: bool,
}

impl Fighter {
    /// One who is fit, and stands at `position`.
    pub fn at(position: Point) -> Self {
        let figure =
            Figure { position, facing: Facing(0, 1), health: FULL_HEALTH, ..Figure::default() };
        Self { figure, ..Self::default() }
    }
}

/// Closes `share` of the gap to `goal`. It gets there in the end, so a fighter truly comes to rest.
pub fn approach(velocity: Point, goal: Point, share: f32) -> Point {
    std::array::from_fn(|axis| {
        let gap = goal[axis] - velocity[axis];
        if gap.abs() < 1.0 { goal[axis] } else { velocity[axis] + gap * share }
    })
}

/// Chooses what a fighter does in this tick.
pub fn act(fighter: &mut Fighter, input: &Input<Stick>) {
    let figure = &mut fighter.figure;
    figure.age = figure.age.saturating_add(1).min(127);
    fighter.cooldown = fighter.cooldown.saturating_sub(1);
    let is_busy = match figure.action {
        Action::Swing | Action::Hurt => figure.age < 18,
        Action::Dash => figure.age < 10,
        Action::Down => true,
        Action::Idle | Action::Walk | Action::Guard => false,
    };
    if is_busy {
        return;
    }
    let heading = Facing::of(input.value.get());
    figure.facing = heading.unwrap_or(figure.facing);
    if input.pressed(SWING) {
        figure.action = Action::Swing;
        figure.age = 0;
        fighter.has_struck = false;
    } else if input.pressed(DASH) && fighter.cooldown == 0 {
        figure.begin(Action::Dash);
        fighter.velocity = figure.facing.times(600.0);
        fighter.cooldown = 45;
    } else if input.held(GUARD) {
        figure.begin(Action::Guard);
    } else {
        figure.begin(if heading.is_some() { Action::Walk } else { Action::Idle });
    }
}

/// Moves a fighter by one tick of `dt` seconds.
pub fn travel(fighter: &mut Fighter, stick: Stick, obstacles: &[Block], tick: u64, dt: f32) {
    let (speed, grip) = match fighter.figure.action {
        Action::Walk => (180.0, 0.25),
        Action::Guard => (60.0, 0.25),
        Action::Dash => (0.0, 0.08),
        _ => (0.0, 0.25),
    };
    fighter.velocity = approach(fighter.velocity, stick.get().map(|axis| axis * speed), grip);
    fighter.knock = approach(fighter.knock, [0.0; 2], 0.1);
    let wind = wind(fighter.figure.position, tick);
    let step = [0, 1].map(|axis| (fighter.velocity[axis] + fighter.knock[axis] + wind[axis]) * dt);
    fighter.figure.position = slide(fighter.figure.feet(), step, obstacles);
}
