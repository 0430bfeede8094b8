//! One visit to a room, and the stored ticket that outlasts it.

use std::rc::Rc;
use std::time::Duration;

use roomwire::{Client, Config, Error, Join, LinkConditions, Room, RoomOptions};

use crate::game::Game;
use crate::invitation;
use crate::net::{self, APP, JoinOptions};
use crate::options::Options;
use crate::platform::{self, Seat, SeatSlot};
use crate::sim::{Catalog, Intent};

/// Where players meet who name no room.
pub const DEFAULT_ROOM: &str = "bootcamp";

/// Which room to enter, and how.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The relay's address.
    pub relay: String,
    /// The room's name; blank until the relay has chosen a code.
    pub room: String,
    /// The player's name.
    pub name: String,
    /// The way in, if no seat is held there.
    pub join: Join,
    /// What to create the room with, if a later try finds it gone. A guest does not.
    pub creates: Option<RoomOptions>,
    /// The password in `join`; blank for none.
    pub password: String,
    /// How many bots to ask for.
    pub bots: Option<u8>,
}

impl Plan {
    /// Joins a room, and creates it if need be.
    pub fn meet(relay: &str, room: &str, name: &str) -> Self {
        let room = if room.trim().is_empty() { DEFAULT_ROOM } else { room.trim() };
        let join = Join::or_create(room).options(net::room_options());
        Self {
            relay: relay.into(),
            room: room.into(),
            name: name.into(),
            join,
            creates: Some(net::room_options()),
            password: String::new(),
            bots: None,
        }
    }

    /// Joins a room that is there already.
    pub fn visit(relay: &str, room: &str, name: &str) -> Self {
        Self { join: Join::existing(room), creates: None, ..Self::meet(relay, room, name) }
    }

    /// Follows a link or the flags. These may open a room by name, but never under a code, which
    /// would make a public room in the place of a private one.
    pub fn follow(relay: &str, room: &str, name: &str) -> Self {
        if invitation::may_be_code(room) {
            Self::visit(relay, room, name)
        } else {
            Self::meet(relay, room, name)
        }
    }

    /// The way back into the room that this has led to, which by now has a name. If that makes the
    /// room again, a private one stays private.
    fn again(&self, room: &Room) -> Self {
        let is_visible = room.settings().visible;
        let room = room.name();
        let recreate =
            |options: RoomOptions| Join::or_create(room).options(options.visible(is_visible));
        let join = self.creates.clone().map_or_else(|| Join::existing(room), recreate);
        Self { room: room.into(), join, ..self.clone() }.with_password(&self.password)
    }

    /// Makes a page's address lead to this room, so that a reload comes back to it.
    fn show_in_address(&self) {
        let Some(page) = platform::page() else { return };
        let relay = if self.relay == page.relay { "" } else { &self.relay };
        platform::set_room_in_address(&self.room, relay);
    }

    /// The same with a password, unless that is blank.
    pub fn with_password(self, password: &str) -> Self {
        match password {
            "" => self,
            _ => Self { join: self.join.password(password), password: password.into(), ..self },
        }
    }
}

/// A game on its way into a room, or in one.
pub struct Session {
    /// The game.
    pub game: Game,
    /// How it got here, and would again.
    pub plan: Plan,
    /// How much worse the link is being made.
    pub link: Option<LinkConditions>,
    slot: Option<SeatSlot>,
    has_stored: bool,
    last_update: Duration,
    longest_pause: Duration,
}

impl Session {
    /// Starts connecting. A seat that this player holds in that room is taken back.
    pub fn start(plan: Plan, options: &Options, catalog: Rc<Catalog>) -> Result<Self, Error> {
        let is_held_here = |seat: &Seat| {
            let relays = [&seat.relay, &plan.relay].map(|relay| invitation::link(relay, ""));
            // The relay reads a code however it is typed, and a tab has one seat whatever its name.
            let as_code = roomwire_protocol::names::as_code(&plan.room);
            relays[0] == relays[1]
                && (seat.room == plan.room || seat.room == as_code)
                && (seat.name == plan.name || platform::page().is_some())
        };
        let slot = SeatSlot::claim(is_held_here);
        let ticket = slot.as_ref().ok().and_then(SeatSlot::seat).map(|seat| seat.ticket.clone());
        let entry = JoinOptions {
            ticket,
            bots: plan.bots,
            round: options.round,
            ..JoinOptions::new(&plan.name, plan.join.clone())
        };

        let client = Client::connect(
            options.link.into_iter().fold(Config::new(&plan.relay, APP), Config::link),
        )?;
        let mut game =
            Game::join(client, catalog, entry, macroquad::miniquad::date::now().to_bits())?;
        let slot = slot.inspect_err(|error| game.net.chat.notice(&cannot_store(error))).ok();
        Ok(Self {
            game,
            plan,
            link: options.link,
            slot,
            has_stored: false,
            last_update: platform::now(),
            longest_pause: Duration::ZERO,
        })
    }

    /// Runs a frame, and keeps the stored ticket up to date.
    pub fn update(&mut self, intent: Intent, dt: f32) {
        let now = platform::now();
        let pause = now - std::mem::replace(&mut self.last_update, now);
        self.longest_pause = self.longest_pause.max(pause);
        self.game.update(intent, dt);
        let net = &mut self.game.net;
        if let Some(room) = net.client.room().filter(|_| !self.has_stored) {
            self.has_stored = true;
            self.plan = self.plan.again(room);
            self.plan.show_in_address();
            let Plan { relay, room: name, name: player, .. } = self.plan.clone();
            let seat = Seat { relay, room: name, name: player, ticket: room.ticket().clone() };
            if let Some(Err(error)) = self.slot.as_mut().map(|slot| slot.store(seat)) {
                net.chat.notice(&cannot_store(&error));
            }
        }
        if net.ended().is_some() && net.has_lost_seat() {
            self.forget_seat();
        }
    }

    /// Whether the game has gone without frames for long enough to miss the deadlines of a first
    /// connection, as in a link that was opened in a background tab.
    pub fn was_held_up(&self) -> bool {
        self.longest_pause > Duration::from_secs(2)
    }

    /// Moves on to the link conditioner's next preset, and after the last to none.
    pub fn cycle_link(&mut self) {
        let mut presets = LinkConditions::PRESETS.iter().map(|&(_, preset)| preset);
        if self.link.is_some() {
            presets.find(|&preset| Some(preset) == self.link);
        }
        self.link = presets.next();
        self.game.net.client.set_link(self.link);
    }

    /// The name of the preset.
    pub fn link_name(&self) -> &'static str {
        let preset = LinkConditions::PRESETS.iter().find(|&&(_, preset)| Some(preset) == self.link);
        preset.map_or("off", |&(name, _)| name)
    }

    /// Frees the seat, and the soldier with it. One that has not been taken back yet stays held.
    pub fn leave(mut self) {
        platform::set_room_in_address("", "");
        if self.has_stored { self.forget_seat() } else { self.put_away() }
    }

    /// Disconnects, and keeps the seat for a restart.
    pub fn put_away(mut self) {
        if self.slot.is_some() {
            self.game.net.client.suspend();
        }
    }

    fn forget_seat(&mut self) {
        // A ticket that stays behind costs only a refusal, after which the game joins afresh.
        let _ = self.slot.take().map(|mut slot| slot.clear());
    }
}

/// A seat that some earlier run of the game still holds.
pub fn held_seat() -> Option<Seat> {
    SeatSlot::claim(|_| true).ok()?.seat().cloned()
}

fn cannot_store(error: &std::io::Error) -> String {
    format!("Your seat will not survive a restart: {error}")
}
