//! Finding the messages in a batch, whatever the batch holds.

use bytes::Bytes;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use rmpv::Value as Plain;
use roomwire_protocol::{ErrorCode, split};

use crate::plain::{self, DEPTH};
use crate::samples::{Direction, both_ways};
use crate::strategies::{self, number, seeded};

fn outcomes(batch: Bytes) -> Vec<Result<u64, ErrorCode>> {
    split(batch).map(|raw| raw.map(|raw| raw.tag()).map_err(|error| error.code)).collect()
}

fn assert_errors_are_typed<M: Direction>(batch: &[u8]) {
    for raw in split(Bytes::copy_from_slice(batch)) {
        match raw.map(|raw| M::decode(&raw, DEPTH)) {
            Err(error) => assert_eq!(error.code, ErrorCode::ProtocolError),
            Ok(Err(error)) => {
                assert!(matches!(error.code, ErrorCode::Invalid | ErrorCode::TooDeep), "{error}");
            }
            Ok(Ok(_)) => {}
        }
    }
}

fn damage_each_golden<M: Direction>(position: Index, byte: u8) {
    for golden in M::goldens() {
        let mut bytes = golden.bytes.to_vec();
        *position.get_mut(&mut bytes) = byte;
        assert_errors_are_typed::<M>(&bytes);
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn split_finds_the_boundaries_that_another_decoder_finds(
        messages in vec((number(), vec(strategies::plain(), 0..18)), 0..4),
    ) {
        let encode = |(tag, fields): &(u64, Vec<Plain>)| {
            plain::write(&Plain::Array([&[Plain::from(*tag)], &fields[..]].concat()))
        };
        let batch: Bytes = messages.iter().flat_map(encode).collect();
        let mut rest = &batch[..];
        for raw in split(batch.clone()) {
let raw = raw.unwrap();
let before = rest;
            let theirs = rmpv::decode::read_value(&mut rest).unwrap();
            prop_assert_eq!(&raw.bytes()[..], &before[..before.len() - rest.len()]);
            prop_assert_eq!(Some(raw.tag()), theirs[0].as_u64());
        }
        prop_assert!(rest.is_empty());
    }

    #[test]
    fn arbitrary_bytes_give_typed_errors(
        len in 1..14u8,
        tag in 0..44u8,
        rest in vec(any::<u8>(), 0..64),
    ) {
        both_ways!(assert_errors_are_typed(&rest));
        both_ways!(assert_errors_are_typed(&[&[0x90 + len, tag], &rest[..]].concat()));
    }

    #[test]
    fn a_damaged_message_gives_typed_errors(position: Index, byte: u8) {
        both_ways!(damage_each_golden(position, byte));
    }
}

#[test]
fn every_truncation_of_a_message_is_a_protocol_error() {
    fn check<M: Direction>() {
        for golden in M::goldens() {
            for len in 1..golden.bytes.len() {
                let found = outcomes(golden.bytes.slice(..len));
                assert_eq!(found, [Err(ErrorCode::ProtocolError)], "{} cut at {len}", golden.name);
            }
        }
    }
    both_ways!(check());
}

#[test]
fn broken_framing_keeps_the_messages_before_it_and_ends_the_walk() {
    for (what, hex) in [
        ("no array", "01"),
        ("an empty array", "90"),
        ("a text tag", "91 a1 78"),
        ("a negative tag", "91 ff"),
        ("a float tag", "91 ca 3f800000"),
        ("the unused marker", "92 01 c1"),
        ("four billion items", "dd ffffffff 01"),
        ("four billion entries", "92 01 df ffffffff"),
        ("four billion bytes", "92 01 c6 ffffffff"),
    ] {
        let found = outcomes(plain::unhex(&format!("91 11 {hex} 91 11")));
        assert_eq!(found, [Ok(17), Err(ErrorCode::ProtocolError)], "{what}");
    }
}

#[test]
fn a_message_nested_a_million_deep_is_framed_without_recursion() {
    let batch = [&[0x92, 99][..], &vec![0x91; 1_000_000], &[0xc0, 0x91, 17]].concat();
    assert_eq!(outcomes(batch.into()), [Ok(99), Ok(17)]);
}

#[test]
fn an_empty_batch_holds_no_messages() {
    assert_eq!(outcomes(Bytes::new()), []);
}
