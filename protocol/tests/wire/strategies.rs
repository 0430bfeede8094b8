//! What the property tests draw from.

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rmpv::Value as Plain;
use roomwire_protocol::{Properties, Value};

/// The same cases on every run, and no files written.
pub fn seeded() -> ProptestConfig {
    ProptestConfig {
        cases: 512,
        rng_seed: RngSeed::Fixed(4585),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// Numbers of every encoded width.
pub fn number() -> impl Strategy<Value = u64> {
    (any::<u64>(), 0..64).prop_map(|(bits, shift)| bits >> shift)
}

pub fn bytes() -> impl Strategy<Value = Vec<u8>> {
    prop_oneof![4 => vec(any::<u8>(), 0..8), 1 => vec(any::<u8>(), 250..260)]
}

pub fn text() -> impl Strategy<Value = String> {
    vec(any::<char>(), 0..16).prop_map(String::from_iter)
}

pub fn value() -> impl Strategy<Value = Value> {
    let scalar = prop_oneof![
        Just(Value::Nil),
        any::<bool>().prop_map(Value::from),
        number().prop_map(Value::from),
        number().prop_map(|number| Value::from(!(number as i64))),
        any::<f32>().prop_map(Value::from),
        proptest::num::f64::ANY.prop_map(Value::from),
        text().prop_map(Value::from),
        bytes().prop_map(Value::Bytes),
    ];
    scalar.prop_recursive(4, 40, 6, |inner| {
        prop_oneof![
            vec(inner.clone(), 0..18).prop_map(Value::Array),
            btree_map(text(), inner, 0..4).prop_map(Value::Map),
        ]
    })
}

pub fn properties() -> impl Strategy<Value = Properties> {
    vec((text(), value()), 0..3).prop_map(Properties::from_iter)
}

/// Any MessagePack, with the extension types and odd keys that no property may hold.
pub fn plain() -> impl Strategy<Value = Plain> {
    let scalar = prop_oneof![
        Just(Plain::Nil),
        any::<bool>().prop_map(Plain::from),
        number().prop_map(Plain::from),
        number().prop_map(|number| Plain::from(!(number as i64))),
        any::<f32>().prop_map(Plain::from),
        any::<f64>().prop_map(Plain::from),
        text().prop_map(Plain::from),
        bytes().prop_map(Plain::Binary),
        (any::<i8>(), vec(any::<u8>(), 0..18)).prop_map(|(kind, data)| Plain::Ext(kind, data)),
    ];
    scalar.prop_recursive(3, 40, 6, |inner| {
        prop_oneof![
            vec(inner.clone(), 0..18).prop_map(Plain::Array),
            vec((inner.clone(), inner), 0..3).prop_map(Plain::Map),
        ]
    })
}
