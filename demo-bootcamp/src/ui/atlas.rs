//! Lines of text as pixels. Each is drawn into one texture the first time that it is needed at a
//! size. Whole lines are kept and not letters, as in many scripts a letter's shape and place depend
//! on its neighbours.

use std::collections::HashMap;

use macroquad::math::Rect;
use macroquad::texture::{FilterMode, Image, Texture2D};

use crate::platform::{Bitmap, Typesetter};

const SIDE: usize = 2048;

/// Past this many widths at one size, they are measured afresh.
const MOST_WIDTHS: usize = 4096;

/// Something that is known of each text at each size.
type BySize<T> = HashMap<u16, HashMap<String, T>>;

/// A line, or a part of one that is wider than the texture.
#[derive(Clone, Copy)]
pub(super) struct Strip {
    /// Its pixels, from the start of the line and the middle of its capitals.
    pub bounds: Rect,
    /// Where those are in the texture, from 0 to 1.
    pub source: Rect,
}

pub(super) struct Atlas {
    pub texture: Texture2D,
    typesetter: Typesetter,
    widths: BySize<f32>,
    lines: BySize<Vec<Strip>>,
    /// Where the next strip goes, and the bottom of its row.
    next: (usize, usize),
    bottom: usize,
}

impl Atlas {
    pub fn new(typesetter: Typesetter) -> Self {
        let texture = Texture2D::from_rgba8(SIDE as u16, SIDE as u16, &vec![255; 4 * SIDE * SIDE]);
        // Text lands on whole pixels, and filtering is slow in software.
        texture.set_filter(FilterMode::Nearest);
        let widths = BySize::new();
        let lines = BySize::new();
        Self { texture, typesetter, widths, lines, next: (0, 0), bottom: 0 }
    }

    pub fn width(&mut self, text: &str, size: u16) -> f32 {
        let widths = self.widths.entry(size).or_default();
        if let Some(&width) = widths.get(text) {
            return width;
        }
        if widths.len() >= MOST_WIDTHS {
            widths.clear();
        }
        let width = self.typesetter.measure(text, size);
        widths.insert(text.into(), width);
        width
    }

    /// A line's strips, or `None` if the texture is too full for them.
    pub fn line(&mut self, text: &str, size: u16) -> Option<Vec<Strip>> {
        if let Some(strips) = self.lines.get(&size).and_then(|lines| lines.get(text)) {
            return Some(strips.clone());
        }
        let bitmap = self.typesetter.draw(text, size);
        let mut strips = Vec::new();
        for left in (0..bitmap.width).step_by(SIDE) {
            let width = SIDE.min(bitmap.width - left);
            let source = self.store(&bitmap, left, width)?;
            let x = left as f32 - Bitmap::margin(size) as f32;
            let height = bitmap.height as f32;
            strips
                .push(Strip { bounds: Rect::new(x, -height / 2.0, width as f32, height), source });
        }
        self.lines.entry(size).or_default().insert(text.into(), strips.clone());
        Some(strips)
    }

    /// Forgets every line. Whatever uses one must have been drawn by now.
    pub fn clear(&mut self) {
        self.lines.clear();
        self.widths.clear();
        self.next = (0, 0);
        self.bottom = 0;
    }

    /// Copies `width` of a bitmap's columns into the texture.
    fn store(&mut self, bitmap: &Bitmap, left: usize, width: usize) -> Option<Rect> {
        if self.next.0 + width > SIDE {
            self.next = (0, self.bottom);
        }
        let (x, y) = self.next;
        let height = bitmap.height;
        if y + height > SIDE {
            return None;
        }
        let rows = bitmap.rgba.chunks(4 * bitmap.width).map(|row| &row[4 * left..][..4 * width]);
        let bytes = rows.collect::<Vec<_>>().concat();
        let image = Image { bytes, width: width as u16, height: height as u16 };
        self.texture.update_part(&image, x as i32, y as i32, width as i32, height as i32);
        self.next.0 = x + width;
        self.bottom = self.bottom.max(y + height);
        let [x, y, width, height] = [x, y, width, height].map(|pixels| pixels as f32 / SIDE as f32);
        Some(Rect::new(x, y, width, height))
    }
}
