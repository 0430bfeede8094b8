//! Slows the guessing of passwords, room codes and tickets.
//!
//! Each wrong guess adds a second to a debt that time pays off. While the debt is over an allowance,
//! the next guess waits before it is looked at, even a right one: a quick answer would give it away.
//! A connection's allowance is small. An address's is large, because a classroom or a carrier has
//! many players behind one, and its pace is the same.

use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::net::IpAddr;
use std::time::Duration;

use dashmap::DashMap;
use roomwire_protocol::{ActorId, ClientMessage, ErrorCode, JoinMode, Moment, names};

use crate::connection::{Game, Origin};

/// What a wrong guess costs. At this pace, finding one of 10,000 coded rooms takes two hours.
const PACE: Duration = Duration::from_secs(1);

/// How many wrong guesses a connection may make at once, so that a player who mistypes never waits.
const CONNECTION_ALLOWANCE: u32 = 10;

/// How many an address may make at once: four for each player in a class of thirty.
const ADDRESS_ALLOWANCE: u32 = 120;

/// A connection that has made more mistakes than this may use only half of its address's allowance. A few
/// that try without end thus leave the other half to their neighbours.
const FEW_MISTAKES: u32 = 3;

/// How many of an address's last wrong guesses it may repeat for free, as they teach it nothing new.
const REMEMBERED: usize = 8;

/// How many debts of addresses are kept. Past it, new addresses are slowed by connection only.
const ADDRESSES: usize = 100_000;

/// What a request may be a try at. An address has a debt for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum GuessKind {
    /// A code, which any mode of joining can probe for, and the password that goes with it.
    Code,
    Password,
    /// A name, which is no secret. Players also poll for one that a friend is about to create.
    Name,
    Ticket,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Guess {
    pub(super) kind: GuessKind,
    /// A hash of what was tried.
    fingerprint: u64,
}

/// Who pays for a wrong guess.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Payer {
    Connection,
    ConnectionAndAddress,
}

impl Guess {
    /// The same code or password in another `game` is another guess.
    pub(super) fn of(game: &Game, request: &ClientMessage) -> Option<Self> {
        let mut hasher = DefaultHasher::new();
        game.hash(&mut hasher);
        let kind = match request {
            ClientMessage::Join { room: Some(name), mode, options, .. } => {
                let password = options.password.as_deref().unwrap_or_default();
                (name, password).hash(&mut hasher);
                match mode {
                    _ if names::resembles_code(name) => GuessKind::Code,
                    JoinMode::Create => return None,
                    _ if !password.is_empty() => GuessKind::Password,
                    JoinMode::Join => GuessKind::Name,
                    _ => return None,
                }
            }
            ClientMessage::Reclaim { ticket, .. } | ClientMessage::Resume { ticket, .. } => {
                ticket.as_bytes().hash(&mut hasher);
                GuessKind::Ticket
            }
            _ => return None,
        };
        Some(Self { kind, fingerprint: hasher.finish() })
    }

    /// `None` if the guess was not wrong.
    pub(super) fn payer(self, outcome: Result<ActorId, &ErrorCode>) -> Option<Payer> {
        use ErrorCode::*;
        match (self.kind, outcome) {
            // The room was not there, and has just been created.
            (GuessKind::Code, Ok(ActorId(1))) => Some(Payer::ConnectionAndAddress),
            (_, Ok(_) | Err(RoomFull | RoomClosed | Unavailable | Restarting)) => None,
            // Any error will do for one who probes, so it is the hits that are listed above.
            (GuessKind::Code, Err(_))
            | (GuessKind::Password, Err(WrongPassword))
            | (GuessKind::Ticket, Err(InvalidTicket)) => Some(Payer::ConnectionAndAddress),
            // After a crash, everyone behind one address hears `room_gone` together.
            (_, Err(NoSuchRoom | RoomGone | WrongPassword)) => Some(Payer::Connection),
            _ => None,
        }
    }
}

/// Wrong guesses, and when they will have been paid for.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Debt {
    paid_at: Moment,
    /// How many there have ever been.
    count: u32,
}

impl Debt {
    pub(super) fn add(&mut self, now: Moment) {
        self.paid_at = self.paid_at.max(now) + PACE;
        self.count = self.count.saturating_add(1);
    }

    /// When a connection with this debt may have its next guess looked at.
    pub(super) fn ready_at(self) -> Moment {
        self.within_at(CONNECTION_ALLOWANCE)
    }

    /// When one more wrong guess fits within `allowance`.
    fn within_at(self, allowance: u32) -> Moment {
        self.paid_at - PACE * (allowance - 1)
    }
}

#[derive(Default)]
struct Mistakes {
    debt: Debt,
    /// The fingerprints of the last ones.
    last: VecDeque<u64>,
}

/// The debts of addresses. Loopback has none, as with every other limit by address.
#[derive(Default)]
pub(super) struct Guesses {
    mistakes: DashMap<(IpAddr, GuessKind), Mistakes>,
    sweep_at: parking_lot::Mutex<Moment>,
}

impl Guesses {
    /// When its address lets a connection make a guess, given the connection's `own` debt.
    pub(super) fn ready_at(&self, origin: Origin, kind: GuessKind, own: Debt) -> Moment {
        let Origin::Network(address) = origin else { return Moment::default() };
        let Some(mistakes) = self.mistakes.get(&(address, kind)) else { return Moment::default() };
        let allowance =
            if own.count > FEW_MISTAKES { ADDRESS_ALLOWANCE / 2 } else { ADDRESS_ALLOWANCE };
        mistakes.debt.within_at(allowance)
    }

    pub(super) fn add(&self, now: Moment, origin: Origin, guess: Guess) {
        let Origin::Network(address) = origin else { return };
        if let Some(mut sweep_at) = self.sweep_at.try_lock().filter(|at| **at <= now) {
            *sweep_at = now + PACE * CONNECTION_ALLOWANCE;
            self.mistakes.retain(|_, mistakes| mistakes.debt.paid_at > now);
        }
        let key = (address, guess.kind);
        if !self.mistakes.contains_key(&key) && self.mistakes.len() >= ADDRESSES {
            return;
        }
        let mut mistakes = self.mistakes.entry(key).or_default();
        if !mistakes.last.contains(&guess.fingerprint) {
            mistakes.debt.add(now);
            mistakes.last.truncate(REMEMBERED - 1);
            mistakes.last.push_front(guess.fingerprint);
        }
    }
}
