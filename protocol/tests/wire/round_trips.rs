//! What is encoded is what is decoded.

use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use rmpv::Value as Plain;
use roomwire_protocol::{ClientMessage, Owner, RelayMessage, Value};

use crate::plain::{self, DEPTH};
use crate::samples::{Direction, both_ways};
use crate::strategies::{bytes, number, properties, seeded, text, value};

fn assert_round_trip<M: Direction>(message: M) {
    assert_eq!(M::decode(&plain::frame(message.to_bytes()), DEPTH), Ok(Some(message)));
}

/// Puts `new` in place of each scalar of its type in turn, in every golden frame.
fn vary_each_field<M: Direction>(new: &Plain) {
    let mut accepted = 0;
    for golden in M::goldens() {
        let original = plain::read(&golden.bytes);
        for position in 0.. {
            let mut varied = original.clone();
            let mut seen = 0;
            plain::change_scalars(&mut varied, &mut |scalar| {
                if std::mem::discriminant(scalar) == std::mem::discriminant(new) {
                    if seen == position {
                        scalar.clone_from(new);
                    }
                    seen += 1;
                }
            });
            if seen <= position {
                break;
            }
            if let Ok(message) = plain::decode::<M>(&varied) {
                assert_round_trip(message);
                accepted += 1;
            }
        }
    }
    assert!(accepted > 0, "no field takes {new}");
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_value_survives_the_wire(key in text(), value in value()) {
        assert_round_trip(RelayMessage::SnapshotProperty { owner: Owner::Room, key, value });
    }

    #[test]
    fn any_value_survives_serde(value in value()) {
        prop_assert_eq!(Value::encode(&value), Ok(value.clone()));
        prop_assert_eq!(value.decode::<Value>(), Ok(value));
    }

    #[test]
    fn a_write_survives_the_wire_whichever_fields_it_leaves_out(
        owner in option::of(Just(Owner::Room)),
        patch in properties(),
        expect in properties(),
        epoch in option::of(0..1u64 << 53),
    ) {
        assert_round_trip(ClientMessage::Set { owner, time: None, patch, expect, epoch });
    }

    #[test]
    fn a_state_survives_the_wire_whichever_fields_it_keeps(new in vec(option::of(bytes()), 0..20)) {
        let mut message = ClientMessage::sample("write_states");
        let ClientMessage::WriteStates { states, .. } = &mut message else { unreachable!() };
        states[0].fields = new.into_iter().map(|field| field.map(Into::into)).collect();
        assert_round_trip(message);
    }

    #[test]
    fn every_message_survives_the_wire_with_any_one_field_changed(new in prop_oneof![
        4 => number().prop_map(|number| Plain::from(number >> 11)),
        1 => any::<bool>().prop_map(Plain::from),
        1 => text().prop_map(Plain::from),
        1 => bytes().prop_map(Plain::Binary),
    ]) {
        both_ways!(vary_each_field(&new));
    }

    #[test]
    fn the_changes_between_two_sets_of_properties_turn_one_into_the_other(
        mut old in properties(),
        patch in properties(),
    ) {
        old.retain(|_, value| !value.is_nil());
        let mut new = old.clone();
        new.apply(&patch);
        for (mut from, to) in [(old.clone(), &new), (new.clone(), &old)] {
            from.apply(&from.changes_to(to));
            prop_assert_eq!(&from, to);
        }
    }
}
