//! Arbitrary bytes as a relay would read them.

#![no_main]

use bytes::Bytes;
use roomwire_fuzz::{check_messages, check_payload};
use roomwire_protocol::{ClientLimits, ClientMessage, ErrorCode, split};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let batch = Bytes::copy_from_slice(data);
    let mut limits = ClientLimits::default();
    limits.payload = 64;
    limits.depth = 3;
    limits.name = 8;
    limits.actors = 4;
    limits.groups = 4;
    for message in check_messages::<ClientMessage>(&batch) {
        // A message that breaks a limit is refused, and does not end the stream.
        assert!(limits.check(&message).err().is_none_or(|e| e.code != ErrorCode::ProtocolError));
    }
    for raw in split(batch.clone()).flatten() {
        assert!(ClientMessage::request_of(&raw).is_none() || !raw.counts());
    }
    check_payload(&batch);
});
