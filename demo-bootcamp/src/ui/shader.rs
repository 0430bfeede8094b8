//! The shader of shapes and text. Unlike macroquad's own, it reads no texture for a plain shape: in
//! software that is most of what a panel costs.

use glam::Vec2;
use macroquad::material::{Material, MaterialParams, load_material};
use macroquad::miniquad::{
    BlendFactor, BlendState, BlendValue, Equation, PipelineParams, ShaderSource,
};

/// The place in the texture of a corner that has only its colour.
pub(super) const UNTEXTURED: Vec2 = Vec2::NEG_ONE;

const VERTEX: &str = "#version 100
attribute vec3 position;
attribute vec2 texcoord;
attribute vec4 color0;
uniform mat4 Projection;
varying vec2 place;
varying vec4 colour;
void main() {
    gl_Position = Projection * vec4(position, 1.0);
    place = texcoord;
    colour = color0 / 255.0;
}";

const FRAGMENT: &str = "#version 100
precision highp float;
uniform sampler2D Texture;
varying vec2 place;
varying vec4 colour;
void main() {
    gl_FragColor = colour;
    if (place.x > -0.5) gl_FragColor *= texture2D(Texture, place);
}";

pub(super) fn material() -> Material {
    let blend = BlendState::new(
        Equation::Add,
        BlendFactor::Value(BlendValue::SourceAlpha),
        BlendFactor::OneMinusValue(BlendValue::SourceAlpha),
    );
    let pipeline_params = PipelineParams { color_blend: Some(blend), ..PipelineParams::default() };
    let params = MaterialParams { pipeline_params, ..MaterialParams::default() };
    load_material(ShaderSource::Glsl { vertex: VERTEX, fragment: FRAGMENT }, params)
        .expect("the shaders use nothing beyond OpenGL ES 2")
}
