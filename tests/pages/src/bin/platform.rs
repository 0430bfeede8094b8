//! Stands in for the game on Bootcamp's page, and traces what its `platform` module gives.

use macroquad::prelude::{KeyCode, is_key_pressed, next_frame};
use roomwire::Ticket;
use roomwire_bootcamp::platform::{self, Seat, SeatSlot, trace};

#[derive(clap::Parser)]
struct Options {
    #[arg(long, default_value = "")]
    name: String,
    #[arg(long, default_value_t = 0)]
    bots: u8,
}

fn main() {
    match platform::arguments() {
        Ok(options) => macroquad::Window::new("platform", run(options)),
        Err(error) => platform::complain(error),
    }
}

async fn run(Options { name, bots }: Options) {
    let page = platform::page().expect("this runs in a browser");
    trace(format_args!("name {name}, bots {bots}, page {}, relay {}", page.url, page.relay));
    trace(format_args!("settings {:?}", platform::load("settings.toml").expect("storage is on")));
    let mut slot = SeatSlot::claim(|_| true).expect("storage is on");
    trace(format_args!("seat {:?}", slot.seat().map(|seat| &seat.room)));
    loop {
        if is_key_pressed(KeyCode::S) {
            let relay = page.relay.clone();
            let ticket = Ticket::from_bytes(&[1]);
            let seat = Seat { relay, room: "den".into(), name: name.clone(), ticket };
            trace(format_args!("stored {:?}", slot.store(seat)));
        }
        if is_key_pressed(KeyCode::X) {
            trace(format_args!("cleared {:?}", slot.clear()));
        }
        if is_key_pressed(KeyCode::W) {
            let saved = platform::save("settings.toml", &name).map_err(|error| error.to_string());
            trace(format_args!("saved {saved:?}"));
        }
        if is_key_pressed(KeyCode::C) {
            platform::copy(&name);
            trace("copied");
        }
        next_frame().await;
    }
}
