//! The standings.

use glam::vec2;
use macroquad::color::WHITE;
use macroquad::math::Rect;

use crate::draw::uniform;
use crate::game::Game;
use crate::net::scores::{self, INTERMISSION};
use crate::ui::{ACCENT, Align, Canvas, FAINT, PANEL, PLAIN, Style, faded};

const WIDTH: f32 = 640.0;

pub(super) fn draw(canvas: &mut Canvas, Game { sim, net }: &Game) {
    let Some(round) = net.client.room().and_then(scores::round) else { return };
    let standings = scores::standings(sim);
    let step = (450.0 / standings.len() as f32).clamp(14.0, 30.0);
    let panel = Rect::new(
        (canvas.size().x - WIDTH) / 2.0,
        84.0,
        WIDTH,
        108.0 + step * standings.len() as f32,
    );
    canvas.rect(panel, PANEL);

    let best = standings.first().map_or(0, |(.., record)| record.score);
    let leaders: Vec<_> = standings.iter().filter(|(.., record)| record.score == best).collect();
    let heading = match leaders[..] {
        _ if !sim.ceasefire => format!("Round {}", round.number),
        [(_, winner, _)] if best > 0 => format!("{} wins", winner.name),
        _ => "A draw".into(),
    };
    canvas.text(&heading, panel.point() + vec2(24.0, 34.0), Style::LARGE.colour(ACCENT));
    if sim.ceasefire {
        let left = (round.ends + INTERMISSION - net.client.room_time()).as_secs() + 1;
        let at = vec2(panel.right() - 24.0, panel.y + 34.0);
        canvas.text(&format!("Next round in {left}"), at, Style::BODY.align(Align::Right));
    }

    let row = |canvas: &mut Canvas, y: f32, name: &str, cells: [String; 4], style: Style| {
        let name = canvas.shortened(name, 300.0, style);
        canvas.text(&name, vec2(panel.x + 42.0, y), style);
        for (column, cell) in cells.iter().enumerate() {
            canvas.text(
                cell,
                vec2(panel.x + 390.0 + 75.0 * column as f32, y),
                style.align(Align::Right),
            );
        }
    };
    let titles = ["Score", "Kills", "Deaths", "Ping"].map(String::from);
    row(canvas, panel.y + 76.0, "Soldier", titles, Style::SMALL.colour(FAINT));
    for (place, (entity, who, record)) in standings.iter().enumerate() {
        let y = panel.y + 92.0 + step * (place as f32 + 0.5);
        let is_me = Some(*entity) == sim.steered();
        if is_me {
            canvas.rect(
                Rect::new(panel.x + 12.0, y - step / 2.0, WIDTH - 24.0, step),
                faded(WHITE, 0.1),
            );
        }
        canvas.rect(Rect::new(panel.x + 24.0, y - 5.0, 10.0, 10.0), uniform(who.assignment));
        let ping = who.ping.map_or("-".into(), |ping| format!("{ping} ms"));
        let cells =
            [record.score.to_string(), record.kills.to_string(), record.deaths.to_string(), ping];
        row(canvas, y, &who.label(), cells, Style::BODY.colour(if is_me { ACCENT } else { PLAIN }));
    }
}
