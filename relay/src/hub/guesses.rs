//! Slows the guessing of passwords, room codes and tickets.

use std::net::IpAddr;
use std::time::Duration;

use dashmap::DashMap;
use roomwire_protocol::{ActorId, ClientMessage, ErrorCode, JoinMode, Moment};

use super::codes;
use crate::connection::Origin;

/// What a wrong guess costs. At this pace, finding one of 10,000 coded rooms takes two hours.
const PACE: Duration = Duration::from_secs(1);

/// What may be spent at once, so that a player who mistypes never waits.
const ALLOWANCE: Duration = Duration::from_secs(9);

/// How many addresses are remembered. Past it, new ones are slowed by connection only.
const ADDRESSES: usize = 100_000;

/// What a request may be a try at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Guess {
    /// A code, which any mode of joining can probe for.
    Code,
    /// A hidden room's name, a password or a ticket.
    Secret,
}

/// Who pays for a wrong guess.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Payer {
    Connection,
    ConnectionAndAddress,
}

impl Guess {
    pub(super) fn of(request: &ClientMessage) -> Option<Self> {
        match request {
            ClientMessage::Join { room: Some(name), .. } if codes::resembles(name) => {
                Some(Self::Code)
            }
            ClientMessage::Join { room: Some(_), mode, options, .. } => {
                (*mode == JoinMode::Join || options.password.is_some()).then_some(Self::Secret)
            }
            ClientMessage::Reclaim { .. } | ClientMessage::Resume { .. } => Some(Self::Secret),
            _ => None,
        }
    }

    /// `None` if the guess was not wrong.
    pub(super) fn payer(self, outcome: Result<ActorId, &ErrorCode>) -> Option<Payer> {
        use ErrorCode::{InvalidTicket, NoSuchRoom, RoomGone, WrongPassword};
        match outcome {
            // The room was not there, and has just been created.
            Ok(ActorId(1)) if self == Self::Code => Some(Payer::ConnectionAndAddress),
            Err(NoSuchRoom | WrongPassword | InvalidTicket) => Some(Payer::ConnectionAndAddress),
            // After a crash, everyone behind one address hears this together.
            Err(RoomGone) => Some(Payer::Connection),
            _ => None,
        }
    }
}

/// When the wrong guesses so far will have been paid for.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Debt(Moment);

impl Debt {
    pub(super) fn add(&mut self, now: Moment) {
        self.0 = self.0.max(now) + PACE;
    }

    /// When the next guess may be looked at.
    pub(super) fn ready_at(self) -> Moment {
        self.0 - ALLOWANCE
    }
}

/// The debts of addresses. Loopback has none, as with every other limit by address.
#[derive(Default)]
pub(super) struct Guesses {
    debts: DashMap<IpAddr, Debt>,
    sweep_at: parking_lot::Mutex<Moment>,
}

impl Guesses {
    pub(super) fn ready_at(&self, origin: Origin) -> Moment {
        let Origin::Network(address) = origin else { return Moment::default() };
        self.debts.get(&address).map(|debt| debt.ready_at()).unwrap_or_default()
    }

    pub(super) fn add(&self, now: Moment, origin: Origin) {
        let Origin::Network(address) = origin else { return };
        if let Some(mut sweep_at) = self.sweep_at.try_lock().filter(|at| **at <= now) {
            *sweep_at = now + ALLOWANCE;
            self.debts.retain(|_, debt| debt.0 > now);
        }
        if self.debts.contains_key(&address) || self.debts.len() < ADDRESSES {
            self.debts.entry(address).or_default().add(now);
        }
    }
}
