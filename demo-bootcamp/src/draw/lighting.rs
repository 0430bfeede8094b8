//! Sunlight, shadows and haze, cheap enough for a software renderer.
//!
//! Everything is flattened onto the ground along the sun's rays, into a small texture that keeps
//! the height of the highest thing on each ray. A point is in shadow if that is above it, and one
//! filtered look-up gives a soft edge. What stands still is flattened once, into a second texture.
//! Each frame then only wipes away the last shadows of what moves, and adds their new ones.
//!
//! In software that look-up costs several times the rest of a pixel. So it is left out for faces that
//! are turned from the sun, and for ground that no shadow reaches.

use glam::{Mat4, Vec2, Vec3, Vec3Swizzles, vec3};
use macroquad::camera::{Camera, set_camera};
use macroquad::color::{BLANK, Color};
use macroquad::material::{
    Material, MaterialParams, gl_use_default_material, gl_use_material, load_material,
};
use macroquad::miniquad::{
    Comparison, CullFace, PipelineParams, ShaderSource, UniformDesc, UniformType,
};
use macroquad::texture::{
    FilterMode, RenderPass, RenderTarget, RenderTargetParams, render_target_ex,
};
use macroquad::window::clear_background;

use super::batch::Batch;
use super::mesh::{Face, Meshes};
use super::shadow_grid::ShadowGrid;

/// The way to the sun, for each metre of height.
pub const SUN: Vec3 = vec3(0.62, 1.0, 0.48);

/// The colour of the sky at the horizon, which far things fade into.
pub const HAZE: Color = Color::new(0.8, 0.87, 0.91, 1.0);

/// How far from the middle shadows reach, in metres.
pub const SHADOWED: f32 = 26.5;

const SHADOW_TEXELS: u32 = 1024;

/// How far a shadow's soft edge may reach past its outline, in metres: a texel and a half.
const BLUR: f32 = 3.0 * SHADOWED / SHADOW_TEXELS as f32;

/// What is lower than this, such as paint on the ground, casts no shadow.
const LOWEST_CASTER: f32 = 0.04;

/// What every vertex shader starts with.
const PRELUDE: &str = "
attribute vec3 position;
attribute vec4 color0;
attribute vec4 normal;
uniform mat4 Projection;
uniform vec3 Eye;

// The place on the shadow texture from -1 to 1, and the height from 0 to 1.
vec3 flatten(vec3 at) { return vec3((at.xz - SUN.xz * at.y) / SHADOWED, at.y / 12.0); }

// The colour in the shade, and what the sun adds to that.
void light(out vec3 shaded, out vec3 sunlight) {
    vec3 paint = color0.rgb / 255.0;
    vec3 sky = mix(vec3(0.52, 0.48, 0.45), vec3(0.6, 0.64, 0.74), 0.5 + 0.5 * normal.y);
    float haze = min(max(distance(position, Eye) - 18.0, 0.0) / 260.0, 0.72);
    float facing = max(dot(normal.xyz, normalize(SUN)), 0.0);
    shaded = mix(paint * (sky + 0.06 * normal.z), HAZE, haze);
    sunlight = paint * vec3(0.6, 0.52, 0.36) * facing * (1.0 - haze);
}
";

const CASTER: [&str; 2] = [
    "varying float height;
    void main() {
        vec3 flattened = flatten(position);
        height = flattened.z;
        gl_Position = vec4(flattened.xy, 0.5 - 0.5 * height, 1.0);
    }",
    "varying float height;
    void main() { gl_FragColor = vec4(1.0, height, 0.0, 1.0); }",
];

/// With no depth test, so it keeps the higher of its own height and the standing one itself.
const OVERLAY: [&str; 2] = [
    "varying vec3 ray;
    void main() {
        ray = flatten(position);
        gl_Position = vec4(ray.xy, 0.0, 1.0);
        ray.xy = 0.5 + 0.5 * ray.xy;
    }",
    "uniform sampler2D Shadows;
    varying vec3 ray;
    void main() {
        vec2 own = vec2(step(0.0001, ray.z), ray.z);
        gl_FragColor = vec4(max(own, texture2D(Shadows, ray.xy).rg), 0.0, 1.0);
    }",
];

const NEAR: [&str; 2] = [
    "varying vec3 shaded, sunlight, ray;
    void main() {
        gl_Position = Projection * vec4(position, 1.0);
        light(shaded, sunlight);
        // From a little way out, so that a surface does not shade itself.
        ray = flatten(position + normal.xyz * vec3(0.11, 0.02, 0.11));
        ray = vec3(0.5 + 0.5 * ray.xy, ray.z + 0.006);
    }",
    "uniform sampler2D Shadows;
    varying vec3 shaded, sunlight, ray;
    void main() {
        vec2 found = texture2D(Shadows, ray.xy).rg;
        float shadow = clamp((found.g - found.r * ray.z) * 160.0, 0.0, found.r);
        gl_FragColor = vec4(shaded + sunlight * (1.0 - shadow), 1.0);
    }",
];

/// On the ground, all that is on the shadow texture is higher.
const GROUND: [&str; 2] = [
    "varying vec3 colour;
    varying vec2 ray;
    void main() {
        gl_Position = Projection * vec4(position, 1.0);
        vec3 shaded, sunlight;
        light(shaded, sunlight);
        colour = shaded + sunlight;
        ray = 0.5 + 0.5 * flatten(position).xy;
    }",
    "uniform sampler2D Shadows;
    varying vec3 colour;
    varying vec2 ray;
    void main() {
        gl_FragColor = vec4(colour * (1.0 - vec3(0.44, 0.39, 0.28) * texture2D(Shadows, ray).r), 1.0);
    }",
];

const PLAIN: &str = "varying vec3 colour;
    void main() { gl_FragColor = vec4(colour, 1.0); }";

const FAR: [&str; 2] = [
    "varying vec3 colour;
    void main() {
        gl_Position = Projection * vec4(position, 1.0);
        vec3 shaded, sunlight;
        light(shaded, sunlight);
        colour = shaded + sunlight;
    }",
    PLAIN,
];

const SKY: [&str; 2] = [
    "varying vec3 colour;
    void main() {
        gl_Position = Projection * vec4(position, 1.0);
        colour = color0.rgb / 255.0;
    }",
    PLAIN,
];

/// How a surface is lit. Each is cheaper than the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Finish {
    /// By the sun, where no shadow falls.
    Near,
    /// The same, for what lies flat on the ground.
    Ground,
    /// By the sun.
    Far,
    /// Not at all.
    Sky,
}

/// A camera that is only a matrix and a place to draw.
pub struct Projection {
    pub matrix: Mat4,
    pub pass: Option<RenderPass>,
}

impl Camera for Projection {
    fn matrix(&self) -> Mat4 {
        self.matrix
    }

    fn depth_enabled(&self) -> bool {
        true
    }

    fn render_pass(&self) -> Option<RenderPass> {
        self.pass.clone()
    }

    fn viewport(&self) -> Option<(i32, i32, i32, i32)> {
        None
    }
}

pub struct Lighting {
    caster: Material,
    overlay: Material,
    /// One for each [`Finish`].
    finishes: [Material; 4],
    standing: RenderTarget,
    shadows: RenderTarget,
    /// Squares of ground, which cast nothing, over where `shadows` differs from `standing`.
    wipes: Meshes,
    standing_grid: ShadowGrid,
    /// Where `shadows` has anything.
    grid: ShadowGrid,
    batch: Batch,
}

impl Lighting {
    pub fn new() -> Self {
        let [standing, shadows] = [true, false].map(|depth| {
            render_target_ex(
                SHADOW_TEXELS,
                SHADOW_TEXELS,
                RenderTargetParams { sample_count: 1, depth },
            )
        });
        // Flattening mirrors the world, so the faces that the sun sees come out as backs.
        let caster = material(CASTER, CullFace::Front, true);
        let overlay = material(OVERLAY, CullFace::Front, false);
        let lit = |shaders| material(shaders, CullFace::Back, true);
        let finishes = [lit(NEAR), lit(GROUND), lit(FAR), material(SKY, CullFace::Nothing, true)];
        standing.texture.set_filter(FilterMode::Nearest);
        overlay.set_texture("Shadows", standing.texture.clone());
        for finish in [Finish::Near, Finish::Ground] {
            finishes[finish as usize].set_texture("Shadows", shadows.texture.clone());
        }
        Self {
            caster,
            overlay,
            finishes,
            standing,
            shadows,
            wipes: Meshes::default(),
            standing_grid: ShadowGrid::EMPTY,
            grid: ShadowGrid::EMPTY,
            batch: Batch::new(),
        }
    }

    /// Works out the shadows of all that stands still.
    pub fn cast_standing(&mut self, casters: &[&Meshes]) {
        aim_at(&self.standing);
        clear_background(BLANK);
        gl_use_material(&self.caster);
        self.batch.draw(casting_faces(casters));
        gl_use_default_material();
        self.standing_grid = ShadowGrid::EMPTY;
        for face in casting_faces(casters) {
            self.standing_grid.mark(shadow_bounds(face.corners()));
        }
        self.wipes = Meshes::default();
        self.wipe_later([Vec2::splat(-SHADOWED), Vec2::splat(SHADOWED)]);
    }

    /// Works out this frame's shadows of what moves.
    pub fn cast_moving(&mut self, casters: &[&Meshes]) {
        aim_at(&self.shadows);
        gl_use_material(&self.overlay);
        self.batch.draw(std::mem::take(&mut self.wipes).faces());
        self.batch.draw(casting_faces(casters));
        gl_use_default_material();
        self.grid = self.standing_grid.clone();
        for caster in casters.iter().filter(|caster| caster.extent().is_some()) {
            let bounds = shadow_bounds(caster.corners());
            self.grid.mark(bounds);
            self.wipe_later(bounds);
        }
    }

    fn wipe_later(&mut self, [low, high]: [Vec2; 2]) {
        let corners = [(high.x, high.y), (high.x, low.y), (low.x, low.y), (low.x, high.y)];
        self.wipes.face(corners.map(|(x, z)| vec3(x, 0.0, z)), BLANK);
    }

    /// Draws faces through the present camera, which is at `eye`.
    pub fn shine(&mut self, finish: Finish, eye: Vec3, faces: &[Face<'_>]) {
        let finish_of = |face: Face<'_>| match finish {
            Finish::Near if !is_sunlit(face) => Finish::Far,
            Finish::Ground if !self.grid.is_marked(flatten(face.middle())) => Finish::Far,
            finish => finish,
        };
        let cheaper = matches!(finish, Finish::Near | Finish::Ground).then_some(Finish::Far);
        for pass in cheaper.into_iter().chain([finish]) {
            let material = &self.finishes[pass as usize];
            material.set_uniform("Eye", eye);
            gl_use_material(material);
            self.batch.draw(faces.iter().copied().filter(|&face| finish_of(face) == pass));
        }
        gl_use_default_material();
    }
}

fn is_sunlit(face: Face<'_>) -> bool {
    face.normal().dot(SUN) > 0.0
}

fn casting_faces<'a>(casters: &[&'a Meshes]) -> impl Iterator<Item = Face<'a>> {
    let faces = casters.iter().flat_map(|caster| caster.faces());
    faces.filter(|&face| is_sunlit(face) && face.corners().any(|corner| corner.y > LOWEST_CASTER))
}

/// Where a point's shadow falls on the ground.
fn flatten(at: Vec3) -> Vec2 {
    at.xz() - SUN.xz() * at.y
}

/// The lowest and the highest corner of a rectangle of ground that holds their shadow.
fn shadow_bounds(corners: impl Iterator<Item = Vec3>) -> [Vec2; 2] {
    let widen = |[low, high]: [Vec2; 2], at: Vec2| [low.min(at), high.max(at)];
    let [low, high] = corners.map(flatten).fold([Vec2::MAX, Vec2::MIN], widen);
    [low - BLUR, high + BLUR]
}

fn aim_at(target: &RenderTarget) {
    set_camera(&Projection { matrix: Mat4::IDENTITY, pass: Some(target.render_pass.clone()) });
}

fn material([vertex, fragment]: [&str; 2], cull_face: CullFace, has_depth: bool) -> Material {
    let header = format!(
        "#version 100\nprecision highp float;\nconst float SHADOWED = {SHADOWED:?};\n\
         const vec3 SUN = vec3({:?}, {:?}, {:?});\nconst vec3 HAZE = vec3({:?}, {:?}, {:?});\n",
        SUN.x, SUN.y, SUN.z, HAZE.r, HAZE.g, HAZE.b
    );
    let params = MaterialParams {
        pipeline_params: PipelineParams {
            cull_face,
            depth_test: Comparison::LessOrEqual,
            depth_write: has_depth,
            ..PipelineParams::default()
        },
        uniforms: vec![UniformDesc::new("Eye", UniformType::Float3)],
        textures: fragment.contains("Shadows").then(|| "Shadows".into()).into_iter().collect(),
    };
    let vertex = format!("{header}{PRELUDE}{vertex}");
    let fragment = format!("{header}{fragment}");
    load_material(ShaderSource::Glsl { vertex: &vertex, fragment: &fragment }, params)
        .expect("the shaders use nothing beyond OpenGL ES 2")
}
