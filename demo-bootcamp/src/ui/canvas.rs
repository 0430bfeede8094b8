//! Flat shapes and text. They share one texture, so a whole screen is one draw call.

use std::f32::consts::TAU;

use glam::{Vec2, vec2};
use macroquad::camera::set_default_camera;
use macroquad::color::{BLACK, Color};
use macroquad::material::{Material, gl_use_default_material, gl_use_material};
use macroquad::math::Rect;
use macroquad::models::{Mesh, Vertex, draw_mesh};
use macroquad::window::{screen_dpi_scale, screen_height, screen_width};
use unicode_segmentation::UnicodeSegmentation;

use super::atlas::Atlas;
use super::{PLAIN, faded, shader};
use crate::platform::{TextField, Typesetter};

/// Which part of a line is at the place given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Align {
    /// Its start.
    Left,
    /// Its middle.
    Centre,
    /// Its end.
    Right,
}

/// How text looks.
#[derive(Clone, Copy, Debug)]
pub struct Style {
    pub(super) size: f32,
    colour: Color,
    align: Align,
    has_shadow: bool,
}

impl Style {
    /// Notes and tables.
    pub const SMALL: Self = Self::sized(13.0);
    /// Most text.
    pub const BODY: Self = Self::sized(16.0);
    /// Headings and figures.
    pub const LARGE: Self = Self::sized(26.0);

    /// In a font of this size.
    pub const fn sized(size: f32) -> Self {
        Self { size, colour: PLAIN, align: Align::Left, has_shadow: false }
    }

    /// In another colour.
    pub const fn colour(self, colour: Color) -> Self {
        Self { colour, ..self }
    }

    /// Aligned otherwise.
    pub const fn align(self, align: Align) -> Self {
        Self { align, ..self }
    }

    /// With a shadow, to stand out against the world.
    pub const fn shadowed(self) -> Self {
        Self { has_shadow: true, ..self }
    }

    /// From one line to the next.
    pub fn leading(self) -> f32 {
        (self.size * 1.4).round()
    }
}

/// The window, as a surface to draw on.
pub struct Canvas {
    atlas: Atlas,
    material: Material,
    mesh: Mesh,
    widgets: Vec<(String, Rect)>,
}

impl Canvas {
    /// Needs the window to be open.
    pub fn open(typesetter: Typesetter) -> Self {
        let atlas = Atlas::new(typesetter);
        let texture = Some(atlas.texture.clone());
        let mesh = Mesh { vertices: Vec::new(), indices: Vec::new(), texture };
        Self { atlas, material: shader::material(), mesh, widgets: Vec::new() }
    }

    /// The length of a unit in the window's own measure, which is CSS pixels in a page.
    pub fn unit() -> f32 {
        let large = (screen_width() / 1280.0).min(screen_height() / 720.0);
        let small = (screen_width().min(screen_height()) / 360.0).min(1.0);
        large.max(small).max(0.1)
    }

    /// The pixels in one unit.
    fn scale(&self) -> f32 {
        Self::unit() * screen_dpi_scale()
    }

    /// Its width and height.
    pub fn size(&self) -> Vec2 {
        vec2(screen_width(), screen_height()) / Self::unit()
    }

    /// Draws all that has been added.
    pub fn flush(&mut self) {
        gl_use_material(&self.material);
        draw_mesh(&self.mesh);
        gl_use_default_material();
        self.mesh.vertices.clear();
        self.mesh.indices.clear();
    }

    /// Notes what is shown at a place, for `--trace`.
    pub fn name_widget(&mut self, name: &str, rect: Rect) {
        self.widgets.push((name.into(), in_window(rect)));
    }

    /// Draws the rest of a frame. Returns its named widgets, in the window's own measure.
    pub fn end_frame(&mut self) -> Vec<(String, Rect)> {
        self.flush();
        TextField::end_frame();
        std::mem::take(&mut self.widgets)
    }

    /// Adds four corners, each in pixels with its place in the texture.
    fn push(&mut self, corners: [(Vec2, Vec2, Color); 4]) {
        if self.mesh.vertices.len() > 8000 {
            self.flush();
        }
        let first = self.mesh.vertices.len() as u16;
        let dpi = screen_dpi_scale();
        let vertex = |(at, source, colour): (Vec2, Vec2, Color)| {
            Vertex::new2((at / dpi).extend(0.0), source, colour)
        };
        self.mesh.vertices.extend(corners.map(vertex));
        self.mesh.indices.extend([0, 1, 2, 0, 2, 3].map(|corner| first + corner));
    }

    /// A four-sided shape with a colour at each corner.
    pub fn quad(&mut self, corners: [(Vec2, Color); 4]) {
        let scale = self.scale();
        self.push(corners.map(|(at, colour)| (at * scale, shader::UNTEXTURED, colour)));
    }

    /// A filled rectangle.
    pub fn rect(&mut self, rect: Rect, colour: Color) {
        self.quad(corners(rect).map(|at| (at, colour)));
    }

    /// A straight line.
    pub fn line(&mut self, from: Vec2, to: Vec2, width: f32, colour: Color) {
        let side = (to - from).normalize_or_zero().perp() * width.max(1.0 / self.scale()) / 2.0;
        self.quad([from - side, from + side, to + side, to - side].map(|at| (at, colour)));
    }

    /// The largest filled circle in a square.
    pub fn disc(&mut self, square: Rect, colour: Color) {
        let edge = |step: u8| {
            square.center() + Vec2::from_angle(f32::from(step) * TAU / 32.0) * square.w / 2.0
        };
        for step in (0..32).step_by(2) {
            let slice = [square.center(), edge(step), edge(step + 1), edge(step + 2)];
            self.quad(slice.map(|at| (at, colour)));
        }
    }

    fn pixels(&self, style: Style) -> u16 {
        (style.size * self.scale()).round().clamp(4.0, 400.0) as u16
    }

    /// How wide a line of text is.
    pub fn width(&mut self, text: &str, style: Style) -> f32 {
        self.atlas.width(text, self.pixels(style)) / self.scale()
    }

    /// Writes one line, with the middle of its capitals at the height of `at`. Returns its width.
    pub fn text(&mut self, text: &str, at: Vec2, style: Style) -> f32 {
        if text.is_empty() {
            return 0.0;
        }
        let width = self.width(text, style);
        let size = self.pixels(style);
        let strips = self.atlas.line(text, size).or_else(|| {
            // Setting the camera makes macroquad draw what is waiting, while the texture still has it.
            self.flush();
            set_default_camera();
            self.atlas.clear();
            self.atlas.line(text, size)
        });
        let before = [0.0, width / 2.0, width][style.align as usize];
        let start = ((at - vec2(before, 0.0)) * self.scale()).round();
        let drop = (f32::from(size) / 16.0).round().max(1.0);
        let shadow = style.has_shadow.then(|| (start + drop, faded(BLACK, 0.8 * style.colour.a)));
        for (pen, colour) in shadow.into_iter().chain([(start, style.colour)]) {
            for strip in strips.iter().flatten() {
                let places = corners(strip.bounds.offset(pen));
                let sources = corners(strip.source);
                self.push([0, 1, 2, 3].map(|corner| (places[corner], sources[corner], colour)));
            }
        }
        width
    }

    /// How many bytes of the text fit into `space`. It never parts a letter from its accents.
    fn fitting(&mut self, text: &str, space: f32, style: Style) -> usize {
        if self.width(text, style) <= space {
            return text.len();
        }
        let ends: Vec<_> = text.grapheme_indices(true).map(|(end, _)| end).collect();
        let count = ends.partition_point(|&end| self.width(&text[..end], style) <= space);
        ends[..count].last().copied().unwrap_or(0)
    }

    /// Breaks text into lines that fit into `space`, between words where it can.
    pub fn wrap<'a>(&mut self, text: &'a str, space: f32, style: Style) -> Vec<&'a str> {
        let mut lines = Vec::new();
        let mut rest = text;
        while let Some(first) = rest.graphemes(true).next() {
            let mut end = self.fitting(rest, space, style).max(first.len());
            if end < rest.len() && !rest[end..].starts_with(' ') {
                // A gap early in the line is before a long link, or a script that has no spaces.
                end = rest[..end].rfind(' ').filter(|&gap| gap > end / 3).unwrap_or(end);
            }
            lines.push(&rest[..end]);
            rest = rest[end..].trim_start();
        }
        lines
    }

    /// The text, with its end cut off if it would not fit into `space`.
    pub fn shortened(&mut self, text: &str, space: f32, style: Style) -> String {
        if self.width(text, style) <= space {
            return text.into();
        }
        let space = space - self.width("…", style);
        format!("{}…", &text[..self.fitting(text, space, style)])
    }

    /// The end of the text: as much as fits into `space`.
    pub fn tail<'a>(&mut self, text: &'a str, space: f32, style: Style) -> &'a str {
        let tails: Vec<_> = text.grapheme_indices(true).map(|(start, _)| &text[start..]).collect();
        let too_long = tails.partition_point(|tail| self.width(tail, style) > space);
        tails.get(too_long).copied().unwrap_or_default()
    }
}

/// A rectangle in the window's own measure.
pub(super) fn in_window(rect: Rect) -> Rect {
    let unit = Canvas::unit();
    Rect::new(rect.x * unit, rect.y * unit, rect.w * unit, rect.h * unit)
}

fn corners(rect: Rect) -> [Vec2; 4] {
    [(0.0, 0.0), (1.0, 0.0), (1.0, 1.0), (0.0, 1.0)]
        .map(|(x, y)| rect.point() + rect.size() * vec2(x, y))
}
