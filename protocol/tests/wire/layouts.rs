//! States that go by position, with their names apart.

use std::collections::BTreeMap;

use proptest::prelude::*;
use roomwire_protocol::payload::{self, StateEncoder, decode_state};
use roomwire_protocol::{ClientLimits, ClientMessage, ErrorCode, StateWrite, Value};
use serde::{Deserialize, Serialize};

use crate::plain;
use crate::samples::Direction;
use crate::strategies::seeded;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Point {
    x: u8,
    y: u8,
}

const POINT: Point = Point { x: 1, y: 2 };

#[derive(Serialize)]
enum Order {
    Wait,
    Go(Point),
    Patrol(Point, Point),
    Guard { post: Point },
}

/// Checks that a reader gets just what it would if the value had been sent by name.
#[track_caller]
fn assert_named(encoder: &mut StateEncoder, value: &impl Serialize) -> Option<bytes::Bytes> {
    let state = encoder.encode(value).unwrap();
    let by_name: Value = payload::decode(&payload::encode(value).unwrap()).unwrap();
    assert_eq!(decode_state(&state.bytes, state.layout.as_deref()), Ok(by_name));
    if state.layout.is_some() {
        assert_eq!(state.bytes, payload::encode_positional(value).unwrap());
    }
    state.layout
}

#[test]
fn structs_are_named_wherever_they_are() {
    let orders = vec![
        Order::Wait,
        Order::Go(POINT),
        Order::Patrol(POINT, POINT),
        Order::Guard { post: POINT },
    ];
    let value = (7, [1, 2], orders, vec![None, Some(POINT)], BTreeMap::from([("a", POINT)]));
    assert!(assert_named(&mut StateEncoder::default(), &value).is_some());
}

#[test]
fn a_layout_has_the_documented_form_and_only_grows() {
    let encoder = &mut StateEncoder::default();
    assert_eq!(assert_named(encoder, &(1, Vec::<Point>::new())), None);
    let layout = assert_named(encoder, &(1, vec![POINT])).unwrap();
    assert_eq!(plain::show(&plain::read(&layout)), r#"[2, nil, [1, [0, "x", nil, "y", nil]]]"#);
    assert_eq!(assert_named(encoder, &(1, Vec::<Point>::new())), Some(layout));
}

#[test]
fn what_no_one_layout_describes_is_still_read_by_name() {
    #[derive(Serialize)]
    #[serde(untagged)]
    enum Loose {
        Point(Point),
        Size { width: u8, height: u8 },
        Pair(u8, u8),
    }
    let values = [Loose::Point(POINT), Loose::Size { width: 1, height: 2 }, Loose::Pair(1, 2)];
    let encoder = &mut StateEncoder::default();
    for value in &values {
        assert_named(encoder, value);
    }
    assert_eq!(assert_named(encoder, &values.as_slice()), None);
}

#[test]
fn a_layout_that_does_not_fit_its_state_is_an_error() {
    let layout = StateEncoder::default().encode(&POINT).unwrap().layout.unwrap();
    let error = decode_state::<Point>(&[0x93, 1, 2, 3], Some(&layout)).unwrap_err();
    assert!(error.message.contains("3 fields, and its layout names 2"), "{error}");
    let deep = [[0x92, 1].repeat(4000), vec![0xc0]].concat();
    let error = decode_state::<Point>(&[0x92, 1, 2], Some(&deep)).unwrap_err();
    assert!(error.message.contains("layout is damaged"), "{error}");
}

#[test]
fn a_relay_takes_only_a_bounded_layout_in_a_reliable_write() {
    let ClientMessage::WriteStates { time, sequence, mut states } =
        ClientMessage::sample("write_states/layout")
    else {
        unreachable!()
    };
    let refusal = |message| ClientLimits::default().check(&message).err().map(|error| error.code);
    assert_eq!(
        refusal(ClientMessage::WriteStates { time, sequence, states: states.clone() }),
        None
    );
    let unreliable =
        ClientMessage::WriteStatesUnreliable { time, sequence, states: states.clone() };
    assert_eq!(refusal(unreliable), Some(ErrorCode::Invalid));
    states[0].layout = Some(vec![0; StateWrite::MAX_LAYOUT + 1].into());
    assert_eq!(
        refusal(ClientMessage::WriteStates { time, sequence, states }),
        Some(ErrorCode::TooLarge)
    );
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_damaged_layout_never_panics(index in 0..14usize, byte: u8) {
        let state = StateEncoder::default().encode(&(1, vec![POINT])).unwrap();
        let mut layout = state.layout.unwrap().to_vec();
        let index = index % layout.len();
        layout[index] = byte;
        let _ = decode_state::<Value>(&state.bytes, Some(&layout));
    }
}
