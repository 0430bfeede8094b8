//! Each player rolls a ball, and a shared one belongs to whoever touched it last.
//!
//! In two terminals: `cargo run --example balls -- host [ADDR]` and `... -- join [URL]`.

use std::{env, error::Error, process::ExitCode};

use macroquad::prelude::*;
use roomwire::motion::Timeline;
use roomwire::{ActorId, Client, Config, Event, ObjectId, RoomOptions, Spawn, Transfer};
use roomwire_relay::Relay;

/// Position and velocity. The velocity travels too, so that a new owner can keep the ball rolling.
type Ball = [[f32; 2]; 2];

const FIELD: Vec2 = vec2(800.0, 600.0);
const RADIUS: f32 = 24.0;
const COLOURS: [Color; 6] = [PINK, ORANGE, SKYBLUE, GREEN, YELLOW, VIOLET];

/// Seconds between claims, so that two players who both touch the ball do not trade it every frame.
const CLAIM_PAUSE: f32 = 0.3;

struct Game {
    client: Client,
    timeline: Timeline,
    player: Option<ObjectId>,
    since_claim: f32,
    status: String,
    /// Dropped last, so that the host's own client can still say goodbye.
    _relay: Option<Relay>,
}

impl Game {
    fn start() -> Result<Self, Box<dyn Error>> {
        let address = env::args().nth(2).unwrap_or("127.0.0.1:4585".into());
        let relay = match env::args().nth(1).as_deref() {
            Some("host") => Some(Relay::start(&address)?),
            Some("join") => None,
            _ => return Err("usage: balls host [ADDR] | balls join [URL]".into()),
        };
        let url = relay.as_ref().map_or(address, Relay::url);
        let mut client = Client::connect(Config::new(&url, "balls"))?;
        client.join_or_create("field", RoomOptions::default())?;
        let timeline = Timeline::new();
        let status = format!("Relay: {url}");
        Ok(Self { client, timeline, player: None, since_claim: 0.0, status, _relay: relay })
    }

    fn handle(&mut self, event: Event) -> Result<(), roomwire::Error> {
        match event {
            Event::Joined { actor, .. } => {
                let start: Ball = [[100.0 + (actor.0 % 7) as f32 * 100.0, 480.0], [0.0; 2]];
                self.player = Some(self.client.spawn(Spawn::new("player", &start))?.0);
                // Everyone asks for the shared ball, and its key lets only the first succeed.
                let ball = Spawn::new("ball", &[(FIELD / 2.0).to_array(), [0.0; 2]]).key("ball");
                let ball = ball.owned_by_room().transfer(Transfer::Takeover);
                self.client.spawn(ball)?;
            }
            Event::StateAuthorityChanged { object, .. }
                if self.client.has_state_authority(object) =>
            {
                if let Some(ball) = self.timeline.present_state::<Ball>(&self.client, object) {
                    self.client.set_state(object, &ball)?;
                }
            }
            Event::Failed { error, .. } if !error.code.is_lost_race() => {
                self.status = error.to_string()
            }
            Event::Disconnected { error, .. } => self.status = error.to_string(),
            _ => {}
        }
        Ok(())
    }

    fn play(&mut self, dt: f32) -> Result<(), roomwire::Error> {
        let shown = |id| Some((id, self.timeline.state::<Ball>(&self.client, id)?));
        let player = self.player.filter(|&id| self.client.has_state_authority(id)).and_then(shown);
        let (Some((player, me)), Some(room)) = (player, self.client.room()) else { return Ok(()) };
        let Some(shared) = room.object_with_key("ball") else { return Ok(()) };
        let Some((id, mut ball)) = shown(shared.id()) else { return Ok(()) };
        let is_owned = shared.owner() == Some(room.me());

        let me = roll(me, steering() * 900.0, 3.0, dt);
        self.client.set_state(player, &me)?;
        let apart = Vec2::from(ball[0]) - Vec2::from(me[0]);
        self.since_claim += dt;
        if apart.length() < 2.0 * RADIUS {
            ball[1] = (apart.normalize_or(Vec2::Y) * (Vec2::from(me[1]).length() + 60.0)).into();
            if !is_owned && self.since_claim > CLAIM_PAUSE {
                self.since_claim = 0.0;
                self.client.claim(id)?;
            }
        }
        // The master has this role for as long as the ball has no owner who can play it.
        if self.client.has_state_authority(id) {
            self.client.set_state(id, &roll(ball, Vec2::ZERO, 1.0, dt))?;
        }
        Ok(())
    }

    fn draw(&self) {
        let colour = |owner: ActorId| COLOURS[owner.0 as usize % COLOURS.len()];
        clear_background(Color::from_hex(0x1d2b26));
        for object in self.timeline.objects(&self.client) {
            if let Some([[x, y], _]) = self.timeline.state::<Ball>(&self.client, object.id()) {
                draw_poly(x, y, 48, RADIUS, 0.0, object.owner().map_or(WHITE, colour));
                if object.archetype().name == "ball" {
                    draw_poly(x, y, 5, RADIUS / 2.0, x / RADIUS, BLACK);
                } else if Some(object.id()) == self.player {
                    draw_text("you", x - 13.0, y + 4.0, 20.0, BLACK);
                }
            }
        }
        let help = "Arrows or WASD roll. Touch the spotted ball to own it. Esc quits.";
        draw_text(help, 12.0, 24.0, 20.0, WHITE);
        let status = format!("{:?}\n{}", self.client.state(), self.status.replace("; ", ";\n"));
        draw_multiline_text(&status, 12.0, 48.0, 20.0, Some(1.2), LIGHTGRAY);
    }

    async fn run(mut self) {
        // Leaving the loop drops the client, which frees the seat at once.
        prevent_quit();
        while !is_quit_requested() && !is_key_pressed(KeyCode::Escape) {
            let events = self.client.update();
            self.timeline.advance(&self.client, &events);
            let report = |error| eprintln!("{error}");
            for event in events {
                self.handle(event).unwrap_or_else(report);
            }
            self.play(get_frame_time().clamp(0.0, 0.1)).unwrap_or_else(report);
            self.client.flush();
            self.draw();
            next_frame().await;
        }
    }
}

fn steering() -> Vec2 {
    use KeyCode::{A, D, Down, Left, Right, S, Up, W};
    let held = |keys: [KeyCode; 2]| f32::from(keys.into_iter().any(is_key_down));
    vec2(held([Right, D]) - held([Left, A]), held([Down, S]) - held([Up, W])).normalize_or_zero()
}

fn roll([position, velocity]: Ball, push: Vec2, drag: f32, dt: f32) -> Ball {
    let mut velocity = (Vec2::from(velocity) + push * dt) * (-drag * dt).exp();
    // A ball that has truly stopped costs no traffic.
    if push == Vec2::ZERO && velocity.length() < 4.0 {
        velocity = Vec2::ZERO;
    }
    let free = Vec2::from(position) + velocity * dt;
    let inside = free.clamp(Vec2::splat(RADIUS), FIELD - RADIUS);
    [inside.into(), Vec2::select(free.cmpeq(inside), velocity, -velocity).into()]
}

fn main() -> ExitCode {
    let Ok(game) = Game::start().inspect_err(|error| eprintln!("{error}")) else {
        return ExitCode::FAILURE;
    };
    let window_title = "Roomwire balls".into();
    let window = Conf { window_title, window_resizable: false, ..Conf::default() };
    macroquad::Window::from_config(window, game.run());
    ExitCode::SUCCESS
}
