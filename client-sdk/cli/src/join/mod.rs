//! `roomwire join`.

mod chat;
mod input;
mod json;
mod operation;
mod parse;
mod visit;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use roomwire::{Client, Error, Event, Join, Room, RoomOptions, TicketFile};

use self::input::Input;
use self::operation::Operation;
use self::visit::Visit;
use crate::bell::Bell;
use crate::printer::Printer;
use crate::relay::RelayArguments;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    relay: RelayArguments,

    /// The room's name or code
    room: String,

    /// Set this actor's `name` property
    #[arg(long, value_name = "N")]
    name: Option<String>,

    /// The password to enter with, or to create the room with
    #[arg(long, value_name = "P")]
    password: Option<String>,

    /// Keep the seat's ticket here, and reclaim the seat if the file holds one for this room
    #[arg(long, value_name = "F")]
    ticket_file: Option<PathBuf>,

    /// Read and write one JSON object a line
    #[arg(long)]
    json: bool,

    /// The number of seats [default: the relay's limit]
    #[arg(long, value_name = "N", help_heading = "If this creates the room")]
    max_actors: Option<u32>,

    /// How long a dropped actor's seat is held, such as 500ms or 2m [default: 30s]
    #[arg(long, value_name = "D", help_heading = "If this creates the room")]
    #[arg(value_parser = humantime::parse_duration)]
    actor_ttl: Option<Duration>,
}

/// How the command talks: to a person, or to a script.
trait Dialect {
    /// What a line of input asks for.
    fn read(&mut self, line: &str) -> Result<Operation, Error>;

    /// What to print for an event in `room`, if anything. `following` are the rest of its update's.
    fn event(&self, event: &Event, following: &[Event], room: &Room) -> Option<String>;

    /// What to print for a line of input that failed.
    fn error(&self, error: &Error, line: Option<u64>) -> String;
}

pub fn run(arguments: &Arguments) -> Result<(), Error> {
    let (mut printer, mut has_joined) = (Printer::new(), false);
    let outcome = start(arguments, &mut printer).and_then(|mut visit| {
        let outcome = visit.run();
        has_joined = visit.has_joined();
        outcome
    });
    if let (Err(error), true) = (&outcome, arguments.json) {
        let line =
            if has_joined { json::disconnected(error) } else { json::Json.error(error, None) };
        printer.line(&line);
    }
    outcome.and(printer.finish())
}

fn start<'a>(arguments: &Arguments, printer: &'a mut Printer) -> Result<Visit<'a>, Error> {
    let ticket_file = arguments.ticket_file.as_deref().map(TicketFile::open).transpose()?;
    let ticket_file = ticket_file.map(|file| file.for_room(&arguments.room));
    let bell = Bell::new();
    let (dialect, interrupted): (Box<dyn Dialect>, _) = if arguments.json {
        (Box::new(json::Json), Arc::default())
    } else {
        (Box::new(chat::Chat::default()), catch_interrupt(&bell))
    };

    let mut client = Client::connect(arguments.relay.config().on_wake(bell.ringer()))?;
    if let Some(name) = &arguments.name {
        client.set_property("name", name)?;
    }
    match ticket_file.as_ref().and_then(TicketFile::ticket) {
        Some(ticket) if ticket.room().is_some() => client.reclaim(ticket.clone())?,
        // If the file does not say which room its ticket is for, only the relay can tell.
        ticket => {
            let join = Join::or_create(&arguments.room).options(room_options(arguments));
            client.enter(join.reclaiming(ticket.cloned()))?
        }
    };
    let input = Input::from_stdin(bell.ringer());
    Ok(Visit::new(client, bell, input, dialect, printer, ticket_file, interrupted))
}

fn room_options(arguments: &Arguments) -> RoomOptions {
    let mut options = RoomOptions::default();
    options.max_actors = arguments.max_actors;
    options.actor_ttl = arguments.actor_ttl;
    options.password = arguments.password.clone();
    options
}

/// The first Ctrl-C sets the flag. A second ends the process, which may be stuck on its output.
fn catch_interrupt(bell: &Bell) -> Arc<AtomicBool> {
    let interrupted = Arc::new(AtomicBool::new(false));
    let (flag, ring) = (Arc::clone(&interrupted), bell.ringer());
    // Without the handler Ctrl-C still ends the process, and the seat expires by itself.
    _ = ctrlc::set_handler(move || {
        if flag.swap(true, Relaxed) {
            std::process::exit(130);
        }
        ring();
    });
    interrupted
}
