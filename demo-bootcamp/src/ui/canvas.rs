//! Flat shapes and text. They share one texture, so a whole screen is one draw call.

use glam::{Vec2, vec2};
use macroquad::color::{BLACK, Color};
use macroquad::math::Rect;
use macroquad::models::{Mesh, Vertex, draw_mesh};
use macroquad::window::{screen_dpi_scale, screen_height, screen_width};

use super::font::Font;
use super::{PLAIN, faded};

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
    height: f32,
    colour: Color,
    align: Align,
    has_shadow: bool,
}

impl Style {
    /// Notes and tables.
    pub const SMALL: Self = Self::sized(11.0);
    /// Most text.
    pub const BODY: Self = Self::sized(13.0);
    /// Headings and figures.
    pub const LARGE: Self = Self::sized(22.0);

    /// With capitals this tall.
    pub const fn sized(height: f32) -> Self {
        Self { height, colour: PLAIN, align: Align::Left, has_shadow: false }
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
        (self.height * 1.75).round()
    }
}

/// The window, as a surface to draw on.
pub struct Canvas {
    font: Font,
    mesh: Mesh,
}

impl Canvas {
    /// Needs the window to be open.
    pub fn open() -> Self {
        let font = Font::new();
        let mesh =
            Mesh { vertices: Vec::new(), indices: Vec::new(), texture: Some(font.texture.clone()) };
        Self { font, mesh }
    }

    /// The pixels in one unit.
    fn scale(&self) -> f32 {
        (screen_width() / 1280.0).min(screen_height() / 720.0).max(0.1) * screen_dpi_scale()
    }

    /// Its width and height.
    pub fn size(&self) -> Vec2 {
        self.from_window(vec2(screen_width(), screen_height()))
    }

    /// A place in the window's own measure, such as the pointer's, in units.
    pub fn from_window(&self, place: Vec2) -> Vec2 {
        place * screen_dpi_scale() / self.scale()
    }

    /// Draws all that has been added.
    pub fn flush(&mut self) {
        draw_mesh(&self.mesh);
        self.mesh.vertices.clear();
        self.mesh.indices.clear();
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
        self.push(corners.map(|(at, colour)| (at * scale, Vec2::splat(0.001), colour)));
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

    fn pixels(&self, style: Style) -> u16 {
        (style.height * self.scale()).round() as u16
    }

    /// How wide a line of text is.
    pub fn width(&mut self, text: &str, style: Style) -> f32 {
        let height = self.pixels(style);
        text.chars().map(|character| self.font.glyph(character, height).advance).sum::<f32>()
            / self.scale()
    }

    /// Writes one line, with the middle of its capitals at the height of `at`. Returns its width.
    pub fn text(&mut self, text: &str, at: Vec2, style: Style) -> f32 {
        let width = self.width(text, style);
        let height = self.pixels(style);
        let before = [0.0, width / 2.0, width][style.align as usize];
        let start =
            ((at - vec2(before, 0.0)) * self.scale() + vec2(0.0, f32::from(height) / 2.0)).round();
        let drop = (f32::from(height) / 12.0).round().max(1.0);
        let shadow = style.has_shadow.then(|| (start + drop, faded(BLACK, 0.8 * style.colour.a)));
        for (mut pen, colour) in shadow.into_iter().chain([(start, style.colour)]) {
            for character in text.chars() {
                let glyph = self.font.glyph(character, height);
                let places = corners(glyph.bounds.offset(pen));
                let sources = corners(glyph.source);
                self.push([0, 1, 2, 3].map(|corner| (places[corner], sources[corner], colour)));
                pen.x += glyph.advance;
            }
        }
        width
    }

    /// Breaks text into lines that fit into `space`, between words where it can.
    pub fn wrap(&mut self, text: &str, space: f32, style: Style) -> Vec<String> {
        let mut lines = Vec::new();
        let mut line = String::new();
        let mut used = 0.0;
        for character in text.chars() {
            line.push(character);
            used += self.width(character.encode_utf8(&mut [0; 4]), style);
            if used > space && character != ' ' {
                let end = line.rfind(' ').map_or(line.len() - character.len_utf8(), |gap| gap + 1);
                let rest = line.split_off(end);
                lines.push(std::mem::replace(&mut line, rest));
                used = self.width(&line, style);
            }
        }
        lines.push(line);
        lines
    }

    /// The text, with its end cut off if it would not fit into `space`.
    pub fn shortened(&mut self, text: &str, space: f32, style: Style) -> String {
        let mut kept = text.to_owned();
        while self.width(&kept, style) > space && kept.pop().is_some() {}
        kept
    }

    /// The end of the text: as much as fits into `space`.
    pub fn tail<'a>(&mut self, text: &'a str, space: f32, style: Style) -> &'a str {
        let mut tails = text.char_indices().map(|(start, _)| &text[start..]);
        tails.find(|tail| self.width(tail, style) <= space).unwrap_or_default()
    }
}

fn corners(rect: Rect) -> [Vec2; 4] {
    [(0.0, 0.0), (1.0, 0.0), (1.0, 1.0), (0.0, 1.0)]
        .map(|(x, y)| rect.point() + rect.size() * vec2(x, y))
}
