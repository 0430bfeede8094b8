//! The controls, as they are bound.

use glam::vec2;
use macroquad::math::Rect;

use super::MARGIN;
use crate::input::Action::{self, *};
use crate::input::{Button, Controls};
use crate::ui::{ACCENT, Align, Canvas, PANEL, Style, faded};

const ROWS: &[(&[Action], &str)] = &[
    (&[Forward, Left, Back, Right], "run"),
    (&[Walk], "walk"),
    (&[Jump], "jump"),
    (&[Crouch], "crouch, rise"),
    (&[Aim], "aim"),
    (&[Fire], "fire"),
    (&[Reload], "reload"),
    (&[Rifle, Pistol], "rifle, pistol"),
    (&[TakeOver, Release], "take, release a bot"),
    (&[Scores], "scores"),
    (&[Chat], "chat"),
    (&[Network, CycleLink], "network, worse link"),
    (&[Help], "hide this"),
];

pub(super) fn draw(canvas: &mut Canvas, controls: &Controls) {
    let style = Style::SMALL;
    let size = canvas.size();
    let height = ROWS.len() as f32 * style.leading() + 20.0;
    let panel = Rect::new(size.x - MARGIN - 290.0, size.y - 94.0 - height, 290.0, height);
    canvas.rect(panel, faded(PANEL, 0.85));
    for (row, &(actions, meaning)) in ROWS.iter().enumerate() {
        let mut names: Vec<_> = actions.iter().map(|&action| controls.hint(action)).collect();
        // Whoever has only a touchpad needs the key that does the same as a mouse button.
        if let [Button::Mouse(_), key @ Button::Key(_), ..] = controls.buttons(actions[0]) {
            names.push(format!("/ {key}"));
        }
        let at = vec2(panel.x + 128.0, panel.y + 10.0 + (row as f32 + 0.5) * style.leading());
        canvas.text(&names.join(" "), at, style.colour(ACCENT).align(Align::Right));
        canvas.text(meaning, at + vec2(12.0, 0.0), style);
    }
}
