//! Drawing a world: bringing each entity's triangles up to date, and then the passes.

use glam::{Mat4, Vec2, Vec3, Vec4Swizzles, vec2};
use hecs::Entity;
use macroquad::camera::{set_camera, set_default_camera};
use macroquad::color::Color;
use macroquad::window::{clear_background, screen_dpi_scale, screen_height, screen_width};

use super::batch::Batch;
use super::culling::{Frustum, Tiles};
use super::effects::Effects;
use super::lighting::{Finish, HAZE, Lighting, Projection, SHADOWED};
use super::mesh::Meshes;
use super::model::Model;
use super::occlusion::Occlusion;
use super::{figure, landscape};
use crate::anim::Animator;
use crate::net::assignment::Assignment;
use crate::net::soldiers::Identity;
use crate::sim::easing::Shown;
use crate::sim::events::Fired;
use crate::sim::{Down, Placement, Sim, Stance, Steered, View};

/// The seconds for which a thing that is hit shows it.
const FLASH_TIME: f32 = 0.14;

/// How far a shadow may reach past its caster, which may itself be out of the picture.
const SHADOW_REACH: f32 = 1.5;

const DUST: Color = Color::from_hex(0xe6dcc3);
const SPARK: Color = Color::from_hex(0xff5a3c);

/// Where the picture is taken from.
#[derive(Clone, Copy, Debug)]
pub struct Viewpoint {
    /// Its place.
    pub eye: Vec3,
    /// The way that it looks.
    pub direction: Vec3,
    /// Its vertical angle in radians, in a picture that is wider than it is tall.
    pub field: f32,
}

impl From<&View> for Viewpoint {
    fn from(view: &View) -> Self {
        Self { eye: view.eye, direction: view.direction(), field: view.field() }
    }
}

impl Viewpoint {
    /// How far the top of the picture is from its middle, at a distance of one. An upright screen
    /// takes in more, or it would show only a slit.
    pub fn half_height(&self) -> f32 {
        (self.field / 2.0).tan() / aspect().min(1.0).powf(0.7)
    }

    fn matrix(&self) -> Mat4 {
        let projection =
            Mat4::perspective_rh_gl(2.0 * self.half_height().atan(), aspect(), 0.12, 480.0);
        projection * Mat4::look_to_rh(self.eye, self.direction, Vec3::Y)
    }

    /// Where a point appears, from 0 to 1 across and down; `None` if it is behind.
    pub fn project(&self, point: Vec3) -> Option<Vec2> {
        let seen = self.matrix() * point.extend(1.0);
        (seen.w > 0.1).then(|| (seen.xy() / seen.w * vec2(1.0, -1.0) + 1.0) / 2.0)
    }
}

fn aspect() -> f32 {
    screen_width().max(1.0) / screen_height().max(1.0)
}

/// An entity's triangles, and what they were made from.
struct Drawn {
    meshes: Meshes,
    /// A convex solid within it, or nothing.
    core: Meshes,
    bounds: (Vec3, f32),
    made_from: (Placement, f32),
    /// Whether it has ever been seen to move.
    moves: bool,
}

impl Drawn {
    /// Whether it is where shadows are worked out.
    fn is_in_yard(&self) -> bool {
        self.bounds.0.abs().max_element() < SHADOWED - 1.0
    }
}

/// The seconds left of showing a hit.
#[derive(Clone, Copy)]
struct Flash(f32);

/// The renderer.
pub struct Renderer {
    lighting: Lighting,
    yard: Tiles,
    outskirts: Tiles,
    sky: Meshes,
    /// The places of the things whose shadows have been worked out.
    standing: Vec<[u32; 3]>,
    effects: Effects,
    rng: fastrand::Rng,
}

impl Renderer {
    /// Needs the window to be open.
    #[expect(clippy::new_without_default, reason = "it is no mere value: it loads shaders")]
    pub fn new() -> Self {
        Self {
            lighting: Lighting::new(),
            yard: landscape::yard(),
            outskirts: landscape::outskirts(),
            sky: landscape::sky(),
            standing: Vec::new(),
            effects: Effects::default(),
            rng: fastrand::Rng::with_seed(1),
        }
    }

    /// Animates the world by its last step, and draws it over the whole window.
    pub fn draw(&mut self, sim: &mut Sim, viewpoint: Viewpoint) {
        self.effects.advance(sim.dt);
        animate(sim);
        self.show_shots(sim);
        self.shape_props(sim);
        let eye = viewpoint.eye;
        let frustum = Frustum::of(viewpoint.matrix());
        shape_soldiers(sim, viewpoint, &frustum);

        // Against a wall, the camera would be inside the player's own head.
        let is_in_the_way =
            |drawn: &Drawn| viewpoint.eye.distance(drawn.bounds.0 + Vec3::Y * 0.6) < 0.62;
        let mut query = sim.world.query::<(&Drawn, Option<&Steered>)>();
        let mut all: Vec<_> = query
            .iter()
            .map(|(drawn, own)| (drawn, own.is_some() && is_in_the_way(drawn)))
            .collect();
        // The nearest first, so that what they hide costs nothing.
        all.sort_by_key(|(drawn, _)| viewpoint.eye.distance(drawn.bounds.0) as u32);

        self.cast_shadows(all.iter().map(|&(drawn, _)| drawn), &frustum);

        set_camera(&Projection { matrix: viewpoint.matrix(), pass: None });
        clear_background(HAZE);
        all.retain(|(drawn, is_hidden)| !is_hidden && frustum.meets(&drawn.meshes));
        let occlusion = Occlusion::new(eye, all.iter().map(|(drawn, _)| &drawn.core));
        let things = |in_yard| -> Vec<_> {
            let things = all.iter().filter(|(drawn, _)| drawn.is_in_yard() == in_yard);
            things.map(|(drawn, _)| &drawn.meshes).collect()
        };
        let debris = self.effects.debris();
        let far = [things(false), vec![&debris], self.outskirts.seen(&frustum, eye)].concat();
        let ground = self.yard.seen(&frustum, eye);
        self.lighting.shine(Finish::Near, eye, &occlusion.visible(&things(true)));
        self.lighting.shine(Finish::Ground, eye, &occlusion.visible(&ground));
        self.lighting.shine(Finish::Far, eye, &occlusion.visible(&far));
        self.lighting.shine(Finish::Sky, eye, &self.sky.faces().collect::<Vec<_>>());
        Batch::new().draw(self.effects.glow(eye).faces());
        set_default_camera();
    }

    fn cast_shadows<'a>(&mut self, all: impl Iterator<Item = &'a Drawn>, frustum: &Frustum) {
        let (moving, standing): (Vec<_>, Vec<_>) =
            all.filter(|drawn| drawn.is_in_yard()).partition(|drawn| drawn.moves);
        let mut places: Vec<_> =
            standing.iter().map(|drawn| drawn.bounds.0.to_array().map(f32::to_bits)).collect();
        places.sort_unstable();
        if self.standing != places {
            self.standing = places;
            let casters: Vec<_> = standing.iter().map(|drawn| &drawn.meshes).collect();
            self.lighting.cast_standing(&casters);
        }
        let near = moving
            .iter()
            .filter(|drawn| frustum.meets_ball(drawn.bounds.0, drawn.bounds.1 + SHADOW_REACH));
        self.lighting.cast_moving(&near.map(|drawn| &drawn.meshes).collect::<Vec<_>>());
    }

    fn show_shots(&mut self, sim: &mut Sim) {
        for Flash(left) in sim.world.query_mut::<&mut Flash>() {
            *left = (*left - sim.dt).max(0.0);
        }
        for shot in sim.events.read::<Fired>().to_vec() {
            let muzzle = sim.world.get::<&mut Animator>(shot.shooter).map(|mut animator| {
                animator.fire();
                animator.skeleton().muzzle
            });
            let is_flesh = shot.victim.is_some_and(|victim| sim.world.satisfies::<&Stance>(victim));
            let colour = if is_flesh { SPARK } else { DUST };
            self.effects.shot(muzzle.unwrap_or(shot.from), shot.to, colour, &mut self.rng);
            if let Some(victim) = shot.victim {
                sim.set(victim, Some(Flash(FLASH_TIME)));
            }
        }
    }

    /// Most props never change, and keep their triangles.
    fn shape_props(&mut self, sim: &mut Sim) {
        let mut changes = Vec::new();
        type Prop<'a> = (&'a Model, &'a Placement, Option<&'a Flash>, Option<&'a Down>);
        for (entity, drawn, prop) in sim.world.query_mut::<(Entity, Option<&Drawn>, Prop<'_>)>() {
            let (model, placement, flash, down) = prop;
            let made_from = (*placement, whiteness(flash));
            if down.is_some() && drawn.is_some() {
                self.effects.shatter(placement.position, &model.colours(), &mut self.rng);
                changes.push((entity, None));
            } else if down.is_none() && drawn.is_none_or(|drawn| drawn.made_from != made_from) {
                let meshes = model.build(placement, made_from.1);
                let core = model.core(placement);
                let bounds = (placement.position, model.radius());
                let moves =
                    drawn.is_some_and(|drawn| drawn.moves || drawn.made_from.0 != *placement);
                changes.push((entity, Some(Drawn { meshes, core, bounds, made_from, moves })));
            }
        }
        for (entity, drawn) in changes {
            sim.set(entity, drawn);
        }
    }
}

fn whiteness(flash: Option<&Flash>) -> f32 {
    flash.map_or(0.0, |flash| 0.6 * flash.0 / FLASH_TIME)
}

/// Every soldier gets the same animator, and the same inputs to it.
fn animate(sim: &mut Sim) {
    let mut newcomers = Vec::new();
    type Soldier<'a> = (Entity, &'a Shown, &'a Stance, Option<&'a Down>, Option<&'a mut Animator>);
    for (entity, Shown(placement), stance, down, animator) in sim.world.query_mut::<Soldier<'_>>() {
        match animator {
            Some(animator) => animator.advance(placement, stance, down.is_some(), sim.dt),
            None => newcomers.push((entity, Animator::new(placement, stance, down.is_some()))),
        }
    }
    for (entity, animator) in newcomers {
        sim.set(entity, Some(animator));
    }
}

fn shape_soldiers(sim: &mut Sim, viewpoint: Viewpoint, frustum: &Frustum) {
    type Soldier<'a> = (Entity, &'a Animator, &'a Shown, Option<&'a Identity>, Option<&'a Flash>);
    // A pixel's size at a distance of one. A finer picture gets no more detail than one 720 high.
    let pixel = viewpoint.field / (screen_height() * screen_dpi_scale()).clamp(1.0, 720.0);
    let shape = |(entity, animator, Shown(placement), identity, flash): Soldier<'_>| {
        let assignment =
            identity.map_or(Assignment::Bot(entity.id() as u8), |identity| identity.assignment);
        let pixel = pixel * viewpoint.eye.distance(placement.position);
        let bounds = figure::bounds(placement.position);
        let meshes = match frustum.meets_ball(bounds.0, bounds.1 + SHADOW_REACH) {
            true => figure::figure(&animator.skeleton(), assignment, whiteness(flash), pixel),
            false => Meshes::default(),
        };
        let core = Meshes::default();
        (entity, Drawn { meshes, core, bounds, made_from: (*placement, 0.0), moves: true })
    };
    let shaped: Vec<_> = sim.world.query_mut::<Soldier<'_>>().into_iter().map(shape).collect();
    for (entity, drawn) in shaped {
        sim.set(entity, Some(drawn));
    }
}
