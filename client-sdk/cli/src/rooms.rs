//! `roomwire rooms`.

use roomwire::{Client, Error, Event, RoomInfo};
use serde::Serialize;

use crate::bell::Bell;
use crate::relay::RelayArguments;
use crate::{printable, printer};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    relay: RelayArguments,

    /// Print one JSON array
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Listed<'a> {
    name: &'a str,
    actors: u32,
    max_actors: u32,
    open: bool,
    has_password: bool,
}

impl<'a> From<&'a RoomInfo> for Listed<'a> {
    fn from(room: &'a RoomInfo) -> Self {
        let RoomInfo { ref name, actors, max_actors, open, has_password, .. } = *room;
        Self { name, actors, max_actors, open, has_password }
    }
}

pub fn run(arguments: &Arguments) -> Result<(), Error> {
    let rooms = fetch(&arguments.relay)?;
    printer::print(&if arguments.json {
        printable::json(&rooms.iter().map(Listed::from).collect::<Vec<_>>())
    } else if rooms.is_empty() {
        let app = &arguments.relay.app;
        format!("No visible rooms for app {app:?}. For another game, give --app or --app-version.")
    } else {
        table(&rooms)
    })
}

fn fetch(relay: &RelayArguments) -> Result<Vec<RoomInfo>, Error> {
    let bell = Bell::new();
    let mut client = Client::connect(relay.config().on_wake(bell.ringer()))?;
    client.list_rooms()?;
    loop {
        for event in client.update() {
            match event {
                Event::Rooms { rooms, .. } => return Ok(rooms),
                Event::Failed { error, .. } => return Err(error),
                _ => {}
            }
        }
        bell.wait();
    }
}

/// The name comes last, as there is no telling how wide a terminal draws it.
fn table(rooms: &[RoomInfo]) -> String {
    let row = |actors: &str, entry: &str, name: &str| format!("{actors:<9} {entry:<9} {name}");
    let rows = rooms.iter().map(|room| {
        let entry = match room {
            _ if !room.open => "closed",
            _ if room.actors >= room.max_actors => "full",
            _ if room.has_password => "password",
            _ => "open",
        };
        row(&format!("{}/{}", room.actors, room.max_actors), entry, &printable::text(&room.name))
    });
    [row("ACTORS", "ENTRY", "ROOM")].into_iter().chain(rows).collect::<Vec<_>>().join("\n")
}
