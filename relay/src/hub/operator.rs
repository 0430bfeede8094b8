//! What the relay's operator can see of its rooms, and do to them.

use std::sync::Arc;

use roomwire_protocol::{ActorId, Ban, Error, ErrorCode};

use super::{HostedRoom, Hub};
use crate::room::Room;
use crate::{NodeReport, RoomReport, RoomSummary, Usage};

/// The longest announcement, in bytes.
const ANNOUNCEMENT: usize = 1024;

/// Who players are told has removed them.
const OPERATOR: &str = "the relay's operator";

impl Hub {
    /// The state of one room.
    pub fn room(&self, app: &str, name: &str) -> Option<RoomReport> {
        self.directory.named(app, name)?.read(Room::report).map(|make| make())
    }

    /// Up to `limit` rooms, in the order of app id and name, from behind the one named `after`.
    /// Rooms of several versions that share a name are named `NAME@VERSION`.
    /// This looks at every room, so it is not for a thread that runs them.
    pub fn rooms(&self, after: Option<(&str, &str)>, limit: usize) -> Vec<RoomSummary> {
        let qualified = self.directory.qualified_names();
        let all = self.directory.all();
        let mut rooms = Vec::with_capacity(all.len());
        for room in &all {
            let (app, name) = room.identity.key();
            let key = (app, qualified.get(&room.identity.id).map_or(name, String::as_str));
            if Some(key) > after {
                rooms.push((key, room));
            }
        }
        // With some to spare, for those that end meanwhile.
        let wanted = limit.saturating_mul(2);
        if wanted < rooms.len() {
            rooms.select_nth_unstable_by_key(wanted, |&(key, _)| key);
            rooms.truncate(wanted);
        }
        rooms.sort_unstable_by_key(|&(key, _)| key);
        let summaries = rooms.iter().filter_map(|&((_, name), room)| {
            let summary = room.with(self.now(), |room| room.summary())?;
            Some(RoomSummary { name: name.to_owned(), ..summary })
        });
        summaries.take(limit).collect()
    }

    /// Whether it has space for another room.
    #[cfg_attr(not(feature = "cluster"), allow(dead_code))]
    pub(crate) fn accepts_rooms(&self) -> bool {
        let Usage { rooms, connections, .. } = self.usage();
        self.readiness().and(self.budget.pressure(None).admit("a room")).is_ok()
            && rooms < self.limits.rooms
            && connections < self.limits.connections
    }

    /// The relays of its cluster, this one included; none if it is not in one.
    pub fn nodes(&self) -> Vec<NodeReport> {
        self.cluster().map(|cluster| cluster.nodes()).unwrap_or_default()
    }

    /// One room, to act on.
    pub fn operate(&self, app: &str, name: &str) -> Result<Operated<'_>, Error> {
        let room = self.directory.named(app, name).ok_or_else(|| no_such_room(app, name))?;
        Ok(Operated { hub: self, room })
    }

    /// Sends a line to the actors of all rooms, on every node of the cluster.
    pub fn announce(&self, text: &str) -> Result<(), Error> {
        check_announcement(text)?;
        if let Some(cluster) = self.cluster() {
            cluster.announce(text)?;
        }
        self.announce_here(text);
        Ok(())
    }

    pub(crate) fn announce_here(&self, text: &str) {
        for room in self.directory.all() {
            room.with(self.now(), |room| room.announce(text));
        }
    }
}

fn check_announcement(text: &str) -> Result<(), Error> {
    if (1..=ANNOUNCEMENT).contains(&text.len()) {
        return Ok(());
    }
    Err(Error::invalid(format!("an announcement has 1 to {ANNOUNCEMENT} bytes")))
}

fn no_such_room(app: &str, name: &str) -> Error {
    Error::new(ErrorCode::NoSuchRoom, format!("the app {app:?} has no room {name:?} here"))
}

/// A room that the operator has picked. If it ends, a later one of its name is not this.
pub struct Operated<'a> {
    hub: &'a Hub,
    room: Arc<HostedRoom>,
}

impl Operated<'_> {
    /// What tells it from earlier and later rooms of its name.
    pub fn id(&self) -> String {
        self.room.identity.id.simple().to_string()
    }

    /// Its state.
    pub fn report(&self) -> Result<RoomReport, Error> {
        self.act(|room| room.report()).map(|make| make())
    }

    /// Removes an actor as its master could.
    pub fn kick(&self, actor: ActorId) -> Result<(), Error> {
        self.act(|room| room.remove(actor, OPERATOR))?
    }

    /// Bans a player as its master could.
    pub fn ban(&self, actor: ActorId) -> Result<Ban, Error> {
        self.act(|room| room.ban(actor, OPERATOR))?
    }

    /// What [`Operated::ban`] would do now.
    pub fn preview_ban(&self, actor: ActorId) -> Result<Ban, Error> {
        self.act(|room| room.preview_ban(actor))?
    }

    /// Lifts the ban of the player who was this actor.
    pub fn unban(&self, actor: ActorId) -> Result<(), Error> {
        self.act(|room| room.unban(actor))?
    }

    /// Ends it, and disconnects its actors with `room_closed`.
    pub fn close(&self) -> Result<(), Error> {
        let why = Error::new(ErrorCode::RoomClosed, format!("{OPERATOR} closed the room"));
        self.act(|room| room.close(&why))
    }

    /// Sends a line to its actors.
    pub fn announce(&self, text: &str) -> Result<(), Error> {
        check_announcement(text)?;
        self.act(|room| room.announce(text))
    }

    fn act<T>(&self, act: impl FnOnce(&mut Room) -> T) -> Result<T, Error> {
        let (app, name) = self.room.identity.key();
        self.room.with(self.hub.now(), act).ok_or_else(|| no_such_room(app, name))
    }
}
