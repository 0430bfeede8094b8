//! The chat's last lines, and the one that is being typed.

use glam::vec2;
use macroquad::color::Color;
use macroquad::math::Rect;

use super::MARGIN;
use crate::net::chat::{ChatLog, ChatSource};
use crate::ui::{ACCENT, Canvas, FAINT, PANEL, PLAIN, Style, faded};

const WIDTH: f32 = 440.0;
const WHISPER: Color = Color::from_hex(0xe3a6ff);

/// The seconds that the chat stays up after a line.
const SHOWN_FOR: f32 = 12.0;

#[derive(Default)]
pub(super) struct ChatBox {
    total: usize,
    left: f32,
}

impl ChatBox {
    pub fn follow(&mut self, log: &ChatLog, dt: f32) {
        let has_news = std::mem::replace(&mut self.total, log.total()) != log.total();
        self.left = if has_news { SHOWN_FOR } else { self.left - dt };
    }

    pub fn draw(&self, canvas: &mut Canvas, log: &ChatLog, typing: Option<&str>) {
        let mut y = canvas.size().y - 112.0;
        if let Some(line) = typing {
            let at = vec2(MARGIN + 10.0, y);
            canvas.rect(Rect::new(MARGIN, y - 15.0, WIDTH, 30.0), PANEL);
            let shown = canvas.tail(line, WIDTH - 24.0, Style::BODY);
            let width = canvas.text(shown, at, Style::BODY);
            canvas.rect(Rect::new(at.x + width, y - 9.0, 2.0, 18.0), ACCENT);
            if line.is_empty() {
                canvas.text(
                    " Say something, or /w NAME to whisper",
                    at,
                    Style::BODY.colour(faded(FAINT, 0.7)),
                );
            }
            y -= 32.0;
        }

        let (mut rows, opacity) = if typing.is_some() { (16, 1.0) } else { (6, self.left) };
        for line in log.newest(rows).rev().take_while(|_| opacity > 0.0) {
            let colour = match line.source {
                ChatSource::Notice => ACCENT,
                ChatSource::Said(_) => PLAIN,
                ChatSource::WhisperFrom(_) | ChatSource::WhisperTo(_) => WHISPER,
            };
            let style = Style::BODY.colour(faded(colour, opacity));
            for text in canvas.wrap(&line.to_string(), WIDTH - 20.0, style).iter().rev().take(rows)
            {
                let width = canvas.width(text, style) + 20.0;
                canvas.rect(
                    Rect::new(MARGIN, y - 12.0, width, 24.0),
                    faded(PANEL, opacity.min(0.75)),
                );
                canvas.text(text, vec2(MARGIN + 10.0, y), style);
                y -= 24.0;
                rows -= 1;
            }
        }
    }
}
