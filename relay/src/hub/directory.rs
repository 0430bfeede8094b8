//! Finds rooms by name or ticket, creates them, and lists them.

use std::sync::Arc;

use dashmap::{DashMap, Entry};
use roomwire_protocol::{
    ActorId, BATCH_BYTES, Error, ErrorCode, JoinMode, Moment, Properties, RoomInfo, RoomOptions,
    Secret, Ticket,
};
use uuid::Uuid;

use super::hosted::room_failed;
use super::{HostedRoom, Hub, Link, codes};
use crate::connection::Game;
use crate::room::{Applicant, Arrival, Identity, Room, room_of};

/// The most rooms on one page of a listing.
const PAGE: usize = 256;

#[derive(Default)]
pub(super) struct Directory {
    /// By app id and name. Versions share names, so that a mismatch can be told.
    names: DashMap<(String, String), Arc<HostedRoom>>,
    ids: DashMap<Uuid, Arc<HostedRoom>>,
}

impl Directory {
    pub(super) fn len(&self) -> usize {
        self.ids.len()
    }

    pub(super) fn all(&self) -> Vec<Arc<HostedRoom>> {
        self.ids.iter().map(|room| Arc::clone(&room)).collect()
    }

    pub(super) fn named(&self, app: &str, name: &str) -> Option<Arc<HostedRoom>> {
        self.names.get(&(app.to_owned(), name.to_owned())).map(|room| Arc::clone(&room))
    }

    /// The room with this very name, or else with the code that it may be meant as.
    fn find(&self, app: &str, name: &str) -> Option<Arc<HostedRoom>> {
        let by_code =
            || self.named(app, &codes::normalise(name)).filter(|room| room.identity.coded);
        self.named(app, name).or_else(by_code)
    }

    /// Adds a room, and says whether its name was free.
    pub(super) fn insert(&self, room: &Arc<HostedRoom>) -> bool {
        let Identity { id, app, name, .. } = &*room.identity;
        let Entry::Vacant(vacancy) = self.names.entry((app.clone(), name.clone())) else {
            return false;
        };
        self.ids.insert(*id, Arc::clone(room));
        vacancy.insert(Arc::clone(room));
        true
    }

    /// Forgets a room that has ended, and says whether it was known. A newer room of the same name stays.
    pub(super) fn remove(&self, Identity { id, app, name, .. }: &Identity) -> bool {
        self.names.remove_if(&(app.clone(), name.clone()), |_, room| room.identity.id == *id);
        self.ids.remove(id).is_some()
    }

    /// One page of a game's visible rooms, and whether another follows.
    pub(super) fn list(&self, game: &Game, after: Option<&str>) -> (Vec<RoomInfo>, bool) {
        let wanted = |room: &Identity| {
            room.app == game.app
                && room.app_version == game.app_version
                && Some(&*room.name) > after
        };
        let rooms = self.ids.iter().filter(|room| wanted(&room.identity));
        let mut rooms: Vec<_> = rooms.map(|room| Arc::clone(&room)).collect();
        rooms.sort_unstable_by(|a, b| a.identity.name.cmp(&b.identity.name));
        let (mut page, mut bytes) = (Vec::new(), 0);
        for info in rooms.iter().filter_map(|room| room.read(Room::listing).flatten()) {
            bytes += info.name.len() + 32;
            if page.len() == PAGE || (bytes > BATCH_BYTES && !page.is_empty()) {
                return (page, true);
            }
            page.push(info);
        }
        (page, false)
    }
}

/// A request for a new seat.
pub(super) struct Join {
    pub(super) arrival: Arrival,
    pub(super) mode: JoinMode,
    pub(super) room: Option<String>,
    pub(super) options: RoomOptions,
    pub(super) room_properties: Properties,
}

pub(super) type Seated = (Arc<HostedRoom>, ActorId);

impl Hub {
    pub(super) fn join(
        self: &Arc<Self>,
        now: Moment,
        applicant: &Applicant,
        link: &Arc<dyn Link>,
        join: &Join,
    ) -> Result<Seated, Error> {
        if let Some(name) = &join.room {
            return self.join_named(now, applicant, link, join, name);
        }
        if join.mode != JoinMode::Create {
            return Err(Error::invalid("a join needs a room's name; only a create may go without"));
        }
        let mut tries = codes::candidates(join.arrival.key, join.arrival.request)
            .map(|code| self.join_named(now, applicant, link, join, &code));
        let taken = |result: &Result<_, Error>| {
            result.as_ref().is_err_and(|e| e.code == ErrorCode::RoomExists)
        };
        let no_code =
            || Err(Error::new(ErrorCode::ServerFull, "no room code is free; name the room"));
        tries.find(|result| !taken(result)).unwrap_or_else(no_code)
    }

    fn join_named(
        self: &Arc<Self>,
        now: Moment,
        applicant: &Applicant,
        link: &Arc<dyn Link>,
        join: &Join,
        name: &str,
    ) -> Result<Seated, Error> {
        let password = join.options.password.as_deref().unwrap_or_default();
        let secret = Secret(self.driver.random());
        let enter = |room: &mut Room| match room.repeat(applicant, &join.arrival)? {
            Some(actor) => Ok(actor),
            None if join.mode == JoinMode::Create => {
                let why = format!("a room named {name:?} exists; join it, or pick another name");
                Err(Error::new(ErrorCode::RoomExists, why))
            }
            None => room.join(applicant, &join.arrival, password, secret),
        };
        // Each turn follows another thread's creating or closing a room of this name.
        loop {
            self.check_running()?;
            if let Some(room) = self.directory.find(&applicant.app, name) {
                match room.seat(now, applicant.connection, link, enter) {
                    Some(result) => return result.map(|actor| (room, actor)),
                    None => drop(self.directory.remove(&room.identity)),
                }
            } else if join.mode == JoinMode::Join {
                let why = format!("there is no room named {name:?}; check the name, or create it");
                return Err(Error::new(ErrorCode::NoSuchRoom, why));
            } else if let Some(seated) = self.create(now, applicant, link, join, name)? {
                return Ok(seated);
            }
        }
    }

    /// Creates a room with its first actor in it; `None` if the name has just been taken.
    fn create(
        self: &Arc<Self>,
        now: Moment,
        applicant: &Applicant,
        link: &Arc<dyn Link>,
        join: &Join,
        name: &str,
    ) -> Result<Option<Seated>, Error> {
        applicant.check_room(Some(name))?;
        let stage = self.stage.read();
        stage.check()?;
        self.budget.pressure(0).admit("another room")?;
        let slot = self.rooms.take(applicant.origin)?;
        let identity = Arc::new(Identity {
            id: Uuid::from_bytes(self.driver.random()),
            app: applicant.app.clone(),
            app_version: applicant.app_version.clone(),
            name: name.to_owned(),
            coded: join.room.is_none(),
        });
        let hosted = HostedRoom::new(
            self,
            Room::new(now, identity, Arc::clone(&self.limits), &join.options),
            slot,
        );
        let password = join.options.password.as_deref().unwrap_or_default();
        let mut has_name = false;
        // Under the room's lock, so that whoever finds it comes in behind its creator.
        let seated = hosted.seat(now, applicant.connection, link, |room| {
            has_name = self.directory.insert(&hosted);
            let open = |room: &mut Room| {
                has_name.then_some(()).ok_or_else(|| Error::invalid("the name is taken"))?;
                tracing::info!(app = ?applicant.app, room = ?name, "room created");
                room.furnish(&join.room_properties, self.hooks.as_ref())?;
                room.join(applicant, &join.arrival, password, Secret(self.driver.random()))
            };
            open(room).inspect_err(|why| room.close(why))
        });
        if !has_name {
            return Ok(None);
        }
        let actor = seated.ok_or_else(room_failed)??;
        self.driver.run_room(Arc::clone(&hosted));
        Ok(Some((hosted, actor)))
    }

    /// Lets `enter` seat the applicant in the room that `ticket` is for.
    pub(super) fn present_ticket(
        &self,
        now: Moment,
        applicant: &Applicant,
        link: &Arc<dyn Link>,
        ticket: &Ticket,
        enter: impl FnOnce(&mut Room) -> Result<ActorId, Error>,
    ) -> Result<Seated, Error> {
        let gone = || Error::new(ErrorCode::RoomGone, "this ticket's room has closed; join anew");
        let room = self.directory.ids.get(&room_of(ticket)?).map(|room| Arc::clone(&room));
        let room = room.ok_or_else(gone)?;
        let actor = room.seat(now, applicant.connection, link, enter).ok_or_else(gone)??;
        Ok((room, actor))
    }
}
