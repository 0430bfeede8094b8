//! What the relay's operator can see of its rooms, and do to them.

use roomwire_protocol::{ActorId, Ban, Error, ErrorCode};

use super::Hub;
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

    /// Removes an actor as its master could.
    pub fn kick(&self, app: &str, name: &str, actor: ActorId) -> Result<(), Error> {
        self.operate(app, name, |room| room.remove(actor, OPERATOR))?
    }

    /// Bans a player as its master could. The ban says whom else it removed, and whether it holds.
    pub fn ban(&self, app: &str, name: &str, actor: ActorId) -> Result<Ban, Error> {
        self.operate(app, name, |room| room.ban(actor, OPERATOR))?
    }

    /// Lifts the ban of the player who was this actor.
    pub fn unban(&self, app: &str, name: &str, actor: ActorId) -> Result<(), Error> {
        self.operate(app, name, |room| room.unban(actor))?
    }

    /// Ends a room, and disconnects its actors with `room_closed`.
    pub fn close_room(&self, app: &str, name: &str) -> Result<(), Error> {
        let why = Error::new(ErrorCode::RoomClosed, "the relay's operator closed the room");
        self.operate(app, name, |room| room.close(&why))
    }

    /// Sends a line to the actors of one room, named by app id and name, or of all.
    pub fn announce(&self, room: Option<(&str, &str)>, text: &str) -> Result<(), Error> {
        if !(1..=ANNOUNCEMENT).contains(&text.len()) {
            return Err(Error::invalid(format!("an announcement has 1 to {ANNOUNCEMENT} bytes")));
        }
        let Some((app, name)) = room else {
            for room in self.directory.all() {
                room.with(self.now(), |room| room.announce(text));
            }
            return Ok(());
        };
        self.operate(app, name, |room| room.announce(text))
    }

    fn operate<T>(
        &self,
        app: &str,
        name: &str,
        act: impl FnOnce(&mut Room) -> T,
    ) -> Result<T, Error> {
        let done = self.directory.named(app, name).and_then(|room| room.with(self.now(), act));
        done.ok_or_else(|| {
            Error::new(ErrorCode::NoSuchRoom, format!("the app {app:?} has no room {name:?} here"))
        })
    }
}
