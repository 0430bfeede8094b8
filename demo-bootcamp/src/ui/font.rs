//! Glyphs as pixels. Each is drawn into one texture the first time that it is needed at a size, so
//! text is sharp in any window.

use std::collections::HashMap;

use glam::{Vec2, vec2};
use macroquad::math::Rect;
use macroquad::texture::{FilterMode, Image, Texture2D};

use super::glyphs;

const SIDE: u16 = 2048;

/// The top left corner stays white, for shapes that have no texture of their own.
const BLANK: u16 = 4;

#[derive(Clone, Copy)]
pub(super) struct Glyph {
    /// Its pixels, from the pen on the baseline.
    pub bounds: Rect,
    /// Where those are in the texture, from 0 to 1.
    pub source: Rect,
    /// How far it moves the pen.
    pub advance: f32,
}

pub(super) struct Font {
    pub texture: Texture2D,
    known: HashMap<(char, u16), Glyph>,
    /// Where the next glyph goes, and the bottom of its row.
    next: (u16, u16),
    bottom: u16,
}

impl Font {
    pub fn new() -> Self {
        let texture = Texture2D::from_rgba8(SIDE, SIDE, &vec![255; 4 * usize::from(SIDE).pow(2)]);
        // Glyphs land on whole pixels, and filtering is slow in software.
        texture.set_filter(FilterMode::Nearest);
        Self { texture, known: HashMap::new(), next: (BLANK, 0), bottom: BLANK }
    }

    /// A glyph whose capitals are `height` pixels tall. One that the typeface lacks is a `?`.
    pub fn glyph(&mut self, character: char, height: u16) -> Glyph {
        if let Some(&glyph) = self.known.get(&(character, height)) {
            return glyph;
        }
        let height = height.clamp(4, 200);
        let pen = (f32::from(height) * 0.135).max(1.15);
        let unit = (f32::from(height) - pen) / 10.0;
        let (strokes, width) = match glyphs::strokes(character) {
            Some(found) => found,
            None if character == ' ' => (Vec::new(), 0.8),
            None => return self.glyph('?', height),
        };
        // Level strokes and stems are moved to whole pixels, or small text would blur.
        let snap = |grid: f32| (grid * unit).round() + pen / 2.0;
        let place = |point: &Vec2| vec2(snap(point.x), -snap(point.y));
        let lines: Vec<_> = strokes
            .iter()
            .flat_map(|stroke| stroke.windows(2))
            .map(|ends| [place(&ends[0]), place(&ends[1])])
            .collect();

        let margin = (2.0 * unit + 2.0).ceil();
        let top = (13.0 * unit + pen + 2.0).ceil();
        let bounds = Rect::new(
            -margin,
            -top,
            (width * unit + pen).ceil() + 2.0 * margin,
            top + (3.0 * unit + 3.0).ceil(),
        );
        let source = self.store(&ink(&lines, bounds, pen));
        let advance = (width * unit).round() + (pen + 1.7 * unit).round();
        let glyph = Glyph { bounds, source, advance };
        self.known.insert((character, height), glyph);
        glyph
    }

    fn store(&mut self, image: &Image) -> Rect {
        if self.next.0 + image.width > SIDE {
            self.next = (0, self.bottom);
        }
        // Dragging a window through many sizes fills the texture. Starting again spoils one frame.
        if self.next.1 + image.height > SIDE {
            self.known.clear();
            self.next = (BLANK, 0);
            self.bottom = BLANK;
        }
        let (x, y) = self.next;
        let width = image.width;
        let height = image.height;
        self.texture.update_part(image, x.into(), y.into(), width.into(), height.into());
        self.next.0 = x + width;
        self.bottom = self.bottom.max(y + height);
        let [x, y, width, height] =
            [x, y, width, height].map(|pixels| f32::from(pixels) / f32::from(SIDE));
        Rect::new(x, y, width, height)
    }
}

/// White, and as opaque at each pixel as the pen covers it.
fn ink(lines: &[[Vec2; 2]], bounds: Rect, pen: f32) -> Image {
    let width = bounds.w as u16;
    let height = bounds.h as u16;
    let pixel = |(x, y): (u16, u16)| {
        let at = bounds.point() + vec2(x.into(), y.into()) + 0.5;
        let gap = |&[from, to]: &[Vec2; 2]| match from == to {
            // A dot is bolder than a line, or it would be lost.
            true => at.distance(from) - 0.2 * pen,
            false => at.distance(from.lerp(
                to,
                ((at - from).dot(to - from) / from.distance_squared(to)).clamp(0.0, 1.0),
            )),
        };
        let nearest = lines.iter().map(gap).fold(f32::INFINITY, f32::min);
        [255, 255, 255, ((pen / 2.0 + 0.5 - nearest).clamp(0.0, 1.0) * 255.0) as u8]
    };
    let places = (0..height).flat_map(|y| (0..width).map(move |x| (x, y)));
    Image { bytes: places.flat_map(pixel).collect(), width, height }
}
