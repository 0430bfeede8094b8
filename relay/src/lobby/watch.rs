//! One client's view of a listing, and the changes that it has yet to be sent.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use roomwire_protocol::{Filter, Moment, RelayMessage, RoomInfo};

use super::index::CHUNK;
use super::search::effort_of;
use super::{Entry, LobbyRef};

/// Changes are gathered for this long.
const INTERVAL: Duration = Duration::from_millis(250);

/// How many chunks one turn looks at.
const CHUNKS: usize = 8;

pub(crate) struct Watch {
    request: u64,
    filter: Filter,
    lobby: LobbyRef,
    shown: BTreeMap<Arc<str>, Arc<Entry>>,
    /// The names whose news the client lacks.
    news: BTreeSet<Arc<str>>,
    revision: u64,
    /// While it looks for rooms to fill up with: the last name that it has passed.
    scan: Option<Option<String>>,
    /// Whether a room matched and had no place.
    has_more: bool,
    /// What the client was last told of that, once it has been told anything.
    told_more: Option<bool>,
    due: Moment,
}

impl Watch {
    /// Its maps at their fullest.
    pub(crate) const MEMORY: usize = 4 * RoomInfo::PAGE * 48;

    pub(crate) fn new(due: Moment, request: u64, filter: Filter, lobby: LobbyRef) -> Self {
        let (revision, (shown, news)) = (lobby.index.lock().revision(), Default::default());
        Self {
            request,
            filter,
            lobby,
            shown,
            news,
            revision,
            scan: Some(None),
            has_more: false,
            told_more: None,
            due,
        }
    }

    pub(crate) fn due(&self) -> Moment {
        self.due
    }

    /// Catches up with the lobby, and returns what there is to say, if the client `is_reading`.
    pub(crate) fn turn(&mut self, now: Moment, is_reading: bool) -> Option<RelayMessage> {
        let (mut looked_at, mut is_current) = (0, false);
        for _ in 0..CHUNKS {
            looked_at += self.follow_changes();
            if self.has_more && self.shown.len() < RoomInfo::PAGE && self.scan.is_none() {
                (self.scan, self.has_more) = (Some(None), false);
            }
            looked_at += self.fill_up();
            is_current = self.scan.is_none() && self.revision == self.lobby.index.lock().revision();
            if is_current {
                break;
            }
        }
        // A costly watch rests for longer, so that it takes a few percent of a core at most.
        let rest = Duration::from_nanos(250 * effort_of(looked_at, &self.filter) as u64);
        let is_starting = self.told_more.is_none() && self.scan.is_some();
        self.due = now + if is_starting { rest } else { rest.max(INTERVAL) };
        let has_news =
            !self.news.is_empty() || (is_current && self.told_more != Some(self.has_more));
        (is_reading && !is_starting && (has_news || self.told_more.is_none()))
            .then(|| self.report())
    }

    fn follow_changes(&mut self) -> usize {
        let index = self.lobby.index.lock();
        let names = index.changes_after(&mut self.revision).unwrap_or_else(|| {
            (self.revision, self.has_more) = (index.revision(), true);
            self.shown.keys().cloned().collect()
        });
        let entries: Vec<_> = names.into_iter().map(|name| (index.named(&name), name)).collect();
        drop(index);
        entries.iter().for_each(|(entry, name)| self.consider(name, entry.as_ref()));
        entries.len()
    }

    fn fill_up(&mut self) -> usize {
        let Some(after) = self.scan.take() else { return 0 };
        let chunk = self.lobby.index.lock().chunk_after(after.as_deref());
        chunk.iter().for_each(|entry| self.consider(&entry.info.name, Some(entry)));
        if chunk.len() == CHUNK && !(self.has_more && self.shown.len() == RoomInfo::PAGE) {
            self.scan = Some(chunk.last().map(|last| last.info.name.clone()));
        }
        chunk.len()
    }

    fn consider(&mut self, name: &str, entry: Option<&Arc<Entry>>) {
        let entry = entry.filter(|entry| entry.visible && self.filter.matches(&entry.info));
        match (entry, self.shown.get(name)) {
            (None, None) => return,
            (Some(entry), Some(known)) if entry.info == known.info => return,
            (Some(_), None)
                if self.shown.len() == RoomInfo::PAGE || self.news.len() >= 2 * RoomInfo::PAGE =>
            {
                self.has_more = true;
                return;
            }
            (Some(entry), _) => self.shown.insert(name.into(), Arc::clone(entry)),
            (None, Some(_)) => self.shown.remove(name),
        };
        self.news.insert(name.into());
    }

    fn report(&mut self) -> RelayMessage {
        let (mut changed, mut removed) = (Vec::new(), Vec::new());
        for name in std::mem::take(&mut self.news) {
            match self.shown.get(&name) {
                Some(entry) => changed.push(entry.info.clone()),
                None => removed.push(name.to_string()),
            }
        }
        self.told_more = Some(self.has_more);
        RelayMessage::RoomsChanged { request: self.request, changed, removed, more: self.has_more }
    }
}
