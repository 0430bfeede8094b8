//! Draws the field from above and a little in front, so what is lower on the screen is nearer.

use macroquad::prelude::*;
use roomwire::prediction::Simulation;
use roomwire::{Object, Room};

use crate::animation::{self, Pose, Set};
use crate::rules::{Action, Arena, Block, FULL_HEALTH, Figure, Point, WALLS, WIND_LANE, wind};

const COLOURS: [Color; 6] = [PINK, ORANGE, SKYBLUE, YELLOW, VIOLET, RED];
const WALL_HEIGHT: f32 = 36.0;
const SHADE: Color = Color::new(0.0, 0.0, 0.0, 0.3);

/// How many ticks a puff of dust lasts.
pub const DUST_TICKS: u64 = 24;

enum Thing<'a> {
    Wall(Block),
    Fighter(&'a Figure, Option<&'a Object>, bool),
}

pub fn field(game: &Simulation<Arena>, room: Option<&Room>, dust: &[(Point, u64)]) {
    let tick = game.tick();
    clear_background(Color::from_hex(0x3b3a33));
    lane(tick);
    for &([x, y], since) in dust {
        let age = tick.saturating_sub(since) as f32 / DUST_TICKS as f32;
        draw_ellipse(
            x,
            y,
            10.0 + 24.0 * age,
            5.0 + 12.0 * age,
            0.0,
            BEIGE.with_alpha(0.6 - 0.6 * age),
        );
    }
    let fighters = game.objects().map(|(id, figure)| {
        let object = room.and_then(|room| room.object(id));
        (figure.position[1], Thing::Fighter(figure, object, game.steers(id)))
    });
    let walls = WALLS.map(|wall| (wall.centre[1], Thing::Wall(wall)));
    let mut things: Vec<_> = fighters.chain(walls).collect();
    things.sort_by(|a, b| a.0.total_cmp(&b.0));
    for (_, thing) in things {
        match thing {
            Thing::Wall(block) => wall(block),
            Thing::Fighter(figure, object, is_own) => fighter(figure, object, is_own, tick),
        }
    }
}

fn lane(tick: u64) {
    let Block { centre: [x, y], half: [w, h] } = WIND_LANE;
    draw_rectangle(x - w, y - h, 2.0 * w, 2.0 * h, Color::from_hex(0x37474f));
    let [gust, _] = wind([x, y], tick);
    for row in 0..4u8 {
        for column in 0..9u8 {
            let tail =
                vec2(x - w + 60.0 + 80.0 * f32::from(column), y - h + 14.0 + 24.0 * f32::from(row));
            let tip = tail + vec2(gust / 4.0, 0.0);
            let barb = vec2(gust / 20.0, 0.0);
            draw_line(tail.x, tail.y, tip.x, tip.y, 1.0, GRAY);
            draw_triangle(tip + barb, tip - vec2(0.0, 3.0), tip + vec2(0.0, 3.0), GRAY);
        }
    }
}

fn wall(Block { centre: [x, y], half: [w, h] }: Block) {
    // The near wall is cut down, or it would hide whoever stands behind it.
    let height = if y > screen_height() { 0.0 } else { WALL_HEIGHT };
    draw_rectangle(x - w, y + h - height, 2.0 * w, height, Color::from_hex(0x57534a));
    draw_rectangle(x - w, y - h - height, 2.0 * w, 2.0 * h, Color::from_hex(0x7d776a));
}

fn fighter(figure: &Figure, object: Option<&Object>, is_own: bool, tick: u64) {
    let set = Set::named(object.map_or("", |object| &object.archetype().name));
    let player = object.and_then(Object::input_authority);
    let cloth = player.map_or(BROWN, |player| COLOURS[player.0 as usize % COLOURS.len()]);
    let feet = Vec2::from(figure.position);
    let ahead = Vec2::from(figure.facing.times(1.0));
    draw_ellipse(feet.x, feet.y, 16.0, 8.0, 0.0, SHADE);
    if is_own {
        draw_ellipse_lines(feet.x, feet.y, 19.0, 10.0, 0.0, 1.5, WHITE);
    }
    if figure.action == Action::Down {
        draw_rectangle(feet.x - 14.0, feet.y - 10.0, set.height, 14.0, cloth);
        draw_circle(feet.x - 18.0, feet.y - 4.0, 8.0, set.skin);
        return;
    }
    let loops = matches!(figure.action, Action::Idle | Action::Walk);
    let ticks = if loops { tick } else { figure.age.into() };
    let Pose(lift, stride, turn) = set.pose(animation::name(figure.action), ticks);
    let hip = feet - vec2(0.0, 8.0 + lift);
    let hand = feet - vec2(0.0, 14.0 + lift);
    let head = hip - vec2(0.0, set.height + 4.0);

    let gear = || {
        let way = Vec2::from_angle(turn.to_radians()).rotate(ahead);
        let hilt = hand + way * 12.0;
        let tip = hand + way * if figure.is_striking() { 50.0 } else { 34.0 };
        draw_line(
            hilt.x,
            hilt.y,
            tip.x,
            tip.y,
            4.0,
            if figure.is_striking() { WHITE } else { LIGHTGRAY },
        );
        if figure.action == Action::Guard {
            let shield = hand + ahead * 13.0;
            draw_ellipse(shield.x, shield.y - 4.0, 12.0 - 7.0 * ahead.x.abs(), 14.0, 0.0, GOLD);
        }
    };
    if ahead.y < 0.0 {
        gear();
    }
    for side in [-1.0, 1.0] {
        let foot = feet + vec2(side * 5.0, -lift.max(0.0)) + ahead * vec2(1.0, 0.5) * stride * side;
        draw_line(hip.x + side * 5.0, hip.y, foot.x, foot.y, 5.0, DARKBROWN);
    }
    let cloth = if figure.action == Action::Hurt && figure.age % 6 < 3 { WHITE } else { cloth };
    draw_rectangle(hip.x - 10.0, hip.y - set.height, 20.0, set.height, cloth);
    draw_circle(head.x, head.y, 9.0, set.skin);
    if ahead.y >= 0.0 {
        for side in [-1.0, 1.0] {
            draw_circle(head.x + ahead.x * 5.0 + side * 3.5 * ahead.y, head.y, 1.6, BLACK);
        }
        gear();
    }
    for heart in 0..FULL_HEALTH {
        let colour = if heart < figure.health { GREEN } else { SHADE };
        draw_rectangle(head.x - 16.0 + 8.0 * f32::from(heart), head.y - 17.0, 7.0, 4.0, colour);
    }
    let name = player.map_or("bot".into(), |player| format!("P{player}"));
    draw_text(format!("{name}: {}", figure.score), head.x - 18.0, head.y - 21.0, 16.0, WHITE);
}
