//! Health, ammunition, the round's clock, and the one message that matters most just now.

use std::time::Duration;

use glam::vec2;
use hecs::Entity;
use macroquad::color::WHITE;
use macroquad::math::Rect;
use roomwire::State;

use super::MARGIN;
use crate::draw::uniform;
use crate::game::Game;
use crate::input::{Action, Controls};
use crate::net::assignment::Assignment;
use crate::net::scores;
use crate::net::soldiers::Identity;
use crate::net::wire::Record;
use crate::session::Session;
use crate::sim::weapons::Arms;
use crate::sim::{Down, Health, Sim, Stance, Vitals};
use crate::ui::{ACCENT, ALERT, Align, Canvas, FAINT, GOOD, PANEL, PLAIN, Style, faded};

const PLATE: (f32, f32) = (250.0, 62.0);

pub(super) fn draw(canvas: &mut Canvas, session: &Session, controls: &Controls, has_mouse: bool) {
    let game = &session.game;
    let pause = controls.hint(Action::Pause);
    let help = controls.hint(Action::Help);
    let hints = format!("{pause}: invite, bots, leave  ·  {help}: controls");
    let width = canvas.width(&hints, Style::SMALL);
    let room = canvas.shortened(&format!("Room {}", session.plan.room), width, Style::BODY);
    canvas.rect(Rect::new(MARGIN, 0.0, width + 24.0, 58.0), faded(PANEL, 0.85));
    canvas.text(&room, vec2(MARGIN + 12.0, 19.0), Style::BODY);
    canvas.text(&hints, vec2(MARGIN + 12.0, 41.0), Style::SMALL.colour(FAINT));
    clock(canvas, game);
    if let Some(me) = game.sim.steered() {
        health(canvas, &game.sim, me);
        ammunition(canvas, &game.sim, me);
    }
    if let Some(message) = message(game, controls, has_mouse) {
        let at = canvas.size() * vec2(0.5, 0.93);
        let width = canvas.width(&message, Style::BODY) + 36.0;
        canvas.rect(Rect::new(at.x - width / 2.0, at.y - 18.0, width, 36.0), PANEL);
        canvas.text(&message, at, Style::BODY.colour(ACCENT).align(Align::Centre));
    }
}

fn message(Game { sim, net }: &Game, controls: &Controls, has_mouse: bool) -> Option<String> {
    if net.client.state() == State::Reconnecting {
        return Some("The link is down. Reconnecting; your seat is held".into());
    }
    let me = sim.steered()?;
    if sim.world.satisfies::<&Down>(me) {
        let left = sim.get::<Record>(me)?.due - net.client.room_time();
        return Some(format!("You are down. Back in {}", left.as_secs() + 1));
    }
    match sim.get::<Identity>(me)? {
        Identity { assignment: Assignment::Bot(_), name, .. } => {
            Some(format!("You are steering {name}. {} releases it", controls.hint(Action::Release)))
        }
        _ => (!has_mouse).then(|| "Click to look with the mouse".into()),
    }
}

fn clock(canvas: &mut Canvas, Game { sim, net }: &Game) {
    let Some(round) = net.client.room().and_then(scores::round) else { return };
    let left = (round.ends - net.client.room_time() + Duration::from_millis(999)).as_secs();
    let middle = canvas.size().x / 2.0;
    canvas.rect(Rect::new(middle - 110.0, 0.0, 220.0, 68.0), faded(PANEL, 0.85));
    let style = Style::LARGE.align(Align::Centre).colour(if left <= 15 { ALERT } else { PLAIN });
    canvas.text(&format!("{}:{:02}", left / 60, left % 60), vec2(middle, 24.0), style);

    let standings = scores::standings(sim);
    let mine = standings.iter().find(|&&(entity, ..)| Some(entity) == sim.steered());
    let [mine, best] =
        [mine, standings.first()].map(|row| row.map_or(0, |(.., record)| record.score));
    let line = format!("Round {}  ·  you {mine}  ·  top {best}", round.number);
    canvas.text(&line, vec2(middle, 52.0), Style::SMALL.align(Align::Centre).colour(FAINT));
}

/// A plate in a bottom corner: a caption, a figure, and the trough of a bar, which it returns.
fn plate(canvas: &mut Canvas, x: f32, caption: &str, figure: &str, is_low: bool) -> Rect {
    let plate = Rect::new(x, canvas.size().y - MARGIN - PLATE.1, PLATE.0, PLATE.1);
    canvas.rect(plate, faded(PANEL, 0.85));
    let caption = canvas.shortened(caption, 150.0, Style::BODY);
    canvas.text(&caption, plate.point() + vec2(16.0, 24.0), Style::BODY);
    let style = Style::LARGE.align(Align::Right).colour(if is_low { ALERT } else { PLAIN });
    canvas.text(figure, vec2(plate.right() - 14.0, plate.y + 22.0), style);
    let trough = Rect::new(plate.x + 16.0, plate.bottom() - 19.0, plate.w - 32.0, 8.0);
    canvas.rect(trough, faded(WHITE, 0.14));
    trough
}

fn health(canvas: &mut Canvas, sim: &Sim, me: Entity) -> Option<()> {
    let who = sim.get::<Identity>(me)?;
    let left = sim.get::<Vitals>(me)?.health;
    let share = f32::from(left) / f32::from(sim.get::<Health>(me)?.full.get());
    let bar = plate(canvas, MARGIN, &who.name, &left.to_string(), share < 0.4);
    canvas.rect(Rect { w: bar.w * share, ..bar }, if share < 0.4 { ALERT } else { GOOD });
    canvas.rect(
        Rect::new(MARGIN, canvas.size().y - MARGIN - PLATE.1, 4.0, PLATE.1),
        uniform(who.assignment),
    );
    Some(())
}

fn ammunition(canvas: &mut Canvas, sim: &Sim, me: Entity) -> Option<()> {
    let weapon = sim.get::<Stance>(me)?.weapon;
    let arms = sim.get::<Arms>(me)?;
    let specs = weapon.specs();
    let rounds = arms.rounds(weapon);
    let caption = arms.reloaded_in().map_or(specs.name, |_| "reloading").to_uppercase();
    let x = canvas.size().x - MARGIN - PLATE.0;
    let bar = plate(canvas, x, &caption, &rounds.to_string(), rounds <= specs.magazine / 4);
    match arms.reloaded_in() {
        Some(left) => canvas.rect(Rect { w: bar.w * (1.0 - left / specs.reload), ..bar }, PLAIN),
        None => {
            for round in 0..rounds {
                let width = (bar.w + 3.0) / f32::from(specs.magazine);
                canvas.rect(
                    Rect { x: bar.x + width * f32::from(round), w: width - 3.0, ..bar },
                    ACCENT,
                );
            }
        }
    }
    Some(())
}
