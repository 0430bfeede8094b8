//! One player's game: receive, move, send.

use macroquad::math::Vec3;
use roomwire::{ActorId, Client, Error, Event, RequestId, RoomOptions};

use super::events::{Chat, Movement, Shot};
use super::remote::Remotes;
use super::{ChatLog, SEATS, properties, text};
use crate::sim::{Intent, Player, Soldier};

/// A seat in a room, and the world as it looks from there.
#[derive(Debug)]
pub struct Game {
    client: Client,
    join: RequestId,
    name: String,
    player: Option<Player>,
    remotes: Remotes,
    others: Vec<Soldier>,
    chat: ChatLog,
    ended: Option<Error>,
}

impl Game {
    /// Asks for a seat in `room`, which is created if need be. A blank name becomes "Player N".
    pub fn join(mut client: Client, room: &str, name: &str) -> Result<Self, Error> {
        let name = text::clean(name.trim(), text::LONGEST_NAME);
        // Set before the join, it travels with it, so the others can announce us by name.
        client.set_property(properties::NAME, &name)?;
        let join = client.join_or_create(room, RoomOptions::default().max_actors(SEATS))?;
        let (player, remotes, others, chat, ended) = Default::default();
        Ok(Self { client, join, name, player, remotes, others, chat, ended })
    }

    /// Runs one frame of `dt` seconds.
    pub fn update(&mut self, intent: &Intent, dt: f32) {
        self.receive(dt);
        let Some(player) = self.player.as_mut().filter(|_| self.ended.is_none()) else { return };
        let shot = player.advance(intent, self.others.iter().map(Soldier::bounds), dt);
        // Sending fails when the queue is full after a long time offline. The next frame sets the
        // properties again, and a shot that old is not missed.
        let _ = send(&mut self.client, player.soldier(), shot);
        for line in &intent.say {
            if let Err(error) = self.chat.say(&mut self.client, line) {
                self.chat.add(None, &format!("Not sent: {error}"));
            }
        }
        self.client.flush();
    }

    fn receive(&mut self, dt: f32) {
        let events = self.client.update();
        if let Some(room) = self.client.room() {
            self.remotes.advance(room, dt);
        }
        events.into_iter().for_each(|event| self.handle(event));
        if let Some(room) = self.client.room() {
            self.others = self.remotes.soldiers(room, self.client.room_time());
        }
    }

    fn handle(&mut self, event: Event) {
        match event {
            Event::Joined { actor, .. } => {
                let name = properties::name_or_number(&self.name, actor);
                self.player = Some(Player::spawn(actor, name));
            }
            Event::Raised(raised) if raised.is::<Chat>() => {
                if let Ok(Chat(line)) = raised.decode() {
                    self.chat.add(Some(self.name_of(raised.sender)), &line);
                }
            }
            Event::Raised(raised) => self.remotes.receive(&raised, self.client.room_time()),
            Event::ActorJoined { actor, .. } => self.announce(actor, "joined"),
            Event::ActorLeft { actor, .. } => self.announce(actor, "left"),
            Event::Failed { request, error, .. } if request == self.join => {
                // A disconnect in the same batch says more.
                self.ended.get_or_insert(error);
            }
            Event::Failed { error, .. } => self.chat.add(None, &format!("Not sent: {error}")),
            Event::Disconnected { reason, .. } => self.ended = Some(reason),
            _ => {}
        }
    }

    fn announce(&mut self, actor: ActorId, what: &str) {
        self.chat.add(None, &format!("{} {what}", self.name_of(actor)));
    }

    fn name_of(&self, id: ActorId) -> String {
        let actor = self.client.room().and_then(|room| room.actor(id));
        actor.map_or_else(|| properties::name_or_number("", id), properties::name)
    }

    /// This game's own player, once it has a seat.
    pub fn player(&self) -> Option<&Player> {
        self.player.as_ref()
    }

    /// The other players' soldiers.
    pub fn others(&self) -> &[Soldier] {
        &self.others
    }

    /// Every soldier, this player's first.
    pub fn soldiers(&self) -> impl Iterator<Item = &Soldier> {
        self.player.iter().map(Player::soldier).chain(&self.others)
    }

    /// What has been said.
    pub fn chat(&self) -> &ChatLog {
        &self.chat
    }

    /// The connection, for its state and statistics.
    pub fn client(&self) -> &Client {
        &self.client
    }

    /// Why the game is over or never began, if so.
    pub fn ended(&self) -> Option<&Error> {
        self.ended.as_ref()
    }
}

fn send(client: &mut Client, soldier: &Soldier, shot: Option<Vec3>) -> Result<(), Error> {
    properties::publish(client, soldier)?;
    if let Some(to) = shot {
        client.raise(&Shot(to.into()))?;
    }
    if client.on_beat() {
        client.raise_unreliable(&Movement::from(soldier.placement))?;
    }
    Ok(())
}
