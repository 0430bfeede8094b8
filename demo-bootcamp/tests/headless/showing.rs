//! What one player sees of another's soldier, and what that costs.

use glam::{Vec3, vec2};
use roomwire::{ActorId, LinkConditions};
use roomwire_bootcamp::net::soldiers::Identity;
use roomwire_bootcamp::sim::{Intent, KeyState, Placement, Stance, Weapon};
use roomwire_tests::PlayerId;

use crate::table::{SECOND, Table, entry};
use crate::yard::keys;

#[test]
fn a_players_stance_travels_as_its_actors_properties() {
    let mut table = Table::duel(&["Ada", "Bob"]);
    let held = keys(KeyState::LEFT | KeyState::WALK);
    table.desks[1].intent =
        Intent { aim: true, toggle_crouch: true, weapon: Some(Weapon::Pistol), ..held };
    table.until(|table| table.desks[0].clip("Bob") == "aim-sneak-left");
    assert_eq!(table.desks[0].of::<Stance>("Bob").weapon, Weapon::Pistol);

    let bob = table.desks[0].room().actor(ActorId(2)).unwrap();
    let flags = ["aim", "crouch", "in_air"].map(|key| bob.property::<bool>(key).unwrap());
    assert_eq!((bob.property("keys"), flags), (Some(20), [true, true, false]));
    assert_eq!(bob.property::<String>("weapon").unwrap(), "pistol");
}

#[test]
fn a_bots_stance_travels_under_the_same_keys_on_its_object() {
    let mut table = Table::of(&["Ada", "Bob"]);
    table.desks[1].game.net.ask_for_bots(1);
    table.until(|table| table.desks[1].labels().len() == 3);
    table.until(|table| table.desks[1].clip("Bot Alfa") == "run-forward");
    let bob = &table.desks[1];
    let bot = bob.room().object(bob.id("Bot Alfa")).unwrap();
    assert_eq!(bot.state_authority(), bob.room().master());
    assert!(
        ["keys", "aim", "crouch", "in_air", "weapon"]
            .iter()
            .all(|key| bot.properties().contains(key))
    );
}

#[test]
fn feet_start_with_the_body_however_late_both_are_shown() {
    for (name, link) in LinkConditions::PRESETS {
        let mut table = Table::duel_on(Some(*link), &["Ada", "Bob"]);
        table.desks[1].intent = keys(KeyState::FORWARD | KeyState::WALK);
        table.run(4 * SECOND);
        table.desks[1].intent = Intent::default();
        table.run(2 * SECOND);

        let start = table.desks[0].feet("Bob");
        let mut frame = 0_u32;
        let mut began = [None; 2];
        table.desks[1].intent = keys(KeyState::BACK);
        table.until(|table| {
            let ada = &table.desks[0];
            frame += 1;
            began[0] = began[0].or((ada.clip("Bob") == "run-back").then_some(frame));
            began[1] = began[1].or((ada.feet("Bob").distance(start) > 0.01).then_some(frame));
            !began.contains(&None)
        });
        let [feet, body] = began.map(Option::unwrap);
        // The first state leaves on the next beat, which can be two and a half frames away.
        assert!(feet > 5 && feet.abs_diff(body) <= 3, "{name}: frames {feet} and {body}");
    }
}

#[test]
fn the_aim_target_and_the_ping_reach_the_others() {
    let mut table = Table::of(&["Ada"]);
    table.net.route(PlayerId(1)).conditions = Some(LinkConditions::CELLULAR);
    table.seat(entry("Bob"));
    table.desks[1].look_at(Vec3::Y * 30.0);
    table.run(20 * SECOND);
    let [seen, own] = [0, 1].map(|desk| table.desks[desk].of::<Placement>("Bob").target);
    assert!(own.y > 20.0 && seen.distance(own) < 0.02, "{seen} and {own}");
    let [near, far] = ["Ada", "Bob"].map(|name| table.desks[0].of::<Identity>(name).ping.unwrap());
    assert!((80..160).contains(&(far - near)), "{near} and {far} ms");
}

#[test]
fn a_blank_or_repeated_name_gets_the_actors_number() {
    assert_eq!(Table::of(&["Ada", "  ", "Ada"]).desks[0].labels(), ["Ada", "Ada#3", "Player 2"]);
}

/// Run it with `--nocapture` for the figures.
#[test]
fn with_16_soldiers_a_player_who_is_not_master_sends_at_most_3_kb_a_second() {
    for steers_a_bot in [false, true] {
        let mut table = Table::of(&["Ada", "Bob"]);
        table.desks[0].game.net.ask_for_bots(14);
        table.until(|table| table.desks[1].labels().len() == 16);
        table.desks[1].intent.take_over = steers_a_bot;
        table.run(SECOND);
        assert_eq!(table.desks[1].steering().unwrap() != "Bob", steers_a_bot);

        // It never stops running, turning or firing, and changes keys five times a second.
        let mut rng = fastrand::Rng::with_seed(1);
        let mut busiest = 0;
        let mut total = 0;
        for _ in 0..30 {
            let before = table.desks[1].game.net.client.stats().sent;
            for _ in 0..10 {
                let held = keys(KeyState::from_bits_truncate(rng.u8(..)));
                table.desks[1].intent =
                    Intent { fire: true, aim: rng.bool(), turn: vec2(0.02, 0.0), ..held };
                table.run(SECOND / 5);
            }
            let sent = table.desks[1].game.net.client.stats().sent;
            let rate = (sent.bytes - before.bytes) / 2;
            busiest = busiest.max(rate);
            total += rate;
        }
        println!(
            "steering a bot: {steers_a_bot}; {} B/s, and {busiest} in the busiest 2 s",
            total / 30
        );
        // A frame is at most one WebSocket message, whose header is at most 8 bytes.
        assert!(busiest + 8 * u64::from(SECOND) <= 3000, "{busiest} B/s");
    }
}
