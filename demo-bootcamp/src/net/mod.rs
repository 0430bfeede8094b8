//! The game in its room: what is sent, and what is made of all that comes back.
//!
//! | Read | For |
//! |---|---|
//! | [`wire`] | Every message and state |
//! | [`objects`], [`soldiers`] | Objects as entities; publishing and showing a soldier |
//! | [`authority`], [`takeover`], [`roster`] | Who runs what, and who spawns it |
//! | [`shots`], [`history`], [`referee`], [`scores`] | From a trigger to the scoreboard |
//!
//! A send fails only when the queue is full, after a long time offline. The systems let that pass:
//! they set each state and property again in the next frame, and a shot that old is not missed.

pub mod assignment;
pub mod authority;
pub mod chat;
pub mod history;
pub mod objects;
mod pending_requests;
pub mod referee;
pub mod roster;
pub mod scores;
pub mod shots;
pub mod soldiers;
pub mod takeover;
pub mod text;
pub mod wire;

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use hecs::Entity;
use roomwire::motion::Timeline;
use roomwire::{Client, Error, ErrorCode, Event, Join, ObjectId, RequestId, RoomOptions, Ticket};

use crate::sim::Catalog;
use chat::ChatLog;
use pending_requests::PendingRequests;
use referee::Referee;

/// The app id. Clients with another one never meet Bootcamp's.
pub const APP: &str = "bootcamp";

/// The seats of a room, unless its host chooses, and the most that a host can choose.
pub const SEATS: u32 = 16;

/// The most bots in a room.
pub const MOST_BOTS: u8 = 15;

/// How long a dropped player's seat and soldier are held.
pub const SEAT_HELD_FOR: Duration = Duration::from_secs(600);

/// The options of a room that Bootcamp creates.
pub fn room_options() -> RoomOptions {
    RoomOptions::default().max_actors(SEATS).actor_ttl(SEAT_HELD_FOR)
}

/// How to get into a room, and what to ask of it.
#[derive(Clone, Debug)]
pub struct JoinOptions {
    /// The player's name; blank means "Player N".
    pub name: String,
    /// A seat to take back. If it is gone, `join` is next.
    pub ticket: Option<Ticket>,
    /// The way to a new seat.
    pub join: Join,
    /// How many bots the match should have; `None` leaves that as it is.
    pub bots: Option<u8>,
    /// The length of a round, if this game is the one to start the match.
    pub round: Duration,
}

impl JoinOptions {
    /// A new seat, with default options.
    pub fn new(name: &str, join: Join) -> Self {
        Self { name: name.into(), ticket: None, join, bots: None, round: Duration::from_secs(180) }
    }
}

/// The connection, and what the systems remember about the room.
pub struct Net {
    /// The SDK's client.
    pub client: Client,
    /// The room as it is shown: each sender a little in the past.
    pub timeline: Timeline,
    /// What has been said.
    pub chat: ChatLog,
    /// What came in this frame. The game's rules act on these.
    pub arrived: Vec<Event>,
    /// What the timeline has reached in this frame. Sounds and visual effects are played from
    /// these.
    pub shown: Vec<Event>,
    /// `None` for an object that could not be built.
    entities: BTreeMap<ObjectId, Option<Entity>>,
    catalog: Rc<Catalog>,
    pending_requests: PendingRequests,
    referee: Option<Referee>,
    join_options: JoinOptions,
    entering: RequestId,
    ended: Option<Error>,
    has_lost_seat: bool,
}

impl Net {
    pub(crate) fn enter(
        mut client: Client,
        catalog: Rc<Catalog>,
        mut join_options: JoinOptions,
    ) -> Result<Self, Error> {
        join_options.name = text::clean(join_options.name.trim(), text::LONGEST_NAME);
        // Set before the join, these travel with it, so nobody sees a nameless player arrive.
        client.set_property(wire::NAME, &join_options.name)?;
        client.set_property(wire::KEYS, 0)?;
        let entering = match join_options.ticket.clone() {
            Some(ticket) => client.reclaim(ticket)?,
            None => client.enter(join_options.join.clone())?,
        };
        Ok(Self {
            client,
            timeline: Timeline::new(),
            chat: ChatLog::default(),
            arrived: Vec::new(),
            shown: Vec::new(),
            entities: BTreeMap::new(),
            catalog,
            pending_requests: PendingRequests::default(),
            referee: None,
            join_options,
            entering,
            ended: None,
            has_lost_seat: false,
        })
    }

    pub(crate) fn receive(&mut self) {
        self.arrived = self.client.update();
        self.shown = self.timeline.advance(&self.client, &self.arrived);
        self.pending_requests.follow(&self.arrived, self.client.room_time());
        let mut refusal = None;
        let mut disconnect = None;
        for event in &self.arrived {
            match event {
                Event::Joined { .. } => {
                    self.join_options.ticket = None;
                    self.has_lost_seat = false;
                }
                Event::Failed { request, error, .. } if *request == self.entering => {
                    refusal = Some(error.clone());
                }
                Event::Disconnected { error, .. } => disconnect = Some(error.clone()),
                _ => {}
            }
        }
        let error = disconnect.or(refusal);
        self.has_lost_seat |= error
            .as_ref()
            .is_some_and(|error| is_stale(error) || error.code == ErrorCode::Shutdown);
        match error {
            // The stored seat is gone, so join as a new player.
            Some(error) if is_stale(&error) && self.join_options.ticket.take().is_some() => {
                match self.client.enter(self.join_options.join.clone()) {
                    Ok(request) => self.entering = request,
                    Err(error) => self.ended = Some(error),
                }
            }
            Some(error) => _ = self.ended.get_or_insert(error),
            None => {}
        }
    }

    /// Whether the player has a seat.
    pub fn is_seated(&self) -> bool {
        self.ended.is_none() && self.client.room().is_some()
    }

    /// Why the game is over or never began, if so.
    pub fn ended(&self) -> Option<&Error> {
        self.ended.as_ref()
    }

    /// Whether a stored ticket is of no more use: the relay has refused it, or the seat has ended.
    pub fn has_lost_seat(&self) -> bool {
        self.has_lost_seat
    }

    /// Asks the referee for this many bots.
    pub fn ask_for_bots(&mut self, count: u8) {
        self.join_options.bots = Some(count);
    }

    /// The entity that stands for an object.
    pub fn entity(&self, object: ObjectId) -> Option<Entity> {
        *self.entities.get(&object)?
    }
}

/// Whether an error says that a ticket will never work again.
fn is_stale(error: &Error) -> bool {
    use ErrorCode::{Banned, InvalidTicket, Kicked, RoomGone, SeatExpired};
    matches!(error.code, InvalidTicket | SeatExpired | RoomGone | Kicked | Banned)
}
