//! Finds out whether a guest's build has the host's fields, in the host's order.
//!
//! States and inputs go by position, so a guest whose fields differ would misread them. Each client
//! learns the names from the values that pass through it. A guest sends its own to the host, which
//! answers only if they differ.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::Game;
use super::wire::{LAYOUTS, MISMATCH, Reader, Writer};
use crate::payload::StateEncoder;
use crate::{ActorId, Client, Error, ErrorCode, Raised, RequestId, RoomTime, Target};

const CHECK_EVERY: Duration = Duration::from_millis(250);

/// The game's types, in the order of a message. A `MISMATCH` message holds an index into this.
const TYPES: [&str; 3] = ["State", "Public", "Input"];

#[derive(Default)]
pub(super) struct Layouts {
    known: [StateEncoder; TYPES.len()],
    checked_at: Option<RoomTime>,
    /// As a guest: what it has sent this host, and the type that the host found to differ.
    sent: Vec<u8>,
    mismatch: Option<&'static str>,
    /// As the host: each guest's newest message, and the guests who have been sent a `MISMATCH`.
    heard: BTreeMap<ActorId, Vec<u8>>,
    answered: BTreeSet<ActorId>,
}

impl Layouts {
    pub(super) fn change_host(&mut self) {
        self.sent.clear();
        self.heard.clear();
        self.answered.clear();
    }

    /// Fails for good once the host has found a difference.
    pub(super) fn receive(
        &mut self,
        messages: &[Raised],
        me: ActorId,
        host: ActorId,
    ) -> Result<(), Error> {
        for message in messages {
            match (message.code, message.payload()) {
                (LAYOUTS, layouts) if me == host => {
                    // It may be another run of that guest's game.
                    self.answered.remove(&message.sender);
                    self.heard.insert(message.sender, layouts.to_vec());
                }
                (MISMATCH, &[place]) if message.sender == host => {
                    self.mismatch = self.mismatch.or(TYPES.get(usize::from(place)).copied());
                }
                _ => {}
            }
        }
        let Some(name) = self.mismatch else { return Ok(()) };
        let why = format!(
            "the fields of `Game::{name}` differ from the host's, in name or order; \
             change `app_version` when they change"
        );
        Err(Error::new(ErrorCode::VersionMismatch, why))
    }

    /// Whether it is time to [`learn`](Self::learn) and [`send`](Self::send).
    pub(super) fn take_due_check(&mut self, now: RoomTime) -> bool {
        let is_due = self.checked_at.is_none_or(|at| now < at || now - at >= CHECK_EVERY);
        if is_due {
            self.checked_at = Some(now);
        }
        is_due
    }

    pub(super) fn learn<'a, G: Game + 'a>(
        &mut self,
        states: impl Iterator<Item = &'a G::State>,
        publics: impl Iterator<Item = &'a G::Public>,
    ) {
        let [state, public, input] = &mut self.known;
        for value in states {
            state.learn(value);
        }
        for value in publics {
            public.learn(value);
        }
        input.learn(&G::Input::default());
    }

    /// Returns the requests that it made. What cannot be sent is tried again at the next check.
    pub(super) fn send(&mut self, client: &mut Client, is_host: bool) -> Vec<RequestId> {
        let mut requests = Vec::new();
        if is_host {
            self.heard
                .retain(|&guest, _| client.room().is_some_and(|it| it.actor(guest).is_some()));
            for (&guest, message) in &self.heard {
                let mut reader = Reader::new(message);
                let differs = |own: &StateEncoder| {
                    reader.bytes().is_some_and(|its| !its.is_empty() && !own.agrees_with(its))
                };
                if !self.answered.contains(&guest)
                    && let Some(place) = self.known.iter().position(differs)
                    && let Ok(request) =
                        client.raise_bytes(MISMATCH, vec![place as u8], guest, None)
                {
                    self.answered.insert(guest);
                    requests.push(request);
                }
            }
        } else if self.known.iter().any(|own| own.layout().is_some()) {
            let mut out = Writer::default();
            for own in &self.known {
                out.bytes(own.layout().map_or(&[], |it| it));
            }
            let message = out.finish();
            if message != self.sent
                && let Ok(request) =
                    client.raise_bytes(LAYOUTS, message.clone(), Target::Master, None)
            {
                self.sent = message;
                requests.push(request);
            }
        }
        requests
    }
}
