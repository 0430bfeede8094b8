//! Whose a soldier is, as its object's key says.

use roomwire::{ActorId, Object};

use super::MOST_BOTS;

const BOT_NAMES: [&str; MOST_BOTS as usize] = [
    "Alfa", "Bravo", "Charlie", "Delta", "Echo", "Foxtrot", "Golf", "Hotel", "India", "Juliett",
    "Kilo", "Lima", "Mike", "November", "Oscar",
];

/// The player or bot that a soldier was spawned for. It stays the same whoever owns or steers it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Assignment {
    /// This player's.
    Player(ActorId),
    /// The room's, with its number from 0.
    Bot(u8),
}

impl Assignment {
    /// Reads a soldier's key.
    pub fn of(object: &Object) -> Option<Self> {
        match object.rules().key.as_deref()?.split_once(' ')? {
            ("player", _) => Some(Self::Player(object.id().spawner)),
            ("bot", number) => number.parse().ok().map(Self::Bot),
            _ => None,
        }
    }

    pub(super) fn key(self) -> String {
        match self {
            Self::Player(actor) => format!("player {actor}"),
            Self::Bot(number) => format!("bot {number}"),
        }
    }
}

pub(super) fn bot_name(number: u8) -> String {
    format!("Bot {}", BOT_NAMES[usize::from(number % MOST_BOTS)])
}
