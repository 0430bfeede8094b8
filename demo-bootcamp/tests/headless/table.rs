//! Games and plain clients around one relay, on a virtual clock.

use std::time::Duration;

use macroquad::input::KeyCode;
use roomwire::{Client, Config, Event, RoomOptions};
use roomwire_bootcamp::input::{Button, Controls, Input};
use roomwire_bootcamp::net::{APP, Game};
use roomwire_bootcamp::sim::Soldier;
use roomwire_relay::Limits;
use roomwire_tests::{Network, PlayerId, Virtual};

const FRAME: Duration = Duration::from_millis(20);

/// A minute.
const MOST_FRAMES: u32 = 3000;

pub fn press(key: KeyCode) -> Input {
    Input::Pressed(Button::Key(key))
}

pub fn release(key: KeyCode) -> Input {
    Input::Released(Button::Key(key))
}

/// A game and the person at its keyboard.
pub struct Desk {
    pub game: Game,
    pub link: PlayerId,
    /// What its next frame will read.
    pub inputs: Vec<Input>,
    pub frozen: bool,
    controls: Controls,
}

impl Desk {
    pub fn me(&self) -> &Soldier {
        self.game.player().expect("it has a seat").soldier()
    }

    pub fn say(&mut self, line: &str) {
        self.inputs.push(press(KeyCode::Enter));
        self.inputs.extend(line.chars().map(Input::Typed));
        self.inputs.push(press(KeyCode::Enter));
    }

    /// The clips of the remote soldiers.
    pub fn clips(&self) -> Vec<String> {
        self.game.others().iter().map(|soldier| soldier.stance.clip().to_string()).collect()
    }

    pub fn chat(&self) -> Vec<String> {
        self.game.chat().newest(usize::MAX).map(ToString::to_string).collect()
    }
}

pub struct Table {
    pub net: Virtual,
    pub desks: Vec<Desk>,
    /// A client in the room that is not Bootcamp.
    stranger: Option<Client>,
    /// All that the stranger has heard.
    pub overheard: Vec<Event>,
    links: usize,
}

impl Table {
    /// Players with these names, who all see each other.
    pub fn of(names: &[&str]) -> Self {
        let mut net = Virtual::new(1, Limits::default());
        net.step = FRAME;
        let mut table =
            Self { net, desks: Vec::new(), stranger: None, overheard: Vec::new(), links: 0 };
        names.iter().for_each(|name| table.seat(name));
        table.until(|table| {
            table.desks.iter().all(|desk| desk.game.soldiers().count() == names.len())
        });
        table
    }

    fn connect(&mut self) -> (PlayerId, Client) {
        let link = PlayerId(self.links);
        self.links += 1;
        (link, self.net.connect(link, Config::new(self.net.url(), APP)))
    }

    /// Adds a player, and runs until it has its seat or has been refused.
    pub fn seat(&mut self, name: &str) {
        let (link, client) = self.connect();
        let game = Game::join(client, "room", name).unwrap();
        let (inputs, frozen, controls) = Default::default();
        self.desks.push(Desk { game, link, inputs, frozen, controls });
        self.until(|table| {
            let game = &table.desks.last().unwrap().game;
            game.player().is_some() || game.ended().is_some()
        });
    }

    /// The stranger, who joins on first use.
    pub fn stranger(&mut self) -> &mut Client {
        if self.stranger.is_none() {
            let (_, mut client) = self.connect();
            client.join_or_create("room", RoomOptions::default()).unwrap();
            self.stranger = Some(client);
            self.until(|table| table.stranger.as_ref().unwrap().room().is_some());
        }
        self.stranger.as_mut().unwrap()
    }

    pub fn run(&mut self, frames: u32) {
        for _ in 0..frames {
            self.net.step();
            for desk in self.desks.iter_mut().filter(|desk| !desk.frozen) {
                let dt = FRAME.as_secs_f32();
                desk.game.update(&desk.controls.read(&std::mem::take(&mut desk.inputs), dt), dt);
            }
            self.overheard.extend(self.stranger.iter_mut().flat_map(Client::update));
        }
    }

    #[track_caller]
    pub fn until(&mut self, done: impl Fn(&Self) -> bool) {
        for _ in 0..MOST_FRAMES {
            if done(self) {
                return;
            }
            self.run(1);
        }
        let seen: Vec<_> =
            self.desks.iter().map(|desk| (desk.game.others(), desk.chat())).collect();
        panic!("not within {MOST_FRAMES} frames. The players see: {seen:#?}");
    }
}
