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
    Password,
    /// A name, which is no secret. Players also poll for one that a friend is about to create.
    Name,
    Ticket,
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
            ClientMessage::Join { options, .. } if options.password.is_some() => {
                Some(Self::Password)
            }
            ClientMessage::Join { room: Some(_), mode: JoinMode::Join, .. } => Some(Self::Name),
            ClientMessage::Reclaim { .. } | ClientMessage::Resume { .. } => Some(Self::Ticket),
            _ => None,
        }
    }

    /// `None` if the guess was not wrong.
    pub(super) fn payer(self, outcome: Result<ActorId, &ErrorCode>) -> Option<Payer> {
        use ErrorCode::*;
        match (self, outcome) {
            // The room was not there, and has just been created.
            (Self::Code, Ok(ActorId(1))) => Some(Payer::ConnectionAndAddress),
            (_, Ok(_) | Err(RoomFull | RoomClosed | Unavailable | Restarting)) => None,
            // Any error will do for one who probes, so it is the hits that are listed above.
            (Self::Code, Err(_)) | (_, Err(WrongPassword | InvalidTicket)) => {
                Some(Payer::ConnectionAndAddress)
            }
            // After a crash, everyone behind one address hears `room_gone` together.
            (_, Err(NoSuchRoom | RoomGone)) => Some(Payer::Connection),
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
