//! How a game's types become payloads and state fields. Clients in other languages rely on this.

use std::collections::BTreeMap;
use std::time::Duration;

use bytes::Bytes;
use proptest::collection::vec;
use proptest::prelude::*;
use rmpv::Value as Plain;
use roomwire_protocol::{ErrorCode, MAX_DEPTH, Properties, RoomTime, Value, payload, state_fields};
use serde::{Deserialize, Serialize};

use crate::plain::{self, array};
use crate::strategies::{self, seeded};

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Door {
    angle: f32,
    lock: Option<u8>,
    code: Vec<u8>,
    orders: Vec<Order>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
enum Order {
    Halt,
    Wait(u8),
    Move { x: i8, y: i8 },
}

fn door() -> Door {
    let orders = vec![Order::Halt, Order::Wait(3), Order::Move { x: 1, y: -1 }];
    Door { angle: 1.5, lock: None, code: vec![7, 8], orders }
}

#[test]
fn a_struct_is_a_map_and_a_tuple_struct_an_array() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Knock(u8, Door);
    let encoded = payload::encode(&Knock(2, door())).unwrap();
    let orders = r#"["Halt", {"Wait": 3}, {"Move": {"x": 1, "y": -1}}]"#;
    let shown =
        format!(r#"[2, {{"angle": 1.5, "lock": nil, "code": [7, 8], "orders": {orders}}}]"#);
    assert_eq!(plain::show(&plain::read(&encoded)), shown);
    assert_eq!(payload::decode(&encoded), Ok(Knock(2, door())));
}

#[test]
fn by_position_a_struct_is_an_array_and_a_variant_goes_by_name() {
    let encoded = payload::encode_positional(&door()).unwrap();
    let shown = r#"[1.5, nil, [7, 8], ["Halt", {"Wait": 3}, {"Move": [1, -1]}]]"#;
    assert_eq!(plain::show(&plain::read(&encoded)), shown);
    assert_eq!(payload::decode(&encoded), Ok(door()));
}

#[test]
fn a_whole_float_is_read_wherever_an_integer_is_wanted() {
    #[derive(Debug, PartialEq, Deserialize)]
    struct Score {
        points: u64,
        debts: Vec<Option<i64>>,
        share: f32,
        at: RoomTime,
        note: String,
    }
    let score = |points: f64| {
        let entries = [
            ("points", points.into()),
            ("debts", array![-5e9, 3.0f32]),
            ("share", 2.0.into()),
            ("at", 7.2e9.into()),
            ("note", "\u{2cb}".into()),
        ];
        let map = Plain::Map(entries.map(|(key, value)| (key.into(), value)).into());
        payload::decode::<Score>(&plain::write(&map))
    };
    let meant = Score {
        points: 10_000_000_000_000_000_000,
        debts: vec![Some(-5_000_000_000), Some(3)],
        share: 2.0,
        at: RoomTime::from_start(Duration::from_secs(7200)),
        note: "\u{2cb}".into(),
    };
    assert_eq!(score(1e19), Ok(meant));
    for points in [1.5, -1.0, 2f64.powi(64), f64::NAN, f64::INFINITY] {
        assert_eq!(score(points).unwrap_err().code, ErrorCode::Invalid, "{points}");
    }
    assert_eq!(Value::Float(1e19).decode(), Ok(10_000_000_000_000_000_000u64));
}

#[test]
fn a_room_time_is_a_number_of_microseconds_in_a_payload_and_in_a_property() {
    let time = RoomTime::from_start(Duration::from_millis(1500));
    assert_eq!(plain::show(&plain::read(&payload::encode(&time).unwrap())), "1500000");
    let properties = Properties::new().with("a", time).try_with("b", time).unwrap();
    assert_eq!(properties, Properties::new().with("a", 1_500_000).with("b", 1_500_000));
}

#[test]
fn a_property_takes_a_struct_or_names_its_key() {
    let properties = Properties::new().try_with("door", door()).unwrap();
    assert_eq!(properties.get("door"), Some(door()));
    let error = properties.try_with("by number", BTreeMap::from([(1, 2)])).unwrap_err();
    assert!(error.message.contains("by number"), "{error}");
}

#[test]
fn a_struct_is_also_read_from_a_map_and_a_float_from_an_integer() {
    let empty = Plain::Array(Vec::new());
    let entries = [("angle", 2.into()), ("code", empty.clone()), ("orders", empty)];
    let map = Plain::Map(entries.map(|(key, value)| (key.into(), value)).into());
    let door = Door { angle: 2.0, lock: None, code: Vec::new(), orders: Vec::new() };
    assert_eq!(payload::decode(&plain::write(&map)), Ok(door));
}

#[test]
fn a_skipped_field_works_by_name_and_is_refused_by_position() {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Pair {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        first: Option<u8>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        second: Option<u8>,
    }
    let whole = Pair { first: Some(1), second: Some(2) };
    assert_eq!(payload::decode(&payload::encode_positional(&whole).unwrap()), Ok(whole));
    for (first, second, skipped) in [(None, Some(7), "first"), (Some(7), None, "second")] {
        let pair = Pair { first, second };
        assert_eq!(payload::decode(&payload::encode(&pair).unwrap()), Ok(pair.clone()));
        let state = payload::StateEncoder::default().encode(&pair).unwrap();
        assert_eq!(payload::decode_state(&state.bytes, state.layout.as_deref()), Ok(pair.clone()));
        let nested = (0, vec![Some(pair.clone())]);
        for result in [payload::encode_positional(&pair), payload::encode_positional(&nested)] {
            let error = result.unwrap_err();
            assert!(error.message.contains(&format!("`{skipped}` is skipped")), "{error}");
            assert_eq!(format!("{error:?}"), format!("{} (invalid)", error.message));
        }
    }
}

#[test]
fn a_payload_is_exactly_one_value_of_bounded_depth() {
    let code = |bytes: &[u8]| payload::decode::<Value>(bytes).err().map(|error| error.code);
    let nested = |levels| [vec![0x91; levels], vec![1]].concat();
    assert_eq!(code(&nested(MAX_DEPTH)), None);
    assert_eq!(code(&nested(MAX_DEPTH + 1)), Some(ErrorCode::TooDeep));
    for bytes in [&[][..], &[1, 1], &[0x92, 1]] {
        assert_eq!(code(bytes), Some(ErrorCode::Invalid));
    }
}

#[test]
fn only_an_array_of_up_to_64_items_is_cut() {
    let count = |value| state_fields(&plain::write(&value)).len();
    assert_eq!(count(Plain::Array(vec![Plain::Nil; 64])), 65);
    assert_eq!(count(Plain::Array(vec![Plain::Nil; 65])), 1);
    assert_eq!(count(Plain::Map(vec![("k".into(), 1.into())])), 1);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn an_array_is_cut_into_its_header_and_its_items(items in vec(strategies::plain(), 0..18)) {
        let encoded = plain::write(&Plain::Array(items.clone()));
        let fields = state_fields(&encoded);
        prop_assert_eq!(&fields[1..], items.iter().map(plain::write).collect::<Vec<_>>());
        prop_assert_eq!(fields.concat(), encoded);
    }

    #[test]
    fn the_fields_of_any_bytes_join_up(first in 0x8e..0xa2u8, rest in vec(any::<u8>(), 0..32)) {
        let bytes = Bytes::from([vec![first], rest].concat());
        prop_assert_eq!(state_fields(&bytes).concat(), bytes);
    }
}
