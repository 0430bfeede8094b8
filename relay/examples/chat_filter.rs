//! A relay with a chat filter. Try it with `roomwire join localhost lobby --name Ada`.

use roomwire_relay::hooks::{Hooks, Raising, Scope};
use roomwire_relay::{Config, Error, ErrorCode, Relay, Target, payload};

/// The code under which `roomwire join` and Bootcamp chat.
const CHAT: u16 = 1;

const RUDE: [&str; 2] = ["noob", "cheater"];

/// One room's filter.
#[derive(Default)]
struct Filter {
    refused: u32,
}

impl Hooks for Filter {
    fn on_event(&mut self, room: &mut Scope, event: &Raising) -> Result<(), Error> {
        if event.code != CHAT || event.object.is_some() {
            return Ok(());
        }
        let line = payload::decode::<String>(event.payload)?.to_lowercase();
        if !RUDE.iter().any(|word| line.contains(word)) {
            return Ok(());
        }
        self.refused += 1;
        let notice = format!("Keep it friendly. Lines held back so far: {}.", self.refused);
        room.raise(CHAT, Target::All, payload::encode(&notice)?)?;
        Err(Error::new(ErrorCode::Forbidden, "that line was not sent"))
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let config = Config::default().hooks(Filter::default);
    let relay = Relay::start_with(std::env::args().skip(1).fold(config, Config::listen))?;
    println!("listening on {}; press Enter to stop", relay.url());
    std::io::stdin().read_line(&mut String::new())?;
    Ok(relay.stop()?)
}
