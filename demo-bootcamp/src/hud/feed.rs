//! Who has brought down whom.

use std::collections::VecDeque;

use glam::vec2;
use macroquad::color::Color;
use macroquad::math::Rect;

use super::MARGIN;
use crate::net::soldiers::Identity;
use crate::sim::Sim;
use crate::sim::events::Hurt;
use crate::ui::{ACCENT, Align, Canvas, FAINT, PANEL, PLAIN, Style, faded};

const MOST_LINES: usize = 5;
const SHOWN_FOR: f32 = 6.0;

/// Each line's words with their colours, and the seconds that it has left.
#[derive(Default)]
pub(super) struct Feed(VecDeque<([(String, Color); 3], f32)>);

impl Feed {
    pub fn follow(&mut self, sim: &Sim, dt: f32) {
        let named = |entity| {
            let colour = if Some(entity) == sim.steered() { ACCENT } else { PLAIN };
            sim.get::<Identity>(entity).map(|who| (who.label(), colour))
        };
        for kill in sim.events.read::<Hurt>().iter().filter(|hurt| hurt.is_fatal) {
            if let Some((shooter, victim)) = named(kill.shooter).zip(named(kill.victim)) {
                let how = format!(
                    "  [{}{}]  ",
                    kill.weapon.specs().name,
                    if kill.weak_spot { ", head" } else { "" }
                );
                self.0.push_back(([shooter, (how, FAINT), victim], SHOWN_FOR));
            }
        }
        for (_, left) in &mut self.0 {
            *left -= dt;
        }
        while self.0.len() > MOST_LINES || self.0.front().is_some_and(|&(_, left)| left <= 0.0) {
            self.0.pop_front();
        }
    }

    pub fn draw(&self, canvas: &mut Canvas) {
        for (row, (words, left)) in self.0.iter().enumerate() {
            let width: f32 = words.iter().map(|(text, _)| canvas.width(text, Style::SMALL)).sum();
            let mut at = vec2(canvas.size().x - MARGIN - 10.0, MARGIN + 12.0 + 27.0 * row as f32);
            canvas.rect(
                Rect::new(at.x - width - 10.0, at.y - 12.0, width + 20.0, 24.0),
                faded(PANEL, left.min(0.85)),
            );
            for (text, colour) in words.iter().rev() {
                at.x -= canvas.text(
                    text,
                    at,
                    Style::SMALL.align(Align::Right).colour(faded(*colour, *left)),
                );
            }
        }
    }
}
