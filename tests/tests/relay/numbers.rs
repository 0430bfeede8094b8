//! Numbers compare by their exact worth, also where a float cannot tell them apart.

use roomwire::{ErrorCode, Event, Filter, Join, Owner, Page, Value};
use roomwire_tests::World;

use crate::{one, steady};

/// The first integer that no float can hold is one more than this.
const EDGE: i64 = 1 << 53;

#[test]
fn filters_are_exact_for_64_bit_integers_and_beside_floats() {
    let mut world = World::simulated();
    let rooms = [
        ("a", Value::from(i64::MIN)),
        ("b", (-EDGE - 1).into()),
        ("c", 9.5.into()),
        ("d", EDGE.into()),
        ("e", (EDGE + 1).into()),
        ("f", ((EDGE + 2) as f64).into()),
        ("g", (u64::MAX - 1).into()),
        ("h", u64::MAX.into()),
        ("i", 2f64.powi(64).into()),
        ("j", f64::NAN.into()),
    ];
    for (name, id) in rooms {
        let host = world.add();
        let join = Join::create(name).options(steady().listed(["id"]));
        world.enter(host, join.room_properties(one("id", id))).unwrap();
    }
    let above = |end| (std::ops::Bound::Excluded(end), std::ops::Bound::Unbounded);
    for (filter, meant) in [
        (Filter::equal("id", EDGE + 1), "e"),
        (Filter::equal("id", EDGE + 2), "f"),
        (Filter::range("id", EDGE + 1..=EDGE + 1), "e"),
        (Filter::range("id", EDGE..EDGE + 1), "d"),
        (Filter::range("id", EDGE..EDGE + 2), "de"),
        (Filter::range("id", 10.0..=EDGE as f64), "d"),
        (Filter::range("id", 10.0..(EDGE + 2) as f64), "de"),
        (Filter::range("id", 9..10), "c"),
        (Filter::range("id", ..-EDGE), "ab"),
        (Filter::range("id", ..=i64::MIN), "a"),
        (Filter::range("id", ..i64::MIN), ""),
        (Filter::range("id", u64::MAX - 1..u64::MAX), "g"),
        (Filter::range("id", u64::MAX..), "hi"),
        (Filter::range::<u64>("id", above(u64::MAX)), "i"),
        (Filter::range::<u64>("id", above(EDGE as u64)), "efghi"),
    ] {
        let asker = world.add();
        world.ask(asker, |client| client.list_page(Page::of(filter.clone()))).unwrap();
        let found = world[asker].log.iter().find_map(|event| match event {
            Event::Rooms { rooms, .. } => Some(rooms.iter().map(|room| &*room.name).collect()),
            _ => None,
        });
        assert_eq!(found, Some(meant.to_owned()), "{filter:?}");
    }
}

#[test]
fn a_range_of_what_is_no_number_is_refused() {
    let mut world = World::simulated();
    let id = world.add();
    let error = world[id].list_page(Page::of(!Filter::range("map", "a".."n"))).unwrap_err();
    assert!(error.message.contains("\"map\" must have numbers"), "{error}");
}

#[test]
fn a_conditional_write_tells_neighbouring_64_bit_integers_apart() {
    let mut world = World::simulated();
    let id = world.join(steady());
    world.ask(id, |client| client.set_room_property("id", EDGE + 1)).unwrap();
    for (expected, result) in [
        (Value::from(EDGE), Err(ErrorCode::Conflict)),
        (Value::from((EDGE + 1) as f64), Err(ErrorCode::Conflict)),
        (Value::from(EDGE + 1), Ok(())),
    ] {
        let expect = one("id", expected);
        assert_eq!(world.ask(id, |c| c.write_if(Owner::Room, one("won", true), expect)), result);
    }
}
