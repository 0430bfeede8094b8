//! A guest's side of the exchange with one host: snapshots in, inputs out.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use super::body::{Body, Scene};
use super::predictor::Predictor;
use super::ticks::{self, INPUTS_KEPT, SECOND};
use super::wire::{Header, INPUTS, Inputs, Reader, SnapshotEntry, Table};
use super::{Game, Stats};
use crate::{Client, ObjectId, RoomTime, Target};

/// Past this size a message repeats fewer inputs, so that it fits in one datagram.
const BUDGET: usize = 1100;

/// How often a client with no news tells the host that it is there.
const IDLE: Duration = Duration::from_millis(100);

pub(super) struct Snapshot<G: Game> {
    pub(super) header: Header,
    pub(super) scene: Scene<G>,
    /// The objects that this client steers.
    pub(super) own: BTreeMap<ObjectId, Body<G>>,
}

pub(super) struct Guest {
    epoch: u64,
    /// The snapshots that the host may still build on, oldest first.
    tables: VecDeque<(u64, Table)>,
    late: u64,
    /// The snapshot that its last message acknowledged, and when that left.
    last_sent: Option<(u64, RoomTime)>,
}

impl Guest {
    pub(super) fn new(epoch: u64) -> Self {
        Self { epoch, tables: VecDeque::new(), late: 0, last_sent: None }
    }

    fn newest(&self) -> u64 {
        self.tables.back().map_or(0, |(tick, _)| *tick)
    }

    /// Reads a snapshot, unless it is from another epoch or older than one that has come.
    pub(super) fn receive<G: Game>(
        &mut self,
        message: &[u8],
        now: RoomTime,
        stats: &mut Stats,
    ) -> Option<Snapshot<G>> {
        let mut reader = Reader::new(message);
        let header = Header::read(&mut reader);
        let is_plausible = |header: &Header| header.tick <= ticks::at::<G>(now + SECOND);
        let Some(header) = header.filter(is_plausible) else {
            stats.unreadable += 1;
            return None;
        };
        if header.epoch != self.epoch || header.tick <= self.newest() {
            return None;
        }
        let base = match header.base {
            0 => &Table::default(),
            // If this client lacks the base, its next acknowledgement makes the host use another.
            base => &self.tables.iter().find(|(tick, _)| *tick == base)?.1,
        };
        let table = Table::read(base, &mut reader);
        let Some(((scene, own), table)) = table.as_ref().and_then(unpack::<G>).zip(table) else {
            stats.unreadable += 1;
            return None;
        };
        let oldest = header.tick.saturating_sub(ticks::within::<G>(SECOND));
        while self.tables.pop_front_if(|(tick, _)| *tick < oldest).is_some() {}
        self.tables.push_back((header.tick, table));
        let late = header.late.saturating_sub(std::mem::replace(&mut self.late, header.late));
        stats.late_inputs = stats.late_inputs.saturating_add(late);
        Some(Snapshot { header, scene, own })
    }

    /// Sends the host what is new, and again what it has not acknowledged.
    pub(super) fn send<G: Game>(
        &mut self,
        client: &mut Client,
        predictors: &mut BTreeMap<ObjectId, Predictor<G>>,
    ) {
        let now = client.room_time();
        let snapshot = self.newest();
        // A player's acknowledgement waits for its next input, which is at most a tick away.
        let is_due = self.last_sent.is_none_or(|(acknowledged, at)| {
            now - at >= IDLE || (predictors.is_empty() && acknowledged != snapshot)
        });
        if !is_due && predictors.values().all(|predictor| predictor.sent + 1 >= predictor.end()) {
            return;
        }
        self.last_sent = Some((snapshot, now));
        // What a new host lacks may take several messages. It takes inputs only in order.
        loop {
            let mut repeats = ticks::within::<G>(INPUTS_KEPT);
            let mut most = repeats;
            let (message, ends) = loop {
                let runs: Vec<_> =
                    predictors.values().map(|predictor| predictor.run(repeats, most)).collect();
                let message = Inputs { epoch: self.epoch, snapshot }.encode(&runs);
                if message.len() <= BUDGET || most == 1 {
                    let ends = runs.iter().map(|run| run.first + run.samples.len() as u64);
                    break (message, ends.collect::<Vec<_>>());
                }
                if repeats > 0 {
                    repeats /= 2;
                } else {
                    most /= 2;
                }
            };
            for (predictor, end) in predictors.values_mut().zip(ends) {
                predictor.sent = end.saturating_sub(1);
            }
            // A message that cannot be sent is as good as lost, and the next makes up for it.
            let _ = client.raise_bytes_unreliable(INPUTS, message, Target::Master);
            if predictors.values().all(|predictor| predictor.sent + 1 >= predictor.end()) {
                return;
            }
        }
    }
}

type Unpacked<G> = (Scene<G>, BTreeMap<ObjectId, Body<G>>);

fn unpack<G: Game>(table: &Table) -> Option<Unpacked<G>> {
    let mut scene = Scene::<G>::new();
    let mut own = BTreeMap::new();
    for (&id, bytes) in &table.0 {
        match SnapshotEntry::<G>::decode(bytes)? {
            SnapshotEntry::Public(seen) => drop(scene.insert(id, seen)),
            SnapshotEntry::Full(body) => {
                scene.insert(id, body.seen());
                own.insert(id, body);
            }
        }
    }
    Some((scene, own))
}
