//! Saying things, and remembering what was said.

use std::collections::VecDeque;
use std::fmt;

use roomwire::{Cache, Client, Error, Target};

use super::events::Chat;
use super::text::{self, LONGEST_LINE};

/// How many lines are remembered here, and how many of each player's the relay keeps for joiners.
const HISTORY: usize = 50;

/// One line of the chat.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChatLine {
    /// Who said it; `None` for a notice from the game.
    pub speaker: Option<String>,
    /// What was said.
    pub text: String,
}

impl fmt::Display for ChatLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.speaker {
            Some(speaker) => write!(f, "{speaker}: {}", self.text),
            None => write!(f, "* {}", self.text),
        }
    }
}

/// The recent chat.
#[derive(Debug, Default)]
pub struct ChatLog {
    lines: VecDeque<ChatLine>,
    total: usize,
    sent: usize,
}

impl ChatLog {
    /// Up to `count` of the last lines, oldest first.
    pub fn newest(&self, count: usize) -> impl Iterator<Item = &ChatLine> {
        self.lines.iter().skip(self.lines.len().saturating_sub(count))
    }

    /// How many lines there have been, forgotten ones included.
    pub fn total(&self) -> usize {
        self.total
    }

    /// Sends a line to everyone. It comes back like anyone else's, so all see the same order.
    pub(super) fn say(&mut self, client: &mut Client, line: &str) -> Result<(), Error> {
        let line = text::clean(line, LONGEST_LINE);
        if !line.is_empty() {
            // A keyed entry replaces the last one under its key, so reusing keys bounds the cache.
            let cache = Cache::keyed(format!("chat/{}", self.sent % HISTORY));
            client.raise_cached(&Chat(line), Target::All, cache)?;
            self.sent += 1;
        }
        Ok(())
    }

    pub(super) fn add(&mut self, speaker: Option<String>, line: &str) {
        let text = text::clean(line, LONGEST_LINE);
        if text.is_empty() {
            return;
        }
        if self.lines.len() == HISTORY {
            self.lines.pop_front();
        }
        self.lines.push_back(ChatLine { speaker, text });
        self.total += 1;
    }
}
