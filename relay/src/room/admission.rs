//! The three ways into a seat: joining, reclaiming with a ticket, and resuming.

use roomwire_protocol::{
    ActorId, Error, ErrorCode, Filter, Group, Moment, Owner, Presence, Properties, RelayMessage,
    Secret, Ticket, names,
};
use subtle::ConstantTimeEq;
use uuid::Uuid;

use super::delivery::Sender;
use super::groups::Groups;
use super::properties::Store;
use super::seats::{Seat, Tenant};
use super::{Identity, Need, Room, Visitor};
use crate::connection::{ConnectionId, Origin};
use crate::gate::unauthorized;
use crate::hooks::{Factory, Joining};

/// The connection that asks for a seat.
#[derive(Clone, Debug)]
pub(crate) struct Applicant {
    pub(crate) connection: ConnectionId,
    pub(crate) origin: Origin,
    pub(crate) app: String,
    pub(crate) app_version: String,
    /// The user that its token names, and the one room that the token is for.
    pub(crate) user: Option<String>,
    pub(crate) only_room: Option<String>,
    /// Rises with each connection of one client, so that a late packet cannot undo a newer one.
    pub(crate) attempt: u64,
}

impl Applicant {
    pub(crate) fn visitor(&self, key: Secret) -> Visitor<'_> {
        Visitor { key, user: self.user.as_deref(), origin: self.origin }
    }

    fn as_actor(&self, actor: ActorId) -> Sender {
        Sender { actor, origin: self.origin }
    }

    /// Checks that its token is good for the room with this name.
    pub(crate) fn check_room(&self, name: Option<&str>) -> Result<(), Error> {
        self.check_only_room(|only| name.is_some_and(|name| names::same(only, name)))
    }

    fn check_only_room(&self, is_meant: impl Fn(&str) -> bool) -> Result<(), Error> {
        match &self.only_room {
            Some(only) if !is_meant(only) => {
                Err(unauthorized(format!("the token is for the room {only:?} only")))
            }
            _ => Ok(()),
        }
    }
}

impl Identity {
    /// Whether `typed` is this room's name or code.
    fn is_called(&self, typed: &str) -> bool {
        names::same(typed, &self.name) || (self.coded && names::as_code(typed) == self.name)
    }
}

pub(crate) fn version_mismatch(rooms: &str, clients: &str) -> Error {
    let why = format!("the room is for version {rooms:?} of the game, and this is {clients:?}");
    Error::new(ErrorCode::VersionMismatch, why)
}

/// What a client with no seat of its own brings to a join or a reclaim.
#[derive(Debug)]
pub(crate) struct Arrival {
    pub(crate) request: u64,
    pub(crate) key: Secret,
    pub(crate) properties: Properties,
    pub(crate) groups: Vec<Group>,
}

/// What a newcomer shows at the door.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Entrance<'a> {
    pub(crate) password: &'a str,
    pub(crate) need: Need,
    /// What the room must still be like, if the relay chose it.
    pub(crate) filter: Option<&'a Filter>,
    pub(crate) was_matched: bool,
}

/// Where a returning client left off.
#[derive(Debug)]
pub(crate) struct Resume {
    pub(crate) incarnation: u64,
    pub(crate) received: u64,
    pub(crate) cache_seen: u64,
}

/// A ticket is its room's id followed by its seat's secret.
fn ticket_parts(ticket: &Ticket) -> Result<(Uuid, &[u8]), Error> {
    match ticket.as_bytes().split_first_chunk() {
        Some((room, secret)) if secret.len() == 16 => Ok((Uuid::from_bytes(*room), secret)),
        _ => Err(Error::new(ErrorCode::InvalidTicket, "this is not a ticket from this relay")),
    }
}

/// The room that a ticket is for.
pub(crate) fn room_of(ticket: &Ticket) -> Result<Uuid, Error> {
    ticket_parts(ticket).map(|(room, _)| room)
}

fn replaced() -> Error {
    Error::new(ErrorCode::Replaced, "a newer connection has taken this seat with its ticket")
}

impl Room {
    /// Gives the same seat again if this very join or reclaim has been granted before, and its
    /// answer was lost.
    pub(crate) fn repeat(
        &mut self,
        applicant: &Applicant,
        arrival: &Arrival,
    ) -> Result<Option<ActorId>, Error> {
        let same = |tenant: &Tenant| {
            tenant.request == arrival.request && bool::from(tenant.key.0.ct_eq(&arrival.key.0))
        };
        let Some(seat) = self.seats.iter().find(|seat| same(&seat.tenant)) else { return Ok(None) };
        let actor = seat.actor;
        if applicant.attempt <= seat.tenant.attempt {
            return Err(replaced());
        }
        self.cause = applicant.as_actor(actor);
        self.delivery.rewind(self.seats[actor].reader, 0)?;
        self.attach(actor, applicant, &self.joined(actor));
        self.set_presence(actor, Presence::Active);
        Ok(Some(actor))
    }

    /// Readies a new room for its creator.
    pub(crate) fn furnish(
        &mut self,
        creator: &Applicant,
        properties: &Properties,
        hooks: Option<&Factory>,
    ) -> Result<(), Error> {
        let actor = self.seats.next_number()?;
        self.cause = creator.as_actor(actor);
        self.store_properties(actor, Owner::Room, properties)?;
        self.hook_create(hooks)?;
        self.hook_write(actor, Owner::Room, properties)
    }

    /// Seats a new actor, whose ticket will hold `secret`.
    pub(crate) fn join(
        &mut self,
        applicant: &Applicant,
        arrival: &Arrival,
        entrance: Entrance,
        secret: Secret,
    ) -> Result<ActorId, Error> {
        self.check_applicant(applicant)?;
        let is_users = |seat: &&Seat| seat.user.is_some() && seat.user == applicant.user;
        let held = self.seats.iter().find(is_users).map(|seat| seat.actor);
        if let Some(actor) = held {
            let Need { party, seats, .. } = entrance.need;
            // Its own seat lets it in, but only an open room keeps seats for others.
            let may_bring = self.settings.open || self.reservations.has(party);
            let brings_others = may_bring && seats > 1 && self.seats[actor].party != Some(party);
            if brings_others && !self.reservations.has(party) {
                self.check_seats(seats - 1)?;
            }
            self.take_over(actor, applicant, arrival)?;
            if brings_others || (seats == 1 && self.reservations.has(party)) {
                if let Some(former) = self.seats[actor].party.replace(party) {
                    self.release_if_deserted(former);
                }
                self.note_arrival(actor, entrance.need);
                self.review_timers();
            }
            return Ok(actor);
        }
        self.check_ban(applicant.visitor(arrival.key))?;
        self.check_door(entrance)?;
        let actor = self.seats.next_number()?;
        self.cause = applicant.as_actor(actor);
        self.hook_write(actor, actor.into(), &arrival.properties)?;
        let mut store = Store::default();
        let change = store.prepare(&self.ledger, actor.into(), &arrival.properties);
        self.storage.check(self.author(actor), &change.freed, change.added)?;
        let user = applicant.user.clone();
        let joining = Joining { actor, user: user.as_deref(), properties: &arrival.properties };
        if let Some(Err(why)) = self.hook(|hooks, room| hooks.on_join(room, &joining)) {
            return Err(why);
        }
        self.storage.book(actor, applicant.origin, change.added);
        store.commit(actor, change);

        let mut properties = Properties::new();
        properties.apply(&arrival.properties);
        self.broadcast(&RelayMessage::ActorJoined { actor, properties, user: user.clone() });
        let reader = self.delivery.add(actor, applicant.origin);
        let seat = Seat::new(self.now, (actor, reader), secret, self.tenant(applicant, arrival, 1));
        let groups = Groups::default().for_arrival(&arrival.groups);
        let (party, was_matched) = (Some(entrance.need.party), entrance.was_matched);
        self.seats.add(Seat { user, party, was_matched, properties: store, groups, ..seat });
        self.note_arrival(actor, entrance.need);
        self.closes_at = Moment::NEVER;
        self.review_master();
        self.begin(actor, applicant);
        Ok(actor)
    }

    fn check_door(&self, Entrance { password, need, filter, .. }: Entrance) -> Result<(), Error> {
        let refuse =
            |code, why: &str| Err(Error::new(code, format!("room {:?} {why}", self.identity.name)));
        let is_expected = self.reservations.has(need.party);
        if let Some(filter) = filter.filter(|_| !is_expected) {
            self.check_match(filter, need.seats)?;
        }
        let is_same =
            names::fold(&self.password).as_bytes().ct_eq(names::fold(password).as_bytes());
        // A password of nothing but spaces folds to nothing, and still locks the room.
        let knows_it = bool::from(is_same) && !password.is_empty();
        if !self.password.is_empty() && !knows_it {
            let why = if password.is_empty() { "needs a password" } else { "has another password" };
            return refuse(ErrorCode::WrongPassword, why);
        }
        if !is_expected {
            // A room may be created closed: its creator is the one who does the closing.
            if !self.settings.open && self.seats.last_number > 0 {
                return refuse(ErrorCode::RoomClosed, "is closed to new actors");
            }
            self.check_seats(need.seats)?;
        }
        self.pressure.admit("another actor")
    }

    fn check_applicant(&self, applicant: &Applicant) -> Result<(), Error> {
        applicant.check_only_room(|only| self.identity.is_called(only))?;
        let (theirs, ours) = (&self.identity.app_version, &applicant.app_version);
        if theirs == ours {
            return Ok(());
        }
        Err(version_mismatch(theirs, ours))
    }

    /// Checks that a ticket is for the room that its holder has named, if it has named one.
    pub(crate) fn check_named(&self, ticket: &Ticket, name: Option<&str>) -> Result<(), Error> {
        // A forged ticket must not tell whether a code was right.
        if name.is_none_or(|name| self.identity.is_called(name)) || !self.knows(ticket) {
            return Ok(());
        }
        Err(Error::new(ErrorCode::NoSuchRoom, "this ticket is for another room, and is not spent"))
    }

    /// Gives a seat to a client that has only its ticket.
    pub(crate) fn reclaim(
        &mut self,
        applicant: &Applicant,
        arrival: &Arrival,
        ticket: &Ticket,
    ) -> Result<ActorId, Error> {
        let actor = self.ticket_holder(applicant, ticket)?;
        if let Some(actor) = self.repeat(applicant, arrival)? {
            return Ok(actor);
        }
        self.take_over(actor, applicant, arrival)
    }

    /// Makes a new run of a client the tenant of a seat.
    fn take_over(
        &mut self,
        actor: ActorId,
        applicant: &Applicant,
        arrival: &Arrival,
    ) -> Result<ActorId, Error> {
        if self.seats[actor].tenant.key == arrival.key
            && applicant.attempt < self.seats[actor].tenant.attempt
        {
            return Err(replaced());
        }
        self.cause = applicant.as_actor(actor);
        let groups = self.seats[actor].groups.for_arrival(&arrival.groups);
        self.limits.client.check_groups(groups.len())?;
        self.write_properties(actor, actor.into(), self.stamp(None), arrival.properties.clone())?;

        let tenant = self.tenant(applicant, arrival, self.seats[actor].tenant.incarnation + 1);
        let seat = &mut self.seats[actor];
        (seat.tenant, seat.groups, seat.confirmed) = (tenant, groups, true);
        seat.loading_until = self.now;
        self.set_presence(actor, Presence::Active);
        self.bring_to_rest(actor);
        self.begin(actor, applicant);
        Ok(actor)
    }

    /// Continues a seat's streams on a new connection.
    pub(crate) fn resume(
        &mut self,
        applicant: &Applicant,
        resume: &Resume,
        ticket: &Ticket,
    ) -> Result<ActorId, Error> {
        let actor = self.ticket_holder(applicant, ticket)?;
        let tenant = &self.seats[actor].tenant;
        if resume.incarnation != tenant.incarnation || applicant.attempt <= tenant.attempt {
            return Err(replaced());
        }
        self.cause = applicant.as_actor(actor);
        let reader = self.seats[actor].reader;
        self.delivery.rewind(reader, resume.received)?;
        if self.delivery.needs_snapshot(reader) {
            self.resync(actor, resume.cache_seen);
        }
        self.seats[actor].confirmed = true;
        let greeting = RelayMessage::Resumed {
            received: self.delivery.applied(reader),
            complete: self.delivery.is_complete(reader),
        };
        self.attach(actor, applicant, &greeting);
        self.set_presence(actor, Presence::Active);
        Ok(actor)
    }

    /// Whether a ticket is for one of its seats, or was not long ago.
    pub(crate) fn knows(&self, ticket: &Ticket) -> bool {
        let holder = ticket_parts(ticket).and_then(|(_, secret)| self.seats.with_secret(secret));
        holder.err().is_none_or(|why| why.code != ErrorCode::InvalidTicket)
    }

    fn ticket_holder(&self, applicant: &Applicant, ticket: &Ticket) -> Result<ActorId, Error> {
        let actor = self.seats.with_secret(ticket_parts(ticket)?.1)?;
        // Only its rightful holder learns this much, and must not take the ticket for spent.
        if applicant.app != self.identity.app {
            return Err(Error::new(
                ErrorCode::VersionMismatch,
                "this ticket is for a game with another app id",
            ));
        }
        // A relay that has stopped asking for tokens knows no users.
        if let (Some(holder), Some(user)) = (&self.seats[actor].user, &applicant.user)
            && holder != user
        {
            return Err(unauthorized("this ticket is for another user's seat"));
        }
        self.check_applicant(applicant).map(|()| actor)
    }

    fn tenant(&self, applicant: &Applicant, arrival: &Arrival, incarnation: u64) -> Tenant {
        Tenant {
            key: arrival.key,
            request: arrival.request,
            incarnation,
            attempt: applicant.attempt,
            origin: applicant.origin,
            inherited_cache: self.cache.top(),
        }
    }

    /// Starts the seat's streams afresh, from a snapshot.
    fn begin(&mut self, actor: ActorId, applicant: &Applicant) {
        let snapshot = self.snapshot(actor, 0);
        self.delivery.begin(self.seats[actor].reader, snapshot, |id| self.cache.contains(id));
        self.attach(actor, applicant, &self.joined(actor));
    }

    fn joined(&self, actor: ActorId) -> RelayMessage {
        let seat = &self.seats[actor];
        RelayMessage::Joined {
            request: seat.tenant.request,
            room: self.identity.name.clone(),
            actor,
            ticket: Ticket::from_bytes(&[*self.identity.id.as_bytes(), seat.secret.0].concat()),
            incarnation: seat.tenant.incarnation,
            sequence: seat.sequence,
            time: self.stamp(None),
            serial: seat.serial,
        }
    }

    /// Makes the applicant the seat's connection, in place of any that still looks alive.
    fn attach(&mut self, actor: ActorId, applicant: &Applicant, greeting: &RelayMessage) {
        let seat = &mut self.seats[actor];
        self.effort += self.delivery.search_effort(seat.reader);
        self.delivery.detach(seat.reader, Some((replaced(), false)));
        self.delivery.attach(seat.reader, (applicant.connection, applicant.origin), greeting);
        seat.tenant.attempt = applicant.attempt;
        seat.tenant.origin = applicant.origin;
        seat.last_heard = self.now;
        self.seats.recount();
        self.review_timers();
    }
}
