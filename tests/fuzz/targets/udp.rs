//! A script for the two ends of a sealed path, and for someone on the way who changes, repeats,
//! reflects and redirects their datagrams.

#![no_main]

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::time::Duration;

use roomwire_protocol::udp::{ClientEnd, FromRelay, RelayEnd};
use roomwire_protocol::{Moment, Secret};

/// A datagram that an end has made.
struct Sent {
    bytes: Vec<u8>,
    is_for_relay: bool,
    payload: Option<Vec<u8>>,
    /// For a challenge and its response: where the challenge went.
    proves: Option<u8>,
    has_arrived: bool,
}

impl Sent {
    fn new(bytes: &[u8], is_for_relay: bool, payload: Option<&[u8]>, proves: Option<u8>) -> Self {
        let payload = payload.map(<[u8]>::to_vec);
        Self { bytes: bytes.to_vec(), is_for_relay, payload, proves, has_arrived: false }
    }
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    // With a fixed key, the fuzzer would read true tags off the comparisons, and make authentic datagrams.
    let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(data);
    let key = Secret(u128::from(hash).to_le_bytes());
    let mut client = ClientEnd::new(&key);
    let mut relay = RelayEnd::new(&key);
    let mut now = Moment::default();
    let mut sent = Vec::<Sent>::new();
    let mut proven = BTreeSet::new();
    // What each address has sent the relay, less the challenges that it has drawn.
    let mut credit = BTreeMap::<u8, usize>::new();
    let mut tokens = 0_u64;
    let out = &mut [0; _];

    // As any bytes at all.
    assert!(client.open(now, &mut data.to_vec()).is_none());
    assert!(relay.open(now, (0, &mut data.to_vec()), || [0; 8], out).is_none());

    for &[action, a, b, c] in data.as_chunks().0 {
        let payload = vec![c; usize::from(a) * usize::from(b % 6)];
        let address = b % 3;
        match action % 8 {
            0 => sent.extend(
                client.seal(now, &payload, out).map(|it| Sent::new(it, true, Some(&payload), None)),
            ),
            1 => {
                if let Some((to, bytes)) = relay.seal(now, &payload, out) {
                    assert!(proven.contains(&to), "data for an address that is not proven");
                    sent.push(Sent::new(bytes, false, Some(&payload), None));
                }
            }
            2 => now += Duration::from_millis(u64::from(a) * u64::from(b)),
            _ if sent.is_empty() => {}
            way => {
                let index = sent.len() - 1 - usize::from(a) % sent.len();
                let original = &mut sent[index];
                let mut bytes = original.bytes.clone();
                let place = usize::from(b) % bytes.len();
                match way {
                    3 => bytes[place] ^= c,
                    4 => bytes.truncate(place),
                    _ => {}
                }
                let to_relay = original.is_for_relay != (way == 5);
                let is_true = bytes == original.bytes && way != 5 && !original.has_arrived;
                let answer = if to_relay {
                    *credit.entry(address).or_default() += bytes.len();
                    tokens += 1;
                    let Some(heard) =
                        relay.open(now, (address, &mut bytes), || tokens.to_le_bytes(), out)
                    else {
                        continue;
                    };
                    assert_eq!(heard.payload, original.payload.as_deref());
                    proven.extend(original.proves.filter(|&challenged| challenged == address));
                    heard.challenge.map(|challenge| {
                        let left = credit[&address].checked_sub(challenge.len());
                        credit.insert(address, left.expect("more was sent than came"));
                        Sent::new(challenge, false, None, Some(address))
                    })
                } else {
                    match client.open(now, &mut bytes) {
                        None => continue,
                        Some(FromRelay::Challenge(token)) => client
                            .respond(token, out)
                            .map(|it| Sent::new(it, true, None, original.proves)),
                        Some(other) => {
                            assert_eq!(
                                Some(other),
                                original.payload.as_deref().map(FromRelay::Payload)
                            );
                            None
                        }
                    }
                };
                assert!(is_true, "a changed, reflected or repeated datagram was taken");
                original.has_arrived = true;
                sent.extend(answer);
            }
        }
    }
});
