//! A room's reliable messages, each kept once until the last seat that it is for has acknowledged it.
//!
//! They lie end to end in blocks, so a small event costs its own bytes and 32 more, however many
//! seats wait for it.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use roomwire_protocol::ActorId;

use crate::connection::Origin;
use crate::room::effect::{MessageKind, Sender};
use crate::room::seat_set::{SeatIndex, SeatSet};

/// A block is closed before it would pass this many bytes. A larger message has one to itself.
const BLOCK_BYTES: usize = 16 * 1024;

/// As many as an entry's `index` can tell apart.
const BLOCK_ENTRIES: u64 = 256;

/// A block's place in the log, and the bookkeeping of its two allocations.
const BLOCK_OVERHEAD: usize = 2 * size_of::<Block>() + 32;

/// What an entry takes beside its messages.
pub(super) const ENTRY_MEMORY: usize = size_of::<LogEntry>();

/// An entry's place in the room's order. It never changes.
pub(super) type Position = u64;

/// [`MessageKind`] in one byte. A cache id is kept in front of the message.
#[derive(Clone, Copy)]
enum Tag {
    Change,
    Cached,
    Event,
    ForMaster,
    Refusal,
}

/// One message, or several of one sender and kind end to end.
#[derive(Clone, Copy)]
pub(super) struct EntryView<'a> {
    pub(super) kind: MessageKind,
    pub(super) sender: ActorId,
    pub(super) messages: u16,
    pub(super) bytes: &'a [u8],
}

/// What [`Log::scan`] does with an entry.
pub(super) enum ScanAction {
    Keep,
    /// The seat no longer waits for it.
    Release,
    /// Keep it, and look no further.
    Stop,
}

struct LogEntry {
    /// The seats that have not acknowledged it. With none, it is garbage.
    seats: SeatSet,
    sender: ActorId,
    start: u32,
    len: u32,
    messages: u16,
    /// Its position, counted from the block's.
    index: u8,
    tag: Tag,
}

impl LogEntry {
    /// Where its bytes are in the block, any cache id included.
    fn span(&self) -> Range<usize> {
        self.start as usize..(self.start + self.len) as usize
    }

    fn memory(&self) -> usize {
        ENTRY_MEMORY + self.len as usize + self.seats.allocated()
    }

    fn view<'a>(&self, block: &'a [u8]) -> EntryView<'a> {
        let mut bytes = &block[self.span()];
        let kind = match self.tag {
            Tag::Change => MessageKind::Change,
            Tag::Event => MessageKind::Event,
            Tag::ForMaster => MessageKind::ForMaster,
            Tag::Refusal => MessageKind::Refusal,
            Tag::Cached => {
                let (id, message) = bytes.split_first_chunk().expect("`append` wrote the id");
                bytes = message;
                MessageKind::Cached(u64::from_ne_bytes(*id))
            }
        };
        EntryView { kind, sender: self.sender, messages: self.messages, bytes }
    }
}

#[derive(Default)]
struct Block {
    first: Position,
    entries: Vec<LogEntry>,
    bytes: Vec<u8>,
    /// The memory of its entries that still have seats.
    live: usize,
    /// What the entries' sets of seats have allocated.
    sets: usize,
}

impl Block {
    fn allocated(&self) -> usize {
        self.entries.capacity() * ENTRY_MEMORY + self.bytes.capacity() + self.sets
    }

    /// Gives back the memory of its garbage.
    fn compact(&mut self) {
        self.entries.retain(|entry| !entry.seats.is_empty());
        self.entries.shrink_to_fit();
        let len = self.entries.iter().map(|entry| entry.len as usize).sum();
        let mut bytes = Vec::with_capacity(len);
        for entry in &mut self.entries {
            let span = entry.span();
            entry.start = bytes.len() as u32;
            bytes.extend_from_slice(&self.bytes[span]);
        }
        self.bytes = bytes;
        self.sets = self.entries.iter().map(|entry| entry.seats.allocated()).sum();
    }
}

#[derive(Default)]
pub(super) struct Log {
    blocks: VecDeque<Block>,
    head: Position,
    /// The sums of the blocks' figures.
    live: usize,
    allocated: usize,
    /// The address of each sender that has live entries, and their memory.
    senders: BTreeMap<ActorId, (Origin, usize)>,
}

impl Log {
    /// The position that the next entry will have.
    pub(super) fn head(&self) -> Position {
        self.head
    }

    pub(super) fn memory(&self) -> usize {
        /// A sender's place in the tree.
        const SENDER: usize = 96;
        self.allocated + self.blocks.len() * BLOCK_OVERHEAD + self.senders.len() * SENDER
    }

    /// Those whose messages it holds, each with the memory that they take.
    pub(super) fn senders(&self) -> impl Iterator<Item = (Sender, usize)> {
        self.senders.iter().map(|(&actor, &(origin, memory))| (Sender { actor, origin }, memory))
    }

    /// The address that an actor's messages came from, and the memory that they take.
    pub(super) fn sent_by(&self, actor: ActorId) -> (Origin, usize) {
        self.senders.get(&actor).copied().unwrap_or((Origin::Local, 0))
    }

    /// Adds an entry for `seats`, of which there must be some.
    pub(super) fn append(&mut self, queued: EntryView, origin: Origin, seats: SeatSet) {
        let EntryView { kind, sender, messages, bytes } = queued;
        let has_space = |block: &Block| {
            self.head - block.first < BLOCK_ENTRIES
                && block.bytes.len() + bytes.len() <= BLOCK_BYTES
        };
        if !self.blocks.back().is_some_and(has_space) {
            self.close_block();
            self.blocks.push_back(Block { first: self.head, ..Block::default() });
        }
        let block = self.blocks.back_mut().expect("there is a block with space");
        let start = block.bytes.len();
        let before = block.allocated();
        let tag = match kind {
            MessageKind::Change => Tag::Change,
            MessageKind::Event => Tag::Event,
            MessageKind::ForMaster => Tag::ForMaster,
            MessageKind::Refusal => Tag::Refusal,
            MessageKind::Cached(id) => {
                block.bytes.extend_from_slice(&id.to_ne_bytes());
                Tag::Cached
            }
        };
        block.bytes.extend_from_slice(bytes);
        let entry = LogEntry {
            seats,
            sender,
            start: start as u32,
            len: (block.bytes.len() - start) as u32,
            messages,
            index: (self.head - block.first) as u8,
            tag,
        };
        self.senders.entry(sender).or_insert((origin, 0)).1 += entry.memory();
        self.live += entry.memory();
        block.live += entry.memory();
        block.sets += entry.seats.allocated();
        block.entries.push(entry);
        self.allocated += block.allocated() - before;
        self.head += 1;
    }

    /// Gives back the spare capacity of the last block, which will grow no more.
    fn close_block(&mut self) {
        if let Some(block) = self.blocks.back_mut() {
            self.allocated -= block.allocated();
            block.entries.shrink_to_fit();
            block.bytes.shrink_to_fit();
            self.allocated += block.allocated();
        }
    }

    /// Shows `visit` the entries in `range` that `seat` waits for, in order.
    pub(super) fn scan(
        &mut self,
        seat: SeatIndex,
        range: Range<Position>,
        mut visit: impl FnMut(Position, EntryView) -> ScanAction,
    ) {
        if range.is_empty() {
            return;
        }
        let first = self.blocks.partition_point(|it| it.first <= range.start).saturating_sub(1);
        let mut emptied = 0;
        let mut last = first;
        'blocks: for block in self.blocks.range_mut(first..) {
            last += 1;
            let skipped = range.start.saturating_sub(block.first);
            let from = block.entries.partition_point(|entry| u64::from(entry.index) < skipped);
            for entry in &mut block.entries[from..] {
                let position = block.first + u64::from(entry.index);
                if position >= range.end {
                    break 'blocks;
                }
                if !entry.seats.contains(seat) {
                    continue;
                }
                match visit(position, entry.view(&block.bytes)) {
                    ScanAction::Keep => continue,
                    ScanAction::Stop => break 'blocks,
                    ScanAction::Release => entry.seats.remove(seat),
                }
                if entry.seats.is_empty() {
                    block.live -= entry.memory();
                    self.live -= entry.memory();
                    emptied += usize::from(block.live == 0);
                    let (_, sent) = self.senders.get_mut(&entry.sender).expect("it was counted");
                    *sent -= entry.memory();
                    if *sent == 0 {
                        self.senders.remove(&entry.sender);
                    }
                }
            }
        }
        if emptied > 0 {
            self.remove_empty_blocks(first..last);
        }
        if self.allocated > 2 * self.live + 4 * BLOCK_BYTES {
            self.compact();
        }
    }

    fn remove_empty_blocks(&mut self, among: Range<usize>) {
        let mut kept = among.start;
        for index in among.clone() {
            if self.blocks[index].live > 0 {
                self.blocks.swap(kept, index);
                kept += 1;
            }
        }
        for block in self.blocks.drain(kept..among.end) {
            self.allocated -= block.allocated();
        }
        if self.blocks.capacity() > 4 * self.blocks.len() {
            self.blocks.shrink_to(2 * self.blocks.len());
        }
        if self.senders.is_empty() {
            // A tree keeps its last node.
            self.senders = BTreeMap::new();
        }
    }

    /// Gives back the memory of each block that is more than a fifth garbage.
    pub(super) fn compact(&mut self) {
        for block in self.blocks.iter_mut().filter(|block| 4 * block.allocated() > 5 * block.live) {
            self.allocated -= block.allocated();
            block.compact();
            self.allocated += block.allocated();
        }
    }

    /// Leaves out the positions up to `position`, for a restored log that has gaps.
    pub(super) fn skip_to(&mut self, position: Position) {
        self.head = self.head.max(position);
    }

    /// Every entry from `start` on that a seat waits for, in order.
    pub(super) fn entries(
        &self,
        start: Position,
    ) -> impl Iterator<Item = (Position, EntryView<'_>, &SeatSet)> {
        let first = self.blocks.partition_point(|it| it.first <= start).saturating_sub(1);
        self.blocks.range(first..).flat_map(move |block| {
            let position = |entry: &LogEntry| block.first + u64::from(entry.index);
            let from = block.entries.partition_point(|entry| position(entry) < start);
            let live = block.entries[from..].iter().filter(|entry| !entry.seats.is_empty());
            live.map(move |entry| (position(entry), entry.view(&block.bytes), &entry.seats))
        })
    }
}
