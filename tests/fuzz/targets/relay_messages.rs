//! Arbitrary bytes as a client would read them.

#![no_main]

use bytes::Bytes;
use roomwire_fuzz::{check_messages, check_payload};
use roomwire_protocol::RelayMessage;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let batch = Bytes::copy_from_slice(data);
    check_messages::<RelayMessage>(&batch);
    check_payload(&batch);
});
