//! The three ways into a seat: joining, reclaiming with a ticket, and resuming.

use roomwire_protocol::{
    ActorId, Error, ErrorCode, Filter, Message, Owner, Presence, Properties, RelayMessage, Ticket,
    names,
};
use subtle::ConstantTimeEq;

use super::{hooks, listing, presence, properties, snapshot};
use crate::auth::unauthorized;
use crate::hooks::{Factory, Joining};
use crate::room::effect::{Effect, Sender, replaced};
use crate::room::input::{ClientIdentity, Identity, JoinRequest, Resume, SeatDemand, SeatRequest};
use crate::room::state::State;
use crate::room::state::groups::Groups;
use crate::room::state::properties::PropertyStore;
use crate::room::state::seats::{Occupant, Seat};

pub(crate) fn version_mismatch(rooms: &str, clients: &str) -> Error {
    let why = format!("the room is for version {rooms:?} of the game, and this is {clients:?}");
    Error::new(ErrorCode::VersionMismatch, why)
}

/// Gives a new room its properties and hooks, and seats its creator. If that fails, closes the room.
pub(in crate::room) fn create(
    state: &mut State,
    creator: &JoinRequest,
    room_properties: &Properties,
    findable_by: Option<&Filter>,
    factory: Option<&Factory>,
) -> Result<ActorId, Error> {
    let open = |state: &mut State| {
        (creator.new_seat)()?;
        let actor = state.cx.seats.next_number()?;
        state.cx.set_cause(Sender { actor, origin: creator.client.origin });
        properties::store(state, actor, Owner::Room, room_properties)?;
        hooks::on_create(state, factory)?;
        hooks::on_write(state, actor, Owner::Room, room_properties)?;
        if let Some(filter) = findable_by {
            listing::check_findable(state, filter)?;
        }
        join(state, creator)
    };
    open(state).inspect_err(|why| presence::close(state, why))
}

/// The seat that this very join or reclaim has been given before.
pub(in crate::room) fn granted_before(
    state: &State,
    client: &ClientIdentity,
    request: &SeatRequest,
) -> Result<Option<ActorId>, Error> {
    let is_same = |seat: &&Seat| {
        seat.occupant.request == request.number
            && bool::from(seat.occupant.key.0.ct_eq(&request.key.0))
    };
    match state.cx.seats.iter().find(is_same) {
        Some(seat) if client.attempt <= seat.occupant.attempt => Err(replaced()),
        seat => Ok(seat.map(|seat| seat.actor)),
    }
}

/// Seats a new actor. A user who has a seat already gets that one.
pub(in crate::room) fn join(state: &mut State, join: &JoinRequest) -> Result<ActorId, Error> {
    let &JoinRequest { client, request, demand, .. } = join;
    let secret = (join.new_seat)()?;
    check_client(state, client)?;
    let is_users = |seat: &&Seat| seat.user.is_some() && seat.user == client.user;
    let users_seat = state.cx.seats.iter().find(is_users).map(|seat| seat.actor);
    if let Some(actor) = users_seat {
        return rejoin(state, actor, join).map(|()| actor);
    }
    state.bans.check(&state.cx, client.person(request.key))?;
    check_entry(state, join)?;
    let actor = state.cx.seats.next_number()?;
    state.cx.set_cause(Sender { actor, origin: client.origin });
    hooks::on_write(state, actor, actor.into(), &request.properties)?;
    let prepared =
        PropertyStore::default().prepare(&state.cx.pool, actor.into(), &request.properties);
    state.cx.storage.check(state.cx.author(actor), &prepared.freed, prepared.added)?;
    let user = client.user.as_deref();
    hooks::on_join(state, &Joining { actor, user, properties: &request.properties })?;

    let occupant = occupant(state, client, request, 1);
    let cx = &mut state.cx;
    let mut properties = Properties::new();
    properties.apply(&request.properties);
    cx.broadcast(&RelayMessage::ActorJoined { actor, properties, user: client.user.clone() });
    cx.storage.add(actor, client.origin, prepared.added);
    let seat = cx.seats.add(cx.now(), actor, secret, occupant);
    seat.user.clone_from(&client.user);
    seat.party = Some(demand.party);
    seat.was_matched = join.was_matched;
    seat.properties.commit(actor, prepared);
    seat.groups = Groups::default().for_arrival(&request.groups);
    let index = seat.index;
    cx.emit(Effect::SeatAdded { seat: index, actor, origin: client.origin });
    cx.properties_changed(actor.into(), &request.properties);
    cx.head_changed();
    state.reservations.note_arrival(cx, actor, demand);
    state.lifetime.closes_at = None;
    presence::review_master(state);
    begin_stream(state, actor, client);
    Ok(actor)
}

/// Gives a user who joins again the seat that it has.
fn rejoin(state: &mut State, actor: ActorId, join: &JoinRequest) -> Result<(), Error> {
    let SeatDemand { party, seats, .. } = join.demand;
    let is_expected = state.reservations.has(party);
    // Its own seat lets it in, but only an open room keeps seats for the rest of its party.
    let may_bring = state.cx.settings.open || is_expected;
    let brings_others = may_bring && seats > 1 && state.cx.seats[actor].party != Some(party);
    if brings_others && !is_expected {
        state.reservations.check_free(&state.cx, seats - 1)?;
    }
    take_over(state, actor, join.client, join.request)?;
    if brings_others || (seats == 1 && is_expected) {
        if let Some(former) = state.cx.seats.edit(actor).party.replace(party) {
            state.reservations.release_if_deserted(&mut state.cx, former);
        }
        state.reservations.note_arrival(&mut state.cx, actor, join.demand);
    }
    Ok(())
}

/// Checks that the room is as the newcomer expects, that the password is right, and that there is
/// a place.
fn check_entry(state: &State, join: &JoinRequest) -> Result<(), Error> {
    let &JoinRequest { password, demand, filter, .. } = join;
    let cx = &state.cx;
    let refuse =
        |code, why: &str| Err(Error::new(code, format!("room {:?} {why}", cx.identity.name)));
    let is_expected = state.reservations.has(demand.party);
    if let Some(filter) = filter.filter(|_| !is_expected) {
        listing::check_match(state, filter, demand.seats)?;
    }
    let is_same = names::fold(&state.password).as_bytes().ct_eq(names::fold(password).as_bytes());
    // A password of nothing but spaces folds to nothing, and still locks the room.
    let knows_it = bool::from(is_same) && !password.is_empty();
    if !state.password.is_empty() && !knows_it {
        let why = if password.is_empty() { "needs a password" } else { "has another password" };
        return refuse(ErrorCode::WrongPassword, why);
    }
    if !is_expected {
        // A room that is created closed still seats its creator.
        if !cx.settings.open && cx.seats.last_number() > 0 {
            return refuse(ErrorCode::RoomClosed, "is closed to new actors");
        }
        state.reservations.check_free(cx, demand.seats)?;
    }
    cx.pressure().admit("another actor")
}

/// Checks the client's token and its version of the game.
fn check_client(state: &State, client: &ClientIdentity) -> Result<(), Error> {
    let identity = &state.cx.identity;
    client.check_token_room(|only| identity.is_called(only))?;
    if identity.app_version == client.app_version {
        return Ok(());
    }
    Err(version_mismatch(&identity.app_version, &client.app_version))
}

/// Keeps seats for a random join that another node is about to send here.
#[cfg(feature = "cluster")]
pub(in crate::room) fn reserve(
    state: &mut State,
    person: crate::room::input::Person,
    demand: SeatDemand,
    filter: &Filter,
) -> Result<(), Error> {
    if !state.reservations.has(demand.party) {
        state.bans.check(&state.cx, person)?;
        listing::check_match(state, filter, demand.seats)?;
        state.reservations.expect(&mut state.cx, demand);
    }
    Ok(())
}

/// The actor whose seat a client may reclaim with `ticket`.
pub(in crate::room) fn check_reclaim(
    state: &State,
    client: &ClientIdentity,
    ticket: &Ticket,
    room_name: Option<&str>,
) -> Result<ActorId, Error> {
    let names_another = room_name.is_some_and(|name| !state.cx.identity.is_called(name));
    // Only with a true ticket: a forged one must not reveal whether a guessed code was right.
    if names_another && state.cx.seats.knows(ticket) {
        let why = "this ticket is for another room, and is not spent";
        return Err(Error::new(ErrorCode::NoSuchRoom, why));
    }
    check_ticket(state, client, ticket).map(|seat| seat.actor)
}

/// Checks that a resume is from the seat's present occupant, and is not older than its connection.
pub(in crate::room) fn check_resume(
    Seat { occupant, .. }: &Seat,
    client: &ClientIdentity,
    resume: &Resume,
) -> Result<(), Error> {
    if resume.incarnation != occupant.incarnation || client.attempt <= occupant.attempt {
        return Err(replaced());
    }
    Ok(())
}

/// The seat that `ticket` is for, if this client may have it.
pub(in crate::room) fn check_ticket<'a>(
    state: &'a State,
    client: &ClientIdentity,
    ticket: &Ticket,
) -> Result<&'a Seat, Error> {
    let seat = state.cx.seats.with_ticket(ticket)?;
    // The ticket is true, so this error reveals nothing. Its code tells the client to keep the ticket.
    if client.app != state.cx.identity.app {
        let why = "this ticket is for a game with another app id";
        return Err(Error::new(ErrorCode::VersionMismatch, why));
    }
    // If the relay has stopped asking for tokens, the client has no user, and is let in.
    if seat.user.is_some() && client.user.is_some() && seat.user != client.user {
        return Err(unauthorized("this ticket is for another user's seat"));
    }
    check_client(state, client).map(|()| seat)
}

/// Makes a restarted game the occupant of a seat.
pub(in crate::room) fn take_over(
    state: &mut State,
    actor: ActorId,
    client: &ClientIdentity,
    request: &SeatRequest,
) -> Result<(), Error> {
    let Seat { occupant: former, groups, .. } = &state.cx.seats[actor];
    if former.key == request.key && client.attempt < former.attempt {
        return Err(replaced());
    }
    let incarnation = former.incarnation + 1;
    let groups = groups.for_arrival(&request.groups);
    state.cx.limits.client.check_groups(groups.len())?;
    state.cx.set_cause(Sender { actor, origin: client.origin });
    let time = state.cx.clock.stamp(None);
    properties::write(state, actor, actor.into(), time, request.properties.clone())?;

    let occupant = occupant(state, client, request, incarnation);
    let now = state.cx.now();
    let seat = state.cx.seats.edit(actor);
    seat.occupant = occupant;
    seat.groups = groups;
    seat.sequence = seat.sequence.max(seat.restored_sequence);
    seat.confirmed = true;
    seat.loading_until = now;
    presence::set(state, actor, Presence::Active);
    state.objects.stop_moved_by(&mut state.cx, actor);
    begin_stream(state, actor, client);
    Ok(())
}

fn occupant(
    state: &State,
    client: &ClientIdentity,
    request: &SeatRequest,
    incarnation: u64,
) -> Occupant {
    Occupant {
        key: request.key,
        request: request.number,
        incarnation,
        attempt: client.attempt,
        origin: client.origin,
        inherited_cache: state.cache.top(),
    }
}

/// Starts a seat's stream from zero, with a snapshot.
fn begin_stream(state: &mut State, actor: ActorId, client: &ClientIdentity) {
    let snapshot = Box::new(snapshot::take(state, actor, 0));
    state.cx.emit(Effect::StreamBegun { seat: state.cx.seats[actor].index, snapshot });
    connect(state, actor, client, &joined_message(state, actor));
}

pub(in crate::room) fn joined_message(state: &State, actor: ActorId) -> RelayMessage {
    let cx = &state.cx;
    let seat = &cx.seats[actor];
    RelayMessage::Joined {
        request: seat.occupant.request,
        room: cx.identity.name.clone(),
        actor,
        ticket: seat.ticket(cx.identity.id),
        incarnation: seat.occupant.incarnation,
        sequence: seat.sequence,
        time: cx.clock.stamp(None),
        serial: seat.serial,
    }
}

/// Gives a seat's present occupant a new connection, and sends it `greeting` first.
pub(in crate::room) fn reconnect(
    state: &mut State,
    actor: ActorId,
    client: &ClientIdentity,
    greeting: &RelayMessage,
) {
    state.cx.set_cause(Sender { actor, origin: client.origin });
    connect(state, actor, client, greeting);
    presence::set(state, actor, Presence::Active);
}

/// Makes the client the seat's connection, in place of any that the relay still thinks is alive.
fn connect(state: &mut State, actor: ActorId, client: &ClientIdentity, greeting: &RelayMessage) {
    let &ClientIdentity { connection, origin, attempt, .. } = client;
    let cx = &mut state.cx;
    let now = cx.now();
    if cx.seats[actor].connection.is_some() {
        let Identity { app, name: room, .. } = &*cx.identity;
        tracing::debug!(app, room, actor = actor.0, "a newer connection took a seat");
    }
    let seat = cx.seats.edit(actor);
    seat.connection = Some(connection);
    seat.sent_before_crash = None;
    seat.occupant.attempt = attempt;
    seat.occupant.origin = origin;
    seat.last_heard = now;
    let seat = seat.index;
    cx.emit(Effect::Connected { seat, connection, origin, greeting: greeting.to_bytes() });
    cx.seats.recount();
    cx.timers_changed();
}
