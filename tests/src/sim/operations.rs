//! What the games do: every kind of call that the SDK has.

use roomwire::{
    ActorId, Cache, CacheFilter, ErrorCode, Filter, Group, Join, Owner, Properties, RoomOptions,
    State, Target, Value,
};

use super::game::Purpose;
use super::history::{KEPT, MOVEMENT, PASSING, REPLACEABLE};
use super::{ROOMS, Simulation, ms};

impl Simulation {
    pub(super) fn operate(&mut self, index: usize) {
        match self.games[index].client.state() {
            State::Suspended if self.rng.u8(..10) == 0 => self.games[index].client.reconnect_now(),
            State::Connected | State::Disconnected | State::Leaving if self.rng.u8(..4) == 0 => {
                self.enter(index)
            }
            State::Connecting if self.rng.bool() => self.enter(index),
            _ => match self.rng.u8(..100) {
                0..35 => self.raise(index),
                35..55 => self.write(index),
                55..88 => self.handle_objects(index),
                _ => self.manage(index),
            },
        }
        if self.rng.bool() {
            self.games[index].client.flush();
        }
    }

    fn enter(&mut self, index: usize) {
        let rng = &mut self.rng;
        let game = &mut self.games[index];
        let name = ROOMS[usize::from(rng.u8(..6) == 0)];
        let join = match rng.u8(..20) {
            0 => Join::with_code(),
            1 => Join::create(name),
            2 => Join::existing(name),
            3 | 4 if let Some(ticket) = game.ticket.clone() => {
                return game.reclaim(ticket, &mut self.history);
            }
            _ => Join::or_create(name),
        };
        let result = game.client.enter(join.options(self.options.clone()));
        game.expect(result.map(Some), Purpose::Other);
    }

    /// Mostly an actor in the room, and sometimes one that is not.
    pub(super) fn some_actor(&mut self, index: usize) -> ActorId {
        let room = self.games[index].client.room();
        let known = room.and_then(|room| room.actors().nth(self.rng.usize(..=room.actors().len())));
        known.map_or(ActorId(self.rng.u32(1..20)), |actor| actor.id())
    }

    fn raise(&mut self, index: usize) {
        let target = match self.rng.u8(..10) {
            0 => Target::Master,
            1 => Target::Actors(vec![self.some_actor(index), self.some_actor(index)]),
            2 => Target::Group(Group(self.rng.u16(..2))),
            3 | 4 => Target::All,
            _ => Target::Others,
        };
        let rng = &mut self.rng;
        let game = &mut self.games[index];
        let (code, cache) = match rng.u8(..12) {
            0 => (KEPT, Some(Cache::append().owned_by_room().outlives_level())),
            1 => (REPLACEABLE, Some(Cache::append())),
            2 => (REPLACEABLE, Some(Cache::keyed(rng.u8(..3).to_string()))),
            3..6 => (MOVEMENT, None),
            _ => (PASSING, None),
        };
        for _ in 0..[1, 1, 1, 1, 1, 1, 3, 20][rng.usize(..8)] {
            let size = [0, 0, 0, 0, 100, 100, 1500, 2100][rng.usize(..8)].min(self.largest);
            game.raise(code, target.clone(), cache.clone(), size, &mut self.history);
        }
    }

    fn write(&mut self, index: usize) {
        let other = self.some_actor(index);
        let rng = &mut self.rng;
        let game = &mut self.games[index];
        let value = match rng.u8(..6) {
            0 => Value::Nil,
            1 => Value::from("x".repeat(rng.usize(..1900).min(self.largest))),
            _ => Value::from(rng.u8(..3)),
        };
        let patch = Properties::new().with(["a", "b", "c"][rng.usize(..3)], value);
        let client = &mut game.client;
        let result = match rng.u8(..8) {
            0 | 1 => return game.set_mood(rng.u8(..3)),
            2 => return game.increment(),
            3 => client.set_properties(patch),
            4 => client.set_properties_if(patch, Properties::new().with("a", 1)).map(Some),
            5 => client.write(Owner::Room, patch).map(Some),
            6 => client.write(other, patch).map(Some),
            _ => client.write(other, Properties::new().with("mood", 9)).map(Some),
        };
        game.expect(result, Purpose::Other);
    }

    fn manage(&mut self, index: usize) {
        let other = self.some_actor(index);
        let rng = &mut self.rng;
        let game = &mut self.games[index];
        let client = &mut game.client;
        let group = [Group(rng.u16(..2))];
        let result = match rng.u8(..40) {
            0 | 1 => return game.leave(),
            2 if rng.u8(..4) == 0 => client.ban(other).map(Some),
            2 if let Some(ban) = client.room().and_then(|room| room.bans().first()) => {
                client.unban(ban.actor).map(Some)
            }
            2 => client.kick(other).map(Some),
            3 => return client.suspend(),
            4 => return client.reconnect_now(),
            5..9 => client.set_master(other).map(Some),
            9..12 => client
                .set_options(RoomOptions::default().open(rng.u8(..4) > 0).visible(rng.bool()))
                .map(Some),
            12..14 => client
                .set_options(RoomOptions::default().stall_after(ms(rng.u64(..3) * 1000)))
                .map(Some),
            14..17 => client.declare_loading(ms(rng.u64(..4000))).map(Some),
            17..19 => client.list_rooms().map(Some),
            19..21 => client.watch_rooms(Filter::free_seats(rng.u32(..2))).map(Some),
            21..25 => client.remove_cached(CacheFilter::all().code(REPLACEABLE)).map(Some),
            25..27 => client
                .remove_cached(CacheFilter::all().code(REPLACEABLE).sender(other).key("1"))
                .map(Some),
            27..35 => client.subscribe(group),
            _ => client.unsubscribe(group),
        };
        game.expect(result, Purpose::Other);
    }
}

/// Whether a call may fail at once with this code.
pub(super) fn is_fair_refusal(code: &ErrorCode) -> bool {
    use ErrorCode::*;
    matches!(
        code,
        AlreadyInRoom | Forbidden | Invalid | NoSuchObject | NotInRoom | QueueFull | TooLarge
    )
}
