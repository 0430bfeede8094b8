//! Which encodings of a field are accepted, and which are refused.

use proptest::prelude::*;
use rmpv::Value as Plain;
use roomwire_protocol::{ClientLimits, ClientMessage, ErrorCode, MAX_DEPTH, Message, Value};

use crate::plain::{self, DEPTH, array};
use crate::samples::{Direction, both_ways};
use crate::strategies::seeded;

fn decode(message: &Plain) -> Result<ClientMessage, ErrorCode> {
    plain::decode(message).map_err(|error| error.code)
}

fn set(value: Plain) -> Plain {
    array![3, Plain::Nil, Plain::Nil, Plain::Map(vec![("key".into(), value)])]
}

/// Every number and length in the widest form that MessagePack has for it.
fn widest(value: &Plain) -> Vec<u8> {
    let sized = |marker, len: usize, body: Vec<u8>| {
        [&[marker][..], &(len as u32).to_be_bytes(), &body].concat()
    };
    match value {
        Plain::Integer(number) => match number.as_i64() {
            Some(signed) => [&[0xd3][..], &signed.to_be_bytes()].concat(),
            None => plain::write(value).into(),
        },
        Plain::String(text) => sized(0xdb, text.as_bytes().len(), text.as_bytes().into()),
        Plain::Binary(bytes) => sized(0xc6, bytes.len(), bytes.clone()),
        Plain::Array(items) => sized(0xdd, items.len(), items.iter().flat_map(widest).collect()),
        Plain::Map(entries) => {
            let items = entries.iter().flat_map(|(key, value)| [key, value]);
            sized(0xdf, entries.len(), items.flat_map(widest).collect())
        }
        _ => plain::write(value).into(),
    }
}

#[test]
fn encodings_that_are_not_the_shortest_are_accepted() {
    fn check<M: Direction>() {
        for golden in M::goldens() {
            let raw = plain::frame(widest(&plain::read(&golden.bytes)).into());
            assert_eq!(M::decode(&raw, DEPTH), Ok(Some(M::sample(golden.name))));
        }
    }
    both_ways!(check());
}

#[test]
fn whole_floats_are_accepted_for_integers() {
    fn check<M: Direction>() {
        for &(name, _) in M::KINDS {
            let mut message = M::plain(name);
            plain::change_scalars(&mut message, &mut |scalar| {
                if let Some(number) = scalar.as_u64() {
                    *scalar = Plain::F64(number as f64);
                }
            });
            assert_eq!(plain::decode(&message), Ok(M::sample(name)));
        }
    }
    both_ways!(check());
}

#[test]
fn what_is_no_whole_number_is_invalid_for_one() {
    let floats = [0.5, -1.0, f64::NAN, f64::INFINITY].map(Plain::from);
    for count in floats.into_iter().chain([(-1).into(), "1".into(), true.into(), Plain::Nil]) {
        assert_eq!(decode(&array![4, count.clone()]), Err(ErrorCode::Invalid), "{count}");
    }
}

#[test]
fn numbers_end_where_their_type_does() {
    let count = (1u64 << 53) - 1;
    assert_eq!(decode(&array![4, count]), Ok(ClientMessage::Ack { count }));
    assert_eq!(decode(&array![4, count as f64]), Ok(ClientMessage::Ack { count }));
    assert!(decode(&array![11, u32::MAX]).is_ok());
    assert!(decode(&array![7, array![u16::MAX]]).is_ok());
    for message in [
        array![4, count + 1],
        array![4, (count + 1) as f64],
        array![4, u64::MAX],
        array![11, 1u64 << 32],
        array![7, array![1 << 16]],
    ] {
        assert_eq!(decode(&message), Err(ErrorCode::Invalid), "{message}");
    }
}

#[test]
fn an_error_names_the_field_and_a_broken_request_keeps_its_number() {
    let raw = plain::frame(plain::write(&array![6, 42, Plain::Binary(vec![0; 15])]));
    let error = ClientMessage::decode(&raw, DEPTH).unwrap_err();
    assert!(error.message.starts_with("join.key"), "{error}");
    assert_eq!(ClientMessage::request_of(&raw), Some(42));
    assert_eq!(ClientMessage::request_of(&plain::frame(plain::write(&array![4, 42]))), None);
}

#[test]
fn a_property_holds_only_plain_values() {
    for value in [Plain::Ext(1, vec![0]), Plain::Map(vec![(1.into(), 1.into())])] {
        assert_eq!(decode(&set(value)), Err(ErrorCode::Invalid));
    }
    let not_utf8 = plain::frame(plain::unhex("94 03 c0 c0 81 a16b a1ff"));
    assert_eq!(ClientMessage::decode(&not_utf8, DEPTH).unwrap_err().code, ErrorCode::Invalid);
}

#[test]
fn values_nest_to_the_limit_and_no_deeper() {
    let wrappers: [fn(Plain) -> Plain; 2] =
        [|inner| array![inner], |inner| Plain::Map(vec![("k".into(), inner)])];
    for wrap in wrappers {
        for (asked, limit) in [(0, 0), (1, 1), (16, 16), (usize::MAX, MAX_DEPTH)] {
            let decode = |levels| {
                let nested = (0..levels).fold(Plain::from(1), |inner, _| wrap(inner));
                ClientMessage::decode(&plain::frame(plain::write(&set(nested))), asked)
            };
            assert_eq!(decode(limit + 1).unwrap_err().code, ErrorCode::TooDeep);

            // A client's own check must draw the line where the relay's decoder does.
            let deepest = decode(limit).unwrap().unwrap();
            let mut limits = ClientLimits::default();
            limits.depth = limit;
            assert_eq!(limits.check(&deepest), Ok(()));
            if limit > 0 {
                limits.depth = limit - 1;
                assert_eq!(limits.check(&deepest).unwrap_err().code, ErrorCode::TooDeep);
            }
        }
    }
}

#[test]
fn numbers_compare_exactly_and_nan_equals_itself() {
    assert_eq!(Value::from(f64::NAN), Value::from(f64::NAN));
    assert_eq!(Value::from(-0.0), Value::from(0));
    assert_eq!(Value::from(1u64 << 63), Value::from((1u64 << 63) as f64));
    assert_ne!(Value::from((1i64 << 53) + 1), Value::from((1i64 << 53) as f64));
    assert_ne!(Value::from(1), Value::from(true));
    assert_ne!(Value::from("a"), Value::Bytes(b"a".into()));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_whole_float_equals_its_integer_and_reads_as_one(whole in -(1i64 << 51)..1 << 51) {
let integer = Value::from(whole);
let float = Value::from(whole as f64);
        prop_assert_eq!(&integer, &float);
        prop_assert_ne!(&integer, &Value::from(whole as f64 + 0.5));
        prop_assert_eq!(float.decode(), Ok(whole));
        prop_assert_eq!(integer.decode(), Ok(whole as f64));
        prop_assert_eq!(Value::Array(vec![integer]), Value::Array(vec![float]));
    }
}
