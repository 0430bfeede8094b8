//! Names, codes and passwords as people type and paste them, and the names of a game's versions.

use std::fs;

use roomwire::{ActorId, Config, ErrorCode, Filter, Join, Party, RoomOptions};
use roomwire_relay::Token;
use roomwire_tests::{APP, Network, Nodes, PlayerId, Real, World};

use crate::directory::on_both;
use crate::{secs, steady};

on_both!(
    names_that_look_the_same_are_one_room,
    names_that_look_different_are_different_rooms,
    a_pasted_code_is_found,
    passwords_that_look_the_same_open_the_room,
    app_ids_versions_and_party_ids_that_look_the_same_meet,
    each_version_has_its_own_room_of_a_name,
    a_code_of_another_version_says_why_it_fails,
    a_room_made_for_its_code_is_private,
);

/// A clean text, and another way to spell it.
const SPELLINGS: &[(&str, &str)] = &[
    ("café", "cafe\u{301}"),
    ("한글", "\u{1112}\u{1161}\u{11ab}\u{1100}\u{1173}\u{11af}"),
    ("den", "den "),
    ("hall", "\u{feff}\thall\r\n"),
    ("red team", "red\u{a0} team"),
    ("lobby1", "ｌｏｂｂｙ１\u{3000}"),
    ("attic", "\u{202a}at\u{ad}t\u{200b}ic\u{202c}"),
    ("Ada's co-op", "Ada\u{2019}s co\u{2013}op"),
    ("we \u{2764}", "we \u{2764}\u{fe0f}"),
];

fn enter(world: &mut World<impl Network>, join: Join) -> Result<(String, u32), ErrorCode> {
    let id = world.add();
    world.enter(id, join)?;
    Ok((world[id].mirror().name().to_owned(), world[id].actor().0))
}

fn add_version(world: &mut World<impl Network>, version: &str) -> PlayerId {
    world.add_with(world.config().app_version(version))
}

fn names_that_look_the_same_are_one_room(world: &mut World<Nodes>) {
    for &(clean, other) in SPELLINGS {
        assert_eq!(enter(world, Join::create(clean)), Ok((clean.into(), 1)));
        assert_eq!(enter(world, Join::existing(other)), Ok((clean.into(), 2)));
        assert_eq!(enter(world, Join::or_create(other)), Ok((clean.into(), 3)));
        assert_eq!(enter(world, Join::create(other)), Err(ErrorCode::RoomExists));
    }
    assert_eq!(enter(world, Join::create(" the\u{200b} ne\u{301}e\n")), Ok(("the née".into(), 1)));
    assert_eq!(enter(world, Join::existing("the née")), Ok(("the née".into(), 2)));
    assert_eq!(enter(world, Join::or_create(" \u{200b}")), Err(ErrorCode::Invalid));
}

fn names_that_look_different_are_different_rooms(world: &mut World<Nodes>) {
    for name in ["cafe", "café", "Cafe", "ca fe", "ca-fe", "👩\u{200d}🚀"] {
        assert_eq!(enter(world, Join::or_create(name)), Ok((name.into(), 1)));
    }
}

fn a_pasted_code_is_found(world: &mut World<Nodes>) {
    let (code, _) = enter(world, Join::with_code()).unwrap();
    let (left, right) = code.split_at(3);
    let wide = code.chars().map(|sign| char::from_u32(sign as u32 + 0xfee0).unwrap()).collect();
    for typed in [
        format!("{left}\u{a0}{right}"),
        format!("{left}\u{2013}{right}").to_lowercase(),
        format!("{left}\r\n{right}\n"),
        format!("\u{200e}“{code}”."),
        wide,
    ] {
        for join in [Join::existing(&typed), Join::or_create(&typed)] {
            assert_eq!(enter(world, join).map(|(name, _)| name), Ok(code.clone()), "{typed:?}");
        }
    }
}

fn passwords_that_look_the_same_open_the_room(world: &mut World<Nodes>) {
    for (number, &(clean, other)) in SPELLINGS.iter().enumerate() {
        for (room, set, typed) in [("a", clean, other), ("b", other, clean)] {
            let join = Join::or_create(format!("{room}{number}"));
            enter(world, join.clone().password(set)).unwrap();
            assert_eq!(enter(world, join.password(typed)).map(|(_, actor)| actor), Ok(2));
        }
    }
    assert_eq!(enter(world, Join::existing("a0").password("cafe")), Err(ErrorCode::WrongPassword));
    enter(world, Join::create("spaces").password(" ")).unwrap();
    assert_eq!(enter(world, Join::existing("spaces")), Err(ErrorCode::WrongPassword));
}

fn app_ids_versions_and_party_ids_that_look_the_same_meet(world: &mut World<Nodes>) {
    let mut rooms = Vec::new();
    for text in ["café", "cafe\u{301}\n"] {
        let id = world.add_with(Config::new(world.net.url(), text).app_version(text));
        assert_eq!(world.enter(id, Join::with_code().party(Party::new(text, 2))), Ok(()));
        rooms.push(world[id].mirror().name().to_owned());
    }
    assert_eq!(rooms[0], rooms[1]);
}

fn each_version_has_its_own_room_of_a_name(world: &mut World<Nodes>) {
    let lobby = Join::or_create("lobby").options(RoomOptions::turn_based());
    let old = add_version(world, "1");
    assert_eq!(world.enter(old, lobby.clone()), Ok(()));
    world.settle();
    let ticket = world[old].mirror().ticket().clone();
    world.remove_keeping_seat(old);

    // The first is the same player after an update, who still has the ticket.
    for actor in 1..=3 {
        let new = add_version(world, "2");
        let join = lobby.clone().reclaiming((actor == 1).then(|| ticket.clone()));
        assert_eq!(world.enter(new, join), Ok(()));
        assert_eq!(world[new].actor(), ActorId(actor));
    }
    let back = add_version(world, "1");
    assert_eq!(world.ask(back, |c| c.reclaim(ticket)), Ok(()));
    for actor in 2..=4 {
        let friend = add_version(world, "1");
        assert_eq!(world.enter(friend, Join::existing("lobby")), Ok(()));
        assert_eq!(world[friend].actor(), ActorId(actor));
        let third = add_version(world, "3");
        assert_eq!(world.enter(third, Join::existing("lobby")), Err(ErrorCode::VersionMismatch));
    }
    assert_eq!(world.net.rooms(), 2);
}

fn a_code_of_another_version_says_why_it_fails(world: &mut World<Nodes>) {
    let (code, _) = enter(world, Join::with_code()).unwrap();
    for typed in [code.clone(), code.to_lowercase()] {
        for join in [Join::existing(&typed), Join::or_create(&typed)] {
            let friend = add_version(world, "2");
            assert_eq!(world.enter(friend, join), Err(ErrorCode::VersionMismatch));
        }
    }
}

fn a_room_made_for_its_code_is_private(world: &mut World<Nodes>) {
    enter(world, Join::with_code()).unwrap();
    enter(world, Join::with_code().party(Party::new("friends", 2))).unwrap();
    enter(world, Join::or_create("K7WQ4M")).unwrap();
    assert_eq!(enter(world, Join::random(Filter::default())), Err(ErrorCode::NoMatch));

    let quick = Join::random_or_create(Filter::default());
    let (room, _) = enter(world, quick.clone()).unwrap();
    assert_eq!(enter(world, quick), Ok((room, 2)));
    for (options, is_visible) in [
        (steady(), false),
        (steady().visible(true), true),
        (steady().listed(["mode"]), true),
        (steady().listed(["mode"]).visible(false), false),
    ] {
        let id = world.add();
        assert_eq!(world.enter(id, Join::with_code().options(options)), Ok(()));
        assert_eq!(world[id].mirror().settings().visible, is_visible);
    }
}

#[test]
fn a_tokens_app_and_room_and_the_listed_apps_may_be_spelt_another_way() {
    let secret = "0123456789abcdef0123456789abcdef";
    let mut config = roomwire_relay::Config::default();
    config.access.token_secrets = vec![secret.into()];
    config.access.apps = vec![format!("{APP}\u{a0}")];
    let mut world = World::new(Real::start(config));
    let token = Token::new("ada", secs(600)).app(format!("{APP}\n")).room("cafe\u{301} ");
    let id = world.add_with(world.config().token(token.sign(secret).unwrap()));
    assert_eq!(world.enter(id, Join::or_create("cafe")), Err(ErrorCode::Unauthorized));
    assert_eq!(world.enter(id, Join::or_create("café")), Ok(()));
}

#[test]
fn the_operator_finds_a_room_however_it_is_typed_and_tells_versions_apart() {
    let mut world = World::real();
    let (code, _) = enter(&mut world, Join::with_code()).unwrap();
    let [old, new] = ["1", "2"].map(|version| add_version(&mut world, version));
    for id in [old, new] {
        assert_eq!(world.enter(id, Join::create("café")), Ok(()));
    }
    let relay = &world.net.relay;
    assert!(relay.room(&format!(" {APP}"), "cafe\u{301} ").is_some());
    assert!(relay.room(APP, &code.to_lowercase()).is_some());
    let names = |after| Vec::from_iter(relay.rooms(after, 9).into_iter().map(|room| room.name));
    assert_eq!(names(None), [&code, "café@1", "café@2"]);
    assert_eq!(names(Some((APP, "café@1"))), ["café@2"]);

    relay.kick(APP, "café@2", ActorId(1)).unwrap();
    assert_eq!(world.until_disconnect(new), ErrorCode::Kicked);
    assert!(world.net.relay.room(APP, "café@1").is_some());
}

/// The released relay saved these rooms. It kept app ids, names and passwords as they were typed.
#[test]
fn saved_rooms_open_whatever_their_spelling_even_two_that_now_look_the_same() {
    let folder = tempfile::tempdir().unwrap();
    let fixture = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/spellings/rooms.saved");
    fs::copy(fixture, folder.path().join("rooms.saved")).unwrap();
    let config = roomwire_relay::Config::default().state_dir(folder.path());
    let mut world = World::new(Real::start(config));
    for (app, typed, password, room) in [
        ("game", "café", "one", "café"),
        ("game", "cafe\u{301}", "two", "cafe\u{301}"),
        ("game", "den ", "ne\u{301}e ", "den "),
        ("game", "den", "née", "den "),
        ("other ", "hall", "three", "hall"),
    ] {
        let id = world.add_with(Config::new(world.net.url(), app));
        assert_eq!(world.enter(id, Join::existing(typed).password(password)), Ok(()), "{typed}");
        assert_eq!(world[id].mirror().name(), room);
    }
}
