//! Sunlight, shadows and haze, cheap enough for a software renderer.
//!
//! Each frame, everything is first flattened onto the ground along the sun's rays, into a small
//! texture that keeps the height of the highest thing on each ray. A point is in shadow if that is
//! above it. One filtered look-up then gives a soft edge.

use glam::{Mat4, Vec3, vec3};
use macroquad::camera::{Camera, set_camera};
use macroquad::color::{BLANK, Color};
use macroquad::material::{
    Material, MaterialParams, gl_use_default_material, gl_use_material, load_material,
};
use macroquad::miniquad::{
    Comparison, CullFace, PipelineParams, ShaderSource, UniformDesc, UniformType,
};
use macroquad::texture::{RenderPass, RenderTarget, RenderTargetParams, render_target_ex};
use macroquad::window::clear_background;

use super::mesh::Meshes;

/// The way to the sun, for each metre of height.
pub const SUN: Vec3 = vec3(0.62, 1.0, 0.48);

/// The colour of the sky at the horizon, which far things fade into.
pub const HAZE: Color = Color::new(0.8, 0.87, 0.91, 1.0);

/// How far from the middle shadows reach, in metres.
pub const SHADOWED: f32 = 26.5;

const SHADOW_TEXELS: u32 = 1024;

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
    /// One for each [`Finish`].
    finishes: [Material; 3],
    shadows: RenderTarget,
}

impl Lighting {
    pub fn new() -> Self {
        let params = RenderTargetParams { sample_count: 1, depth: true };
        let shadows = render_target_ex(SHADOW_TEXELS, SHADOW_TEXELS, params);
        let finishes = [(NEAR, CullFace::Back), (FAR, CullFace::Back), (SKY, CullFace::Nothing)]
            .map(|(shaders, culled)| material(shaders, culled));
        finishes[Finish::Near as usize].set_texture("Shadows", shadows.texture.clone());
        // Flattening mirrors the world, so the faces that the sun sees come out as backs.
        Self { caster: material(CASTER, CullFace::Front), finishes, shadows }
    }

    /// Works out this frame's shadows.
    pub fn cast<'a>(&self, casters: impl Iterator<Item = &'a Meshes>) {
        set_camera(&Projection {
            matrix: Mat4::IDENTITY,
            pass: Some(self.shadows.render_pass.clone()),
        });
        clear_background(BLANK);
        gl_use_material(&self.caster);
        casters.for_each(Meshes::draw);
        gl_use_default_material();
    }

    /// Draws surfaces through the present camera, which is at `eye`.
    pub fn shine<'a>(
        &self,
        finish: Finish,
        eye: Vec3,
        surfaces: impl IntoIterator<Item = &'a Meshes>,
    ) {
        let material = &self.finishes[finish as usize];
        material.set_uniform("Eye", eye);
        gl_use_material(material);
        surfaces.into_iter().for_each(Meshes::draw);
        gl_use_default_material();
    }
}

fn material([vertex, fragment]: [&str; 2], cull_face: CullFace) -> Material {
    let header = format!(
        "#version 100\nprecision highp float;\nconst float SHADOWED = {SHADOWED:?};\n\
         const vec3 SUN = vec3({:?}, {:?}, {:?});\nconst vec3 HAZE = vec3({:?}, {:?}, {:?});\n",
        SUN.x, SUN.y, SUN.z, HAZE.r, HAZE.g, HAZE.b
    );
    let params = MaterialParams {
        pipeline_params: PipelineParams {
            cull_face,
            depth_test: Comparison::LessOrEqual,
            depth_write: true,
            ..PipelineParams::default()
        },
        uniforms: vec![UniformDesc::new("Eye", UniformType::Float3)],
        textures: fragment.contains("Shadows").then(|| "Shadows".into()).into_iter().collect(),
    };
    let (vertex, fragment) = (format!("{header}{PRELUDE}{vertex}"), format!("{header}{fragment}"));
    load_material(ShaderSource::Glsl { vertex: &vertex, fragment: &fragment }, params)
        .expect("the shaders use nothing beyond OpenGL ES 2")
}
