//! What is written over the 3D view.

use macroquad::prelude::*;
use roomwire::State;

use super::{scenery, text, widgets};
use crate::input::{Controls, HELP};
use crate::launch::Started;
use crate::net::ChatLog;
use crate::sim::{Soldier, Weapon};

const MARGIN: f32 = 8.0;
const CHAT_WIDTH: f32 = 420.0;

/// The screen that shows until the player has a seat.
pub fn connecting(url: &str) {
    scenery::backdrop(0.0);
    let lines =
        [(format!("Connecting to {url} ..."), text::PLAIN), ("Esc cancels".into(), text::FAINT)];
    widgets::list(&lines, screen() / 2.0, Vec2::splat(0.5));
}

/// Everything that shows while playing as `me`.
pub fn hud(started: &Started, me: &Soldier, controls: &Controls) {
    crosshair(me.stance.aim);
    network(started);
    help(controls.shows_help());
    weapons(me);
    chat(started.game.chat(), controls.chat_box());
    let banner = vec2(screen().x / 2.0, 90.0);
    if started.game.client().state() == State::Reconnecting {
        widgets::label("Connection lost. Reconnecting ... (F10 leaves)", banner, text::ALERT);
    } else if !controls.has_mouse() && controls.chat_box().is_none() {
        widgets::label("Click to look with the mouse", banner, text::ACCENT);
    }
}

fn screen() -> Vec2 {
    vec2(screen_width(), screen_height())
}

fn crosshair(aiming: bool) {
    let (centre, gap) = ((screen() / 2.0).round(), if aiming { 3.0 } else { 7.0 });
    for (width, colour) in [(4.0, Color::new(0.0, 0.0, 0.0, 0.5)), (2.0, WHITE)] {
        for way in [Vec2::X, Vec2::Y, Vec2::NEG_X, Vec2::NEG_Y] {
            let (from, to) = (centre + way * gap, centre + way * (gap + 6.0));
            draw_line(from.x, from.y, to.x, to.y, width, colour);
        }
    }
}

fn network(Started { game, url, relay }: &Started) {
    let client = game.client();
    let Some(room) = client.room() else { return };
    let link = match client.state() {
        State::Reconnecting => "reconnecting".to_owned(),
        _ => format!("round trip {} ms", client.stats().round_trip.as_millis()),
    };
    let place = match relay {
        #[cfg(not(target_arch = "wasm32"))]
        Some(relay) => format!("hosting on {}", relay.addresses()[0]),
        _ => format!("guest at {url}"),
    };
    let room = format!("{} in room {}", room.actors().len(), room.name());
    let lines = [(format!("{room}, {link}"), text::PLAIN), (place, text::FAINT)];
    widgets::list(&lines, Vec2::splat(MARGIN), Vec2::ZERO);
}

fn help(shown: bool) {
    let rows: &[_] = if shown { &HELP } else { &[("H", "controls")] };
    let column = rows.iter().map(|(buttons, _)| buttons.len()).max().unwrap_or(0);
    let row = |(buttons, action): &(_, _)| (format!("{buttons:>column$}  {action}"), text::FAINT);
    widgets::list(&rows.iter().map(row).collect::<Vec<_>>(), screen() - MARGIN, Vec2::ONE);
}

fn weapons(me: &Soldier) {
    let row = |key, weapon: Weapon| {
        let (mark, ink) =
            if weapon == me.weapon { ('>', text::ACCENT) } else { (' ', text::FAINT) };
        (format!("{mark} {key} {}", weapon.name()), ink)
    };
    let lines = [(me.name.clone(), text::PLAIN), row(1, Weapon::Rifle), row(2, Weapon::Pistol)];
    widgets::list(&lines, vec2(screen().x - MARGIN, MARGIN), Vec2::X);
}

fn chat(log: &ChatLog, typed: Option<&str>) {
    let mut corner = vec2(MARGIN, screen().y - MARGIN);
    if let Some(typed) = typed {
        let area = Rect::new(corner.x, corner.y - 30.0, CHAT_WIDTH, 30.0);
        widgets::field(area, typed, "Enter sends, Esc closes", true);
        corner.y = area.top() - 4.0;
    }
    let most_rows = if typed.is_some() { 20 } else { 6 };
    let mut rows = Vec::new();
    for line in log.newest(most_rows) {
        let colour = if line.speaker.is_some() { text::PLAIN } else { text::ACCENT };
        let wrapped = text::wrap(&line.to_string(), CHAT_WIDTH - 2.0 * widgets::PADDING);
        rows.extend(wrapped.into_iter().map(|row| (row, colour)));
    }
    widgets::list(&rows[rows.len().saturating_sub(most_rows)..], corner, Vec2::Y);
}
