//! The dialect for scripts, and every line that it prints.

use std::collections::BTreeMap;

use roomwire::{ActorId, Ban, Error, Event, LeaveReason, Properties, Room, Value, payload};
use serde::Serialize;

use super::operation::Operation;
use super::{Dialect, parse};
use crate::printable;

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Line<'a> {
    Joined {
        room: &'a str,
        actor: ActorId,
        master: ActorId,
    },
    ActorJoined {
        actor: ActorId,
        props: Option<&'a Properties>,
    },
    ActorLeft {
        actor: ActorId,
        reason: &'static str,
    },
    ActorInactive {
        actor: ActorId,
    },
    ActorReturned {
        actor: ActorId,
    },
    ActorStalled {
        actor: ActorId,
    },
    ActorWoke {
        actor: ActorId,
    },
    Master {
        actor: ActorId,
    },
    Event {
        from: ActorId,
        code: u16,
        data: Value,
        #[serde(skip_serializing_if = "Option::is_none")]
        bytes: Option<String>,
    },
    Props {
        target: Value,
        props: &'a Properties,
    },
    Announcement {
        text: &'a str,
    },
    Reconnecting,
    Resumed,
    Resynced {
        lost: BTreeMap<ActorId, u64>,
    },
    Banned(BanLine<'a>),
    State {
        master: ActorId,
        props: &'a Properties,
        actors: BTreeMap<ActorId, Seat<'a>>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        bans: Vec<BanLine<'a>>,
    },
    Error {
        code: &'a str,
        message: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        line: Option<u64>,
    },
    Disconnected {
        reason: &'a str,
        message: &'a str,
    },
}

#[derive(Serialize)]
struct Seat<'a> {
    active: bool,
    props: &'a Properties,
}

#[derive(Serialize)]
struct BanLine<'a> {
    actor: ActorId,
    user: Option<&'a str>,
    also_removed: &'a [ActorId],
    caveat: Option<&'a str>,
}

impl<'a> From<&'a Ban> for BanLine<'a> {
    fn from(Ban { actor, user, also_removed, caveat, .. }: &'a Ban) -> Self {
        Self { actor: *actor, user: user.as_deref(), also_removed, caveat: caveat.as_deref() }
    }
}

pub(super) struct Json;

impl Dialect for Json {
    fn read(&mut self, line: &str) -> Result<Operation, Error> {
        parse::operation(line)
    }

    fn event(&self, event: &Event, following: &[Event], room: &Room) -> Option<String> {
        let line = match *event {
            Event::Joined { actor, .. } => {
                Line::Joined { room: room.name(), actor, master: room.master() }
            }
            Event::ActorJoined { actor, .. } => {
                Line::ActorJoined { actor, props: room.actor(actor).map(|it| it.properties()) }
            }
            Event::ActorLeft { actor, reason, .. } => {
                Line::ActorLeft { actor, reason: reason_name(reason) }
            }
            Event::ActorInactive { actor, .. } => Line::ActorInactive { actor },
            Event::ActorReturned { actor, .. } => Line::ActorReturned { actor },
            Event::ActorStalled { actor, .. } => Line::ActorStalled { actor },
            Event::ActorWoke { actor, .. } => Line::ActorWoke { actor },
            Event::MasterChanged { actor, .. } => Line::Master { actor },
            Event::Raised(ref raised) => {
                let (data, bytes) = match payload::decode(raised.payload()) {
                    Ok(data) => (data, None),
                    Err(_) => (Value::Nil, Some(hex(raised.payload()))),
                };
                Line::Event { from: raised.sender, code: raised.code, data, bytes }
            }
            Event::ActorProperties { actor, ref changed, .. } => {
                Line::Props { target: actor.0.into(), props: changed }
            }
            Event::RoomProperties { ref changed, .. } => {
                Line::Props { target: "room".into(), props: changed }
            }
            Event::Announcement { ref text, .. } => Line::Announcement { text },
            Event::Reconnecting { .. } => Line::Reconnecting,
            Event::Resumed => Line::Resumed,
            Event::Resynced => {
                let lost = following.iter().map_while(|event| match *event {
                    Event::Lost { sender, events, .. } => Some((sender, events)),
                    _ => None,
                });
                Line::Resynced { lost: lost.collect() }
            }
            Event::Banned { ref ban, .. } => Line::Banned(ban.into()),
            _ => return None,
        };
        Some(printable::json(&line))
    }

    fn error(&self, error: &Error, line: Option<u64>) -> String {
        printable::json(&Line::Error { code: error.code.as_str(), message: &error.message, line })
    }
}

pub(super) fn state(room: &Room) -> String {
    let seats = room
        .actors()
        .map(|actor| (actor.id(), Seat { active: actor.is_active(), props: actor.properties() }));
    let (master, props) = (room.master(), room.properties());
    let bans = room.bans().iter().map(BanLine::from).collect();
    printable::json(&Line::State { master, props, actors: seats.collect(), bans })
}

pub(super) fn disconnected(reason: &Error) -> String {
    printable::json(&Line::Disconnected { reason: reason.code.as_str(), message: &reason.message })
}

fn reason_name(reason: LeaveReason) -> &'static str {
    match reason {
        LeaveReason::Left => "left",
        LeaveReason::Expired => "expired",
        LeaveReason::Kicked => "kicked",
        LeaveReason::Removed => "removed",
        _ => "unknown",
    }
}

fn hex(bytes: &[u8]) -> String {
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 0xf]);
    digits.filter_map(|digit| char::from_digit(digit.into(), 16)).collect()
}
