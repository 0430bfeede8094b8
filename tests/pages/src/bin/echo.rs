//! A macroquad program that joins the room `"room"`, obeys the events of this package's library,
//! and logs what happens to it.
//!
//! `settings.txt` beside it has the relay's address, and then `frames`, `wake` to update only when
//! woken, or a ticket to reclaim.

use std::cell::RefCell;

use macroquad::prelude::{info, load_string, next_frame};
use roomwire::{Client, Config, Error, Event, RoomOptions, Target};
use roomwire_test_pages::{BURST, BURST_EVENTS, ECHO, FILLER, MIRROR, QUIT, RELINK};

thread_local! {
    static CLIENT: RefCell<Option<Client>> = const { RefCell::new(None) };
}

#[macroquad::main("echo")]
async fn main() {
    let settings = load_string("settings.txt").await.expect("the test has written it");
    let (url, mode) = settings.split_once(' ').expect("it has two words");
    match start(url, mode) {
        Ok(client) => CLIENT.set(Some(client)),
        Err(error) => info!("echo: cannot start: {}", error),
    }
    loop {
        if mode != "wake" {
            update();
        }
        next_frame().await;
    }
}

fn start(url: &str, mode: &str) -> Result<Client, Error> {
    let config = Config::new(url, "tests");
    let mut client = Client::connect(if mode == "wake" { config.on_wake(update) } else { config })?;
    match mode.parse() {
        Ok(ticket) => client.reclaim(ticket)?,
        Err(_) => client.join_or_create("room", RoomOptions::default())?,
    };
    Ok(client)
}

fn update() {
    let Some(mut client) = CLIENT.take() else { return };
    for event in client.update() {
        if matches!(&event, Event::Raised(raised) if raised.code == QUIT) {
            return;
        }
        handle(&mut client, event).expect("the tests stay within the limits");
    }
    client.flush();
    CLIENT.set(Some(client));
}

fn handle(client: &mut Client, event: Event) -> Result<(), Error> {
    match event {
        Event::Raised(raised) if raised.code == ECHO => {
            client.raise_bytes(ECHO, raised.payload().to_vec(), Target::Others, None)?;
        }
        Event::Raised(raised) if raised.code == MIRROR => {
            client.raise_bytes_unreliable(MIRROR, raised.payload().to_vec(), Target::Others)?;
        }
        Event::Raised(raised) if raised.code == BURST => {
            for _ in 0..BURST_EVENTS {
                client.raise_bytes(FILLER, vec![0; 60_000], Target::Others, None)?;
                client.flush();
            }
        }
        Event::Raised(raised) if raised.code == RELINK => client.reconnect_now(),
        Event::Joined { actor, .. } => {
            let ticket = client.room().expect("it has just joined").ticket();
            info!("echo: joined as {} with {}", actor, ticket);
        }
        Event::RoomProperties { changed, .. } => {
            for (key, _) in changed.iter() {
                info!("echo: property {}", key);
            }
        }
        Event::MasterChanged { actor, .. } => info!("echo: master {}", actor),
        Event::Reconnecting { error, .. } => info!("echo: reconnecting: {}", error),
        Event::Resumed => info!("echo: resumed"),
        Event::Resynced => info!("echo: resynced"),
        Event::Disconnected { error, .. } => info!("echo: disconnected: {}", error),
        _ => {}
    }
    Ok(())
}
