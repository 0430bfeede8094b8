//! What the master and the relay's operator can do to a room: kicks, bans, options, announcements.

use roomwire_protocol::{
    ActorId, Ban, Error, ErrorCode, LeaveReason, Presence, RelayMessage, RoomInfo, RoomOptions,
};

use super::{listing, presence};
use crate::room::effect::{MessageKind, Sender};
use crate::room::input::OperatorCommand;
use crate::room::output::Reply;
use crate::room::state::State;

pub(in crate::room) fn operate(
    state: &mut State,
    command: OperatorCommand,
) -> Result<Reply, Error> {
    const BY: &str = "the relay's operator";
    match command {
        OperatorCommand::Kick(whom) => remove(state, whom, BY)?,
        OperatorCommand::Ban(whom) => return Ok(Reply::Banned(ban(state, whom, BY)?.into())),
        OperatorCommand::Unban(whom) => unban(state, whom)?,
        OperatorCommand::Announce(text) => {
            let announcement = RelayMessage::Announcement { text: text.into() };
            let everyone = state.cx.seats.select(|_| true);
            state.cx.send(MessageKind::Event, Sender::ROOM, everyone, &announcement);
        }
    }
    Ok(Reply::Done)
}

pub(super) fn kick(
    state: &mut State,
    actor: ActorId,
    whom: ActorId,
    and_ban: bool,
    epoch: Option<u64>,
) -> Result<(), Error> {
    const BY: &str = "the master";
    state.cx.master.require(actor, epoch, "kick")?;
    if whom == actor {
        return Err(Error::invalid("the master cannot kick itself; leave instead"));
    }
    if and_ban { ban(state, whom, BY).map(drop) } else { remove(state, whom, BY) }
}

/// Kicks an actor, and tells it `by` whom.
fn remove(state: &mut State, whom: ActorId, by: &str) -> Result<(), Error> {
    state.cx.seats.require(whom)?;
    let why = Error::new(ErrorCode::Kicked, format!("{by} kicked this actor"));
    presence::end_seat(state, whom, LeaveReason::Kicked, why);
    Ok(())
}

/// Bans the player in the seat `whom`, and frees every seat and reservation that the player holds.
fn ban(state: &mut State, whom: ActorId, by: &str) -> Result<Ban, Error> {
    let record = state.bans.prepare(&state.cx, whom, state.cx.cause().actor)?;
    let ban = record.ban.clone();
    state.bans.add(record);
    let mut removed = ban.also_removed.clone();
    removed.push(whom);
    state.reservations.release_held_by(&mut state.cx, &removed);
    // The master goes last, so that its role does not pass through seats that are about to go.
    removed.sort_by_key(|&actor| Some(actor) == state.cx.master.actor());
    for actor in removed {
        let what = if actor == whom { "kicked and banned" } else { "banned the address of" };
        let why = Error::new(ErrorCode::Kicked, format!("{by} {what} this actor"));
        presence::end_seat(state, actor, LeaveReason::Kicked, why);
    }
    state.bans.send_to_master(&mut state.cx);
    Ok(ban)
}

/// Lifts the ban of the player who was this actor.
pub(super) fn unban(state: &mut State, actor: ActorId) -> Result<(), Error> {
    state.bans.lift(actor)?;
    state.bans.send_to_master(&mut state.cx);
    Ok(())
}

pub(super) fn set_master(
    state: &mut State,
    actor: ActorId,
    heir: ActorId,
    epoch: Option<u64>,
) -> Result<(), Error> {
    state.cx.master.require(actor, epoch, "hand the role on")?;
    if state.cx.settings.dedicated_master {
        let why = "the room has dedicated_master, so the role cannot be handed on";
        return Err(Error::new(ErrorCode::Forbidden, why));
    }
    if state.cx.seats.require(heir)?.presence != Presence::Active {
        return Err(Error::invalid(format!("actor {heir} is not active, so it cannot be master")));
    }
    if heir != actor {
        presence::make_master(state, heir);
    }
    Ok(())
}

pub(super) fn set_options(
    state: &mut State,
    actor: ActorId,
    options: &RoomOptions,
    epoch: Option<u64>,
) -> Result<(), Error> {
    let cx = &mut state.cx;
    cx.master.require(actor, epoch, "change the room's options")?;
    if let Some(keys) = &options.listed {
        listing::check_size(&state.properties, keys, &Default::default())?;
    }
    cx.settings.apply(options);
    if let Some(password) = &options.password {
        state.password.clone_from(password);
    }
    cx.head_changed();
    cx.listing_changed();
    cx.timers_changed();
    cx.add_work(RoomInfo::MAX_LISTED_BYTES);
    cx.broadcast(&RelayMessage::Options { settings: cx.settings.clone() });
    if cx.settings.stall_after.is_zero() {
        let stalled = cx.seats.iter().filter(|seat| seat.presence == Presence::Stalled);
        for actor in stalled.map(|seat| seat.actor).collect::<Vec<_>>() {
            presence::set(state, actor, Presence::Active);
        }
    }
    Ok(())
}
