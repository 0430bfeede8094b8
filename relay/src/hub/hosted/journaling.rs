//! A room's journals, on the disk and in the cluster: writing to both, and holding back what depends
//! on them.

use std::cell::LazyCell;
use std::collections::VecDeque;
use std::mem;
use std::sync::{Arc, Weak};

use roomwire_protocol::{Error, ErrorCode, Moment};
use tokio::sync::{Notify, oneshot};

use super::disk_journal::DiskJournal;
use crate::hub::Hub;
use crate::hub::cluster::{Claim, ClusterJournal};
use crate::hub::link::Link;
use crate::lobby::{Listing, Shown};
use crate::room::{Datagrams, Room};
use crate::saved::{Changes, record};

/// Where a room that is not new has come from.
#[derive(Clone, Copy)]
pub(in crate::hub) enum Past {
    /// This relay's own journal, in which its last frame has this number.
    Recovered { last_frame: u64 },
    /// Bytes that a relay saved.
    Saved,
    /// The cluster, which has just given it to this node.
    #[cfg(feature = "cluster")]
    Adopted,
}

/// Output that waits for a journal. A link is weak, so that its socket can close.
pub(super) enum Withheld {
    Batches {
        link: Weak<dyn Link>,
        batches: Vec<Vec<u8>>,
        close: Option<Error>,
    },
    Datagrams(Datagrams),
    /// Tells a session that all before this has been sent.
    Signal(oneshot::Sender<()>),
}

/// A frame's number in each journal.
#[derive(Clone, Copy)]
struct Position {
    disk: u64,
    cluster: u64,
}

impl Position {
    fn has_reached(self, other: Self) -> bool {
        self.disk >= other.disk && self.cluster >= other.cluster
    }
}

pub(super) struct RoomJournal {
    disk: Option<DiskJournal>,
    cluster: Option<Box<dyn ClusterJournal>>,
    /// Whether the room is about to be saved to the cluster.
    is_handed_over: bool,
    is_retired: bool,
    /// What the disk has as [`record::Room::is_shared`].
    is_shared_on_disk: bool,
    /// Each with the frames that it waits for.
    withheld: VecDeque<(Position, Withheld)>,
    /// The listing that the lobby is to show next, once those frames are stored.
    next_listing: Option<(Position, Arc<Listing>)>,
}

impl RoomJournal {
    /// `None` if the hub has neither a journal nor a cluster.
    pub(super) fn new(
        hub: &Hub,
        room: &Room,
        past: Option<(Past, Claim)>,
        wake: &Arc<Notify>,
    ) -> Option<Self> {
        let id = room.identity().id;
        let (past, claim) = past.unzip();
        let (last_frame, is_granted) = match past {
            Some(Past::Recovered { last_frame }) => (Some(last_frame), false),
            Some(Past::Saved) | None => (None, false),
            #[cfg(feature = "cluster")]
            Some(Past::Adopted) => (None, true),
        };
        let disk = (hub.journal.get())
            .map(|journal| DiskJournal::new(journal, id, last_frame, room.is_lasting(), wake));
        let cluster = (hub.cluster()).map(|cluster| {
            Arc::clone(cluster).open_journal(id, claim, is_granted, Arc::clone(wake))
        });
        let is_shared_on_disk = cluster.as_ref().is_some_and(|it| it.claim().known_at.is_some());
        hub.has_journal().then(|| Self {
            disk,
            cluster,
            is_handed_over: false,
            is_retired: false,
            is_shared_on_disk,
            withheld: VecDeque::new(),
            next_listing: None,
        })
    }

    /// Writes the room's `changes`, or the `whole` room to a journal that needs that. `memory` is how
    /// many bytes the room takes.
    pub(super) fn write(
        &mut self,
        now: Moment,
        changes: &Changes,
        is_lasting: bool,
        memory: usize,
        whole: impl FnOnce() -> record::Room,
    ) {
        let Claim { generation, known_at } = self.claim();
        let is_shared =
            self.cluster.is_some() && (is_lasting || self.is_handed_over || known_at.is_some());
        let whole = LazyCell::new(|| record::Room { generation, is_shared, ..whole() });
        // The disk comes first: it must have the mark before the cluster has a copy.
        if let Some(disk) = &mut self.disk {
            let has_new_mark = mem::replace(&mut self.is_shared_on_disk, is_shared) != is_shared;
            disk.write(now, changes, is_lasting, has_new_mark, memory, || &*whole);
        }
        if let Some(cluster) = &mut self.cluster {
            cluster.write(now, changes, is_lasting, &|| &*whole);
        }
    }

    /// Lets the next frame share a write to the disk with those of other rooms, if there is a disk. Nobody
    /// may be told of what is in it before [`RoomJournal::commit`].
    pub(super) fn begin_group(&mut self) -> bool {
        self.disk.as_mut().map(DiskJournal::begin_group).is_some()
    }

    pub(super) fn commit(&mut self) {
        if let Some(disk) = &mut self.disk {
            disk.commit();
        }
    }

    /// The room has closed, and stays only for its notices. The journals are to keep nothing else.
    pub(super) fn retire(&mut self) {
        if mem::replace(&mut self.is_retired, true) {
            return;
        }
        if let Some(disk) = &mut self.disk {
            disk.start_over();
        }
        if let Some(cluster) = &mut self.cluster {
            cluster.start_over();
        }
    }

    /// Writes that the room has ended, unless that is written already.
    pub(super) fn write_end(&mut self, now: Moment) {
        if let Some(disk) = &mut self.disk {
            disk.write_end(now);
        }
        if let Some(cluster) = &mut self.cluster {
            cluster.write_end();
        }
    }

    /// The room has ended and is gone from memory. It waits for nothing any more.
    pub(super) fn abandon(&mut self, now: Moment) {
        if let Some(disk) = &mut self.disk {
            disk.abandon(now);
        }
        if let Some(cluster) = &mut self.cluster {
            cluster.write_end();
        }
    }

    /// The room goes on at another node, so it ends only on this disk. Returns what was withheld.
    pub(super) fn give_up(mut self, now: Moment) -> impl Iterator<Item = Withheld> {
        if let Some(disk) = &mut self.disk {
            disk.abandon(now);
        }
        self.withheld.into_iter().map(|(_, output)| output)
    }

    /// Has the next write mark the room on the disk as one that the cluster has a copy of.
    pub(super) fn begin_handover(&mut self) {
        self.is_handed_over = true;
    }

    pub(super) fn claim(&self) -> Claim {
        self.cluster.as_ref().map(|cluster| cluster.claim()).unwrap_or_default()
    }

    fn needed(&self) -> Position {
        Position {
            disk: self.disk.as_ref().map_or(0, DiskJournal::needed),
            cluster: self.cluster.as_ref().map_or(0, |cluster| cluster.needed()),
        }
    }

    fn stored(&self) -> Position {
        Position {
            disk: self.disk.as_ref().map_or(0, |disk| disk.status.synced()),
            cluster: self.cluster.as_ref().map_or(0, |cluster| cluster.stored()),
        }
    }

    /// Whether output would tell clients of something that is not safely stored, and must be.
    pub(super) fn must_withhold(&self) -> bool {
        !self.withheld.is_empty() || !self.stored().has_reached(self.needed())
    }

    pub(super) fn has_withheld(&self) -> bool {
        !self.withheld.is_empty()
    }

    /// Fails if the room waits for a journal that cannot be written to for now.
    pub(super) fn check_not_stuck(&self, now: Moment) -> Result<(), Error> {
        let awaited = if self.disk.as_ref().is_some_and(DiskJournal::is_stuck) {
            "the relay's disk"
        } else if self.cluster.as_ref().is_some_and(|cluster| cluster.is_stuck(now)) {
            "the cluster's Redis"
        } else {
            return Ok(());
        };
        let why = format!("the room is waiting for {awaited}; try again in a few seconds");
        Err(Error::new(ErrorCode::Unavailable, why))
    }

    /// Checks that the room, which is not lasting, may become so.
    pub(super) fn check_may_last(&self) -> Result<(), Error> {
        self.cluster.as_ref().map_or(Ok(()), |cluster| cluster.check_space_to_last())
    }

    /// Whether it may store more, if it is lasting.
    pub(super) fn may_grow(&self) -> bool {
        self.cluster.as_ref().is_none_or(|cluster| cluster.may_grow())
    }

    pub(super) fn withhold(&mut self, output: Withheld) {
        self.withheld.push_back((self.needed(), output));
    }

    /// If anything must wait, this ends once all that the room has done so far is stored and sent.
    pub(super) fn signal_when_stored(&mut self) -> Option<oneshot::Receiver<()>> {
        self.must_withhold().then(|| {
            let (sender, stored) = oneshot::channel();
            self.withhold(Withheld::Signal(sender));
            stored
        })
    }

    /// Sets what the lobby shows in place of the room's newest `listing`, if that is not stored yet.
    pub(super) fn withhold_listing(
        &mut self,
        listing: &mut Listing,
        former: Option<&Arc<Listing>>,
    ) {
        let (stored, needed) = (self.stored(), self.needed());
        let reached = self.next_listing.take_if(|(at, _)| stored.has_reached(*at));
        let shown = reached.map(|(_, it)| it).or_else(|| former?.shown().cloned());
        listing.shown = Shown::Itself;
        let is_shown = self.next_listing.is_none() && shown.as_deref() == Some(listing);
        if is_shown || stored.has_reached(needed) {
            self.next_listing = None;
        } else {
            self.next_listing.get_or_insert_with(|| (needed, Arc::new(listing.clone())));
            listing.shown = shown.map_or(Shown::Nothing, Shown::Earlier);
        }
    }

    pub(super) fn has_withheld_listing(&self) -> bool {
        self.next_listing.is_some()
    }

    /// When the room's clients may next give it something to write.
    pub(super) fn ready_at(&self) -> Moment {
        self.disk.as_ref().map(DiskJournal::ready_at).unwrap_or_default()
    }

    /// The next withheld output whose frames are stored by now.
    pub(super) fn release(&mut self) -> Option<Withheld> {
        let stored = self.stored();
        let released = self.withheld.pop_front_if(|(needed, _)| stored.has_reached(*needed));
        released.map(|(_, output)| output)
    }

    /// Whether a journal has stored a frame that the room waits for, or wants the room whole.
    pub(super) fn has_news(&self) -> bool {
        self.disk.as_ref().is_some_and(|disk| disk.status.has_news())
            || self.cluster.as_ref().is_some_and(|cluster| cluster.has_news())
    }

    pub(super) fn take_news(&self) -> bool {
        let from_disk = self.disk.as_ref().is_some_and(|disk| disk.status.take_news());
        let from_cluster = self.cluster.as_ref().is_some_and(|cluster| cluster.take_news());
        from_disk || from_cluster
    }
}
