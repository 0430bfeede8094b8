//! Gets a client into the room that it names or has a ticket for, creating the room if need be.

use std::sync::Arc;

use roomwire_protocol::{
    ActorId, Error, ErrorCode, Filter, JoinMode, Matching, Properties, RoomOptions, Secret, Ticket,
    names,
};
use uuid::Uuid;

use super::cluster::{Sought, Whereabouts};
use super::errand::{Answer, Asker, Seated};
use super::hosted::room_failed;
use super::{HostedRoom, codes};
use crate::room::{Applicant, Arrival, Entrance, Identity, Need, Room, room_of, version_mismatch};

/// How often a room is looked for again after another thread or node has changed where it is.
const LOOKS: usize = 1000;

/// A request for a new seat.
pub(super) struct Join {
    pub(super) arrival: Arrival,
    pub(super) mode: JoinMode,
    pub(super) room: Option<String>,
    pub(super) options: RoomOptions,
    pub(super) room_properties: Properties,
    pub(super) matching: Option<Box<Matching>>,
    pub(super) need: Need,
    pub(super) is_party: bool,
    /// Present if another node sent the client here: the room to try first, or else empty.
    pub(super) hint: Option<String>,
}

impl Join {
    fn entrance<'a>(&'a self, filter: Option<&'a Filter>) -> Entrance<'a> {
        let password = self.options.password.as_deref().unwrap_or_default();
        Entrance { password, need: self.need, filter, was_matched: self.room.is_none() }
    }

    /// The options of the room that this creates. A room that is made to be entered by its code is
    /// hidden, unless its creator says otherwise or lists properties for strangers to see.
    fn room_options(&self) -> RoomOptions {
        let mut options = self.options.clone();
        let lists_some = options.listed.as_ref().is_some_and(|keys| !keys.is_empty());
        // A code whose room has ended must not come back as a public one.
        let is_for_code =
            self.room.as_deref().map_or(self.matching.is_none(), names::resembles_code);
        if is_for_code && !lists_some {
            options.visible.get_or_insert(false);
        }
        options
    }
}

fn elusive() -> Error {
    Error::new(ErrorCode::Unavailable, "the room is being created or moved; try again")
}

impl Asker {
    /// Lets `enter` give the connection a seat; `None` if the room has ended.
    fn seat(
        &self,
        room: &Arc<HostedRoom>,
        enter: impl FnOnce(&mut Room) -> Result<ActorId, Error>,
    ) -> Option<Result<Answer, Error>> {
        let (connection, account) = (self.applicant.connection, self.account.clone());
        let seated =
            room.seat(self.hub.now(), (connection, account.as_deref()), &self.link, enter)?;
        let room = Arc::clone(room);
        Some(seated.map(|actor| Answer::Seated(Seated { room, actor, connection, account })))
    }

    /// Seats a newcomer in a room that is locked.
    fn admit(
        &self,
        hosted: &HostedRoom,
        room: &mut Room,
        join: &Join,
        filter: Option<&Filter>,
    ) -> Result<ActorId, Error> {
        // As late as can be: the process may have been paused since it found the room.
        self.hub.cluster().map_or(Ok(()), |cluster| cluster.check_lease(self.hub.now()))?;
        if !hosted.has_name() {
            return Err(elusive());
        }
        room.join(
            &self.applicant,
            &join.arrival,
            join.entrance(filter),
            Secret(self.hub.driver.random()),
        )
    }

    /// Asks a room that was there before for a seat; `None` if it has ended.
    pub(super) fn enter(
        &self,
        hosted: &Arc<HostedRoom>,
        join: &Join,
        filter: Option<&Filter>,
    ) -> Option<Result<Answer, Error>> {
        self.seat(hosted, |room| match room.repeat(&self.applicant, &join.arrival)? {
            Some(actor) => Ok(actor),
            None => self.admit(hosted, room, join, filter),
        })
    }

    pub(super) async fn create_with_code(&self, join: &Join) -> Result<Answer, Error> {
        for _ in 0..64 {
            let code = codes::from_random(self.hub.driver.random());
            match self.join_named(join, &code, JoinMode::Create).await {
                Err(error) if error.code == ErrorCode::RoomExists => {}
                result => return result,
            }
        }
        Err(Error::new(ErrorCode::ServerFull, "no room code is free; name the room"))
    }

    pub(super) async fn join_named(
        &self,
        join: &Join,
        name: &str,
        mode: JoinMode,
    ) -> Result<Answer, Error> {
        let directory = &self.hub.directory;
        let game = self.game();
        for _ in 0..LOOKS {
            self.hub.check_running()?;
            if let Some(hosted) = directory.find(&game, name) {
                let exists = || {
                    let why =
                        format!("a room named {name:?} exists; join it, or pick another name");
                    Error::new(ErrorCode::RoomExists, why)
                };
                let entered = match mode {
                    JoinMode::Create => self.seat(&hosted, |room| {
                        room.repeat(&self.applicant, &join.arrival)?.ok_or_else(exists)
                    }),
                    _ => self.enter(&hosted, join, None),
                };
                match entered {
                    Some(result) => return result,
                    None => directory.remove(&hosted.identity),
                }
                continue;
            }
            match self.locate_name(name).await? {
                Whereabouts::At(url) => return Ok(Answer::Redirect(url, Some(String::new()))),
                Whereabouts::Here => {}
                Whereabouts::Nowhere if mode == JoinMode::Join => {
                    self.check_no_other_version(name).await?;
                    let why =
                        format!("there is no room named {name:?}; check the name, or create it");
                    return Err(Error::new(ErrorCode::NoSuchRoom, why));
                }
                Whereabouts::Nowhere => {
                    if let Some(answer) = self.create(join, name).await? {
                        return Ok(answer);
                    }
                }
            }
        }
        Err(elusive())
    }

    /// Where in the cluster a room is that this relay does not have.
    async fn locate_name(&self, name: &str) -> Result<Whereabouts, Error> {
        let Some(cluster) = self.hub.cluster() else { return Ok(Whereabouts::Nowhere) };
        cluster.locate(Sought::Named(&self.game(), name)).await
    }

    /// Tells a player who finds no room of this name if another version of the game has one.
    async fn check_no_other_version(&self, name: &str) -> Result<(), Error> {
        let Applicant { app, app_version, .. } = &self.applicant;
        let version = match self.hub.cluster() {
            Some(cluster) => cluster.version_with(app, name).await?,
            None => self.hub.directory.version_with(app, name),
        };
        let Some(other) = version.filter(|version| version != app_version) else { return Ok(()) };
        self.applicant.check_room(Some(name))?;
        Err(version_mismatch(&other, app_version))
    }

    /// Creates a room with its first actor in it, or sends the client to a node that should; `None`
    /// if the name has just been taken.
    async fn create(&self, join: &Join, name: &str) -> Result<Option<Answer>, Error> {
        let Self { hub, applicant, .. } = self;
        applicant.check_room(Some(name))?;
        if names::fold(name).is_empty() {
            return Err(Error::invalid("a room name cannot be blank"));
        }
        // A few letters grow when they are composed, and the name must stay short enough to join by.
        let tidy = names::tidy(name);
        let name = if tidy.len() <= hub.limits.client.name { &tidy } else { name };
        if let Some(url) =
            hub.cluster().filter(|_| join.hint.is_none()).and_then(|cluster| cluster.place())
        {
            return Ok(Some(Answer::Redirect(url, Some(String::new()))));
        }
        hub.budget.pressure(self.account.as_deref()).admit("another room")?;
        let slot = hub.rooms.take(applicant.origin)?;
        let identity = Arc::new(Identity {
            id: Uuid::from_bytes(hub.driver.random()),
            app: applicant.app.clone(),
            app_version: applicant.app_version.clone(),
            name: name.to_owned(),
            coded: join.room.is_none(),
        });
        let _claim = match hub.cluster() {
            Some(cluster) => match cluster.claim(&identity).await? {
                None => return Ok(None),
                claim => claim,
            },
            None => None,
        };

        let stage = hub.stage.read();
        stage.check()?;
        let room = Room::new(
            hub.now(),
            Arc::clone(&identity),
            Arc::clone(&hub.limits),
            &join.room_options(),
        );
        let (hosted, mut has_name) = (HostedRoom::new(hub, room, slot), false);
        // Under the room's lock, so that whoever finds it comes in behind its creator.
        let seated = self.seat(&hosted, |room| {
            has_name = hub.directory.insert(&hosted);
            let open = |room: &mut Room| {
                has_name.then_some(()).ok_or_else(elusive)?;

                room.furnish(applicant, &join.room_properties, hub.hooks.as_ref())?;
                join.matching
                    .iter()
                    .try_for_each(|matching| room.check_findable(&matching.filter))?;
                self.admit(&hosted, room, join, None)
            };
            open(room).inspect_err(|why| room.close(why))
        });
        if !has_name {
            return Ok(None);
        }
        let answer = seated.ok_or_else(room_failed)??;
        tracing::info!(app = applicant.app.as_str(), room = name, "room created");
        hub.driver.run_room(hosted);
        Ok(Some(answer))
    }

    /// Lets `enter` seat the applicant in the room that `ticket` is for.
    pub(super) async fn present(
        &self,
        ticket: &Ticket,
        enter: impl FnOnce(&mut Room) -> Result<ActorId, Error>,
    ) -> Result<Answer, Error> {
        let gone = || Error::new(ErrorCode::RoomGone, "this ticket's room has closed; join anew");
        let id = room_of(ticket)?;
        for _ in 0..LOOKS {
            if let Some(room) = self.hub.directory.with_id(id) {
                return self.seat(&room, enter).ok_or_else(gone)?;
            }
            match self.hub.cluster().ok_or_else(gone)?.locate(Sought::Id(id)).await? {
                Whereabouts::At(url) => return Ok(Answer::Redirect(url, None)),
                Whereabouts::Nowhere => return Err(gone()),
                Whereabouts::Here => {}
            }
        }
        Err(elusive())
    }
}
