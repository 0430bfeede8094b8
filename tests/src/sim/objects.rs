//! What the games do with objects.

use roomwire::{
    Cache, Callee, Group, ObjectId, Properties, Rpc, Spawn, SyncMode, Target, Transfer,
};
use serde::{Deserialize, Serialize};

use super::Simulation;
use super::game::Purpose;
use super::history::{CALL, Outcome};

/// A call, which carries its place in the history.
#[derive(Serialize, Deserialize)]
pub(super) struct Poke(pub(super) usize);

impl Rpc for Poke {
    const CODE: u16 = CALL;
}

impl Simulation {
    fn some_state(&mut self) -> (u8, u8, String) {
        let length = [0, 0, 0, 0, 3, 600][self.rng.usize(..6)].min(self.largest);
        (self.rng.u8(..3), self.rng.u8(..), "s".repeat(length))
    }

    /// Mostly one of the game's own.
    fn some_object(&mut self, index: usize) -> Option<ObjectId> {
        let room = self.games[index].client.room()?;
        let wants_own = self.rng.u8(..4) > 0;
        let fits: Vec<_> = room
            .objects()
            .map(|object| object.id())
            .filter(|&id| room.has_state_authority(id) == wants_own)
            .collect();
        self.rng.choice(fits)
    }

    pub(super) fn handle_objects(&mut self, index: usize) {
        let state = self.some_state();
        let other = self.some_actor(index);
        let Some(id) = self.some_object(index).filter(|_| self.rng.u8(..12) > 0) else {
            return self.spawn(index, &state);
        };
        let rng = &mut self.rng;
        let game = &mut self.games[index];
        let client = &mut game.client;
        let result = match rng.u8(..100) {
            0..45 => client.set_state(id, &state).map(|()| None),
            45..48 => client.teleport(id, &state).map(|()| None),
            48..54 => client.set_object_property(id, "p", rng.bool().then_some(state.0)),
            54..56 => client
                .write_if(id, Properties::new().with("p", 1), Properties::new().with("p", 0))
                .map(Some),
            56..60 => client.despawn(id).map(Some),
            60..64 => {
                let result = client.take(id).map(Some);
                let purpose =
                    game.current_stay().map_or(Purpose::Other, |stay| Purpose::Take(stay, id));
                return game.expect(result, purpose);
            }
            64..72 => client.claim(id).map(Some),
            72..76 => client.give(id, rng.bool().then_some(other)).map(Some),
            76..78 => client.give_input(id, rng.bool().then_some(other)).map(Some),
            78..81 => client.take_input(id).map(Some),
            81..83 => client.release_input(id).map(Some),
            83..88 => client.set_group(id, rng.bool().then(|| Group(rng.u16(..2)))).map(Some),
            88 => client.change_level(Properties::new().with("map", state.1)).map(Some),
            _ => return self.call(index, id, other),
        };
        game.expect(result, Purpose::Other);
    }

    fn spawn(&mut self, index: usize, state: &(u8, u8, String)) {
        let moved = self.some_state();
        let rng = &mut self.rng;
        let game = &mut self.games[index];
        let mut spawn = Spawn::new("thing", state)
            .sync(
                [
                    SyncMode::Off,
                    SyncMode::Reliable,
                    SyncMode::Reliable,
                    SyncMode::Unreliable,
                    SyncMode::Unreliable,
                ][rng.usize(..5)],
            )
            .transfer(
                [Transfer::Fixed, Transfer::OnRequest, Transfer::Takeover, Transfer::Takeover]
                    [rng.usize(..4)],
            );
        let extras: [fn(Spawn) -> Spawn; 8] = [
            Spawn::open_input,
            Spawn::owned_by_room,
            Spawn::outlives_owner,
            Spawn::outlives_level,
            Spawn::pickup,
            |spawn| spawn.key("the one"),
            |spawn| spawn.group(Group(0)),
            |spawn| spawn.properties(Properties::new().with("p", 0)),
        ];
        for extra in extras {
            if rng.u8(..3) == 0 {
                spawn = extra(spawn);
            }
        }
        let result = game.client.spawn(spawn);
        if let (Ok((id, _)), true) = (&result, rng.bool()) {
            let moved = game.client.set_state(*id, &moved);
            game.expect(moved.map(|()| None), Purpose::Other);
        }
        game.expect(result.map(|(_, request)| Some(request)), Purpose::Other);
    }

    fn call(&mut self, index: usize, id: ObjectId, other: roomwire::ActorId) {
        let rng = &mut self.rng;
        let game = &mut self.games[index];
        // Who has a role when a call arrives is not known here, just as for the master.
        let (callee, target) = match rng.u8(..7) {
            6 => (Callee::Master, Target::Master),
            0 => (Callee::StateAuthority, Target::Master),
            1 => (Callee::InputAuthority, Target::Master),
            2 => (other.into(), other.into()),
            3 => (Callee::All, Target::All),
            _ => (Callee::Others, Target::Others),
        };
        let number = self.history.note_sent(game.id, game.current_stay(), CALL, target);
        let caching = rng.u8(..4);
        self.history.sent[number].is_cached = caching < 2;
        self.history.sent[number].is_for_master = callee == Callee::Master;
        let result = match caching {
            0 => game.client.call_cached(id, &Poke(number), callee, Cache::keyed("poke")),
            1 => game.client.call_cached(
                id,
                &Poke(number),
                callee,
                Cache::keyed("poke").owned_by_room(),
            ),
            _ => game.client.call(id, &Poke(number), callee),
        };
        if result.is_err() {
            self.history.sent[number].outcome = Outcome::Refused;
        }
        game.expect(result.map(Some), Purpose::Event(number));
    }
}
