//! All that is drawn over a match.

mod chat;
mod feed;
mod help;
mod network;
mod scoreboard;
mod sights;
mod status;
mod tags;

use crate::game::Game;
use crate::input::{Action, Controls};
use crate::session::Session;
use crate::ui::Canvas;

/// The gap between a panel and the edge of the window.
const MARGIN: f32 = 20.0;

/// What the display remembers between frames.
#[derive(Default)]
pub struct Hud {
    sights: sights::Sights,
    feed: feed::Feed,
    chat: chat::ChatBox,
    network: network::Overlay,
    shows_network: bool,
    /// The player's choice. Until there is one, the controls show for a while.
    shows_help: Option<bool>,
    age: f32,
}

impl Hud {
    /// Takes note of a frame's events.
    pub fn follow(&mut self, game: &Game, dt: f32) {
        self.age += dt;
        self.sights.follow(&game.sim, dt);
        self.feed.follow(&game.sim, dt);
        self.chat.follow(&game.net.chat, dt);
        self.network.follow(game.net.client.stats(), dt);
    }

    fn is_helping(&self) -> bool {
        self.shows_help.unwrap_or(self.age < 25.0)
    }

    /// Shows and hides what the player asks.
    pub fn obey(&mut self, controls: &Controls) {
        self.shows_network ^= controls.pressed(Action::Network);
        self.shows_network |= controls.pressed(Action::CycleLink);
        if controls.pressed(Action::Help) {
            self.shows_help = Some(!self.is_helping());
        }
    }

    pub fn draw(
        &self,
        canvas: &mut Canvas,
        session: &Session,
        controls: &Controls,
        typing: Option<&str>,
        has_mouse: bool,
    ) {
        let game = &session.game;
        tags::draw(canvas, &game.sim);
        self.sights.draw(canvas, &game.sim);
        status::draw(canvas, session, controls, has_mouse);
        self.feed.draw(canvas);
        self.chat.draw(canvas, &game.net.chat, typing);
        if self.shows_network {
            self.network.draw(canvas, session, controls);
        }
        if controls.held(Action::Scores) || game.sim.ceasefire {
            scoreboard::draw(canvas, game);
        } else if self.is_helping() {
            help::draw(canvas, controls);
        }
    }
}
