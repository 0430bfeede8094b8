//! What must hold of the decoders for any bytes at all.

use std::collections::BTreeMap;
use std::fmt::Debug;

use bytes::Bytes;
use roomwire_protocol::{ErrorCode, Message, Value, payload, split, state_fields};
use serde::Deserialize;

/// Low enough that the fuzzer soon nests past it.
const DEPTH: usize = 8;

/// Splits and decodes `batch`, checks that each message survives being encoded again, and returns
/// the messages that decoded.
pub fn check_messages<M: Message + PartialEq + Debug>(batch: &Bytes) -> Vec<M> {
    let mut messages = Vec::new();
    let mut position = 0;
    let mut walk = split(batch.clone());
    while let Some(raw) = walk.next() {
        let raw = match raw {
            Ok(raw) => raw,
            Err(error) => {
                assert_eq!(error.code, ErrorCode::ProtocolError);
                assert!(walk.next().is_none(), "the walk went on after broken framing");
                return messages;
            }
        };
        assert!(batch[position..].starts_with(raw.bytes()));
        position += raw.bytes().len();
        let is_known = M::KINDS.iter().any(|&(_, tag)| tag == raw.tag());
        match M::decode(&raw, DEPTH) {
            Ok(Some(message)) => {
                assert_eq!(message.tag(), raw.tag());
                check_round_trip(&message);
                messages.push(message);
            }
            Ok(None) => assert!(!is_known, "a known message was skipped"),
            Err(error) => {
                assert!(is_known, "an unknown message was refused: {error}");
                assert!(matches!(error.code, ErrorCode::Invalid | ErrorCode::TooDeep), "{error}");
            }
        }
    }
    assert_eq!(position, batch.len(), "bytes were left over");
    messages
}

fn check_round_trip<M: Message + PartialEq + Debug>(message: &M) {
    let encoded = message.to_bytes();
    let raw = split(encoded.clone()).next().expect("a message has bytes").expect("it is framed");
    assert_eq!(raw.bytes(), &encoded);
    let again = M::decode(&raw, DEPTH).expect("it decodes").expect("its tag is known");
    assert_eq!(&again, message);
    assert_eq!(again.to_bytes(), encoded);
}

/// A game's type that recurses through enum wrappers, which rmp-serde's depth limit does not count.
#[derive(Deserialize)]
#[expect(dead_code, reason = "it is only ever decoded")]
enum Order {
    Halt,
    Move { to: [f32; 3], run: Option<bool> },
    Say(String, BTreeMap<u8, i64>),
    Then(Box<Order>),
}

/// Reads `bytes` as a game would read another player's payload, and cuts them up as a state.
pub fn check_payload(bytes: &Bytes) {
    let errors = [payload::decode::<Value>(bytes).err(), payload::decode::<Order>(bytes).err()];
    for error in errors.into_iter().flatten() {
        assert!(matches!(error.code, ErrorCode::Invalid | ErrorCode::TooDeep), "{error}");
    }
    assert_eq!(state_fields(bytes).concat(), bytes[..], "the fields do not join up");
}
