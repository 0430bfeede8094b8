//! A room's reliable messages, each kept once until the last seat that it is for lets go of it.
//!
//! They lie end to end in blocks, so a small event costs its own bytes and 32 more, however many
//! seats wait for it.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use roomwire_protocol::ActorId;

use super::readers::{Reader, Readers};
use crate::connection::Origin;

/// A block is closed before it would pass this many bytes. A larger message has one to itself.
const BLOCK_BYTES: usize = 16 * 1024;

/// As many as an entry's `index` can tell apart.
const BLOCK_ENTRIES: u64 = 256;

/// A block's place in the log, and the bookkeeping of its two allocations.
const BLOCK_OVERHEAD: usize = 2 * size_of::<Block>() + 32;

/// What an entry takes beside its messages.
pub(super) const ENTRY_MEMORY: usize = size_of::<Entry>();

/// An entry's place in the room's order. It never changes.
pub(super) type Position = u64;

/// What a message is to its readers, which decides when it may be dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::room) enum Kind {
    /// A change to the room's state. A snapshot makes up for it.
    Change,
    /// The event or call with this cache id. Once the cache has let go of it, it is as outdated as
    /// an overwritten property.
    Cached(u64),
    /// An event, call or announcement that nothing can make up for.
    Event,
    /// The same, for whoever has the master's role.
    ForMaster,
    /// The result of one of the reader's own requests, which it must get.
    Refusal,
}

impl Kind {
    /// Whether dropping it is a loss.
    pub(super) fn is_event(self) -> bool {
        matches!(self, Self::Event | Self::ForMaster)
    }
}

/// [`Kind`] in one byte. A cache id is kept in front of the message.
#[derive(Clone, Copy)]
enum Tag {
    Change,
    Cached,
    Event,
    ForMaster,
    Refusal,
}

/// Who made the room send a message.
#[derive(Clone, Copy, Debug)]
pub(in crate::room) struct Sender {
    pub(in crate::room) actor: ActorId,
    pub(in crate::room) origin: Origin,
}

impl Sender {
    pub(in crate::room) const ROOM: Self = Self { actor: ActorId::ROOM, origin: Origin::Local };
}

/// One message, or several of one sender and kind end to end.
#[derive(Clone, Copy)]
pub(super) struct Queued<'a> {
    pub(super) kind: Kind,
    pub(super) sender: ActorId,
    pub(super) messages: u16,
    pub(super) bytes: &'a [u8],
}

/// What [`Log::scan`] does with an entry.
pub(super) enum Step {
    Keep,
    /// The reader no longer waits for it.
    Release,
    /// Keep it, and look no further.
    Stop,
}

struct Entry {
    /// Those who have not acknowledged it. With none, it is garbage.
    readers: Readers,
    sender: ActorId,
    start: u32,
    len: u32,
    messages: u16,
    /// Its position, counted from the block's.
    index: u8,
    tag: Tag,
}

impl Entry {
    /// Where its bytes are in the block, any cache id included.
    fn span(&self) -> Range<usize> {
        self.start as usize..(self.start + self.len) as usize
    }

    fn memory(&self) -> usize {
        ENTRY_MEMORY + self.len as usize + self.readers.allocated()
    }

    fn view<'a>(&self, block: &'a [u8]) -> Queued<'a> {
        let mut bytes = &block[self.span()];
        let kind = match self.tag {
            Tag::Change => Kind::Change,
            Tag::Event => Kind::Event,
            Tag::ForMaster => Kind::ForMaster,
            Tag::Refusal => Kind::Refusal,
            Tag::Cached => {
                let (id, message) = bytes.split_first_chunk().expect("`append` wrote the id");
                bytes = message;
                Kind::Cached(u64::from_ne_bytes(*id))
            }
        };
        Queued { kind, sender: self.sender, messages: self.messages, bytes }
    }
}

#[derive(Default)]
struct Block {
    first: Position,
    entries: Vec<Entry>,
    bytes: Vec<u8>,
    /// The memory of its entries that still have readers.
    live: usize,
    /// What the entries' sets of readers have allocated.
    sets: usize,
}

impl Block {
    fn allocated(&self) -> usize {
        self.entries.capacity() * ENTRY_MEMORY + self.bytes.capacity() + self.sets
    }

    /// Gives back the memory of its garbage.
    fn compact(&mut self) {
        self.entries.retain(|entry| !entry.readers.is_empty());
        self.entries.shrink_to_fit();
        let len = self.entries.iter().map(|entry| entry.len as usize).sum();
        let mut bytes = Vec::with_capacity(len);
        for entry in &mut self.entries {
            let span = entry.span();
            entry.start = bytes.len() as u32;
            bytes.extend_from_slice(&self.bytes[span]);
        }
        self.bytes = bytes;
        self.sets = self.entries.iter().map(|entry| entry.readers.allocated()).sum();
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

    /// Adds an entry for `readers`, of which there must be some.
    pub(super) fn append(&mut self, queued: Queued, origin: Origin, readers: Readers) {
        let Queued { kind, sender, messages, bytes } = queued;
        let has_space = |block: &Block| {
            self.head - block.first < BLOCK_ENTRIES
                && block.bytes.len() + bytes.len() <= BLOCK_BYTES
        };
        if !self.blocks.back().is_some_and(has_space) {
            self.close_block();
            self.blocks.push_back(Block { first: self.head, ..Block::default() });
        }
        let block = self.blocks.back_mut().expect("there is a block with space");
        let (start, before) = (block.bytes.len(), block.allocated());
        let tag = match kind {
            Kind::Change => Tag::Change,
            Kind::Event => Tag::Event,
            Kind::ForMaster => Tag::ForMaster,
            Kind::Refusal => Tag::Refusal,
            Kind::Cached(id) => {
                block.bytes.extend_from_slice(&id.to_ne_bytes());
                Tag::Cached
            }
        };
        block.bytes.extend_from_slice(bytes);
        let entry = Entry {
            readers,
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
        block.sets += entry.readers.allocated();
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

    /// Shows `visit` the entries in `range` that `reader` waits for, in order.
    pub(super) fn scan(
        &mut self,
        reader: Reader,
        range: Range<Position>,
        mut visit: impl FnMut(Position, Queued) -> Step,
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
                if !entry.readers.contains(reader) {
                    continue;
                }
                match visit(position, entry.view(&block.bytes)) {
                    Step::Keep => continue,
                    Step::Stop => break 'blocks,
                    Step::Release => entry.readers.remove(reader),
                }
                if entry.readers.is_empty() {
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
        if self.blocks.capacity() > 4 * self.blocks.len().max(2) {
            self.blocks.shrink_to(2 * self.blocks.len());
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

    /// Every entry that has readers, in order.
    pub(super) fn entries(&self) -> impl Iterator<Item = (Queued<'_>, &Readers)> {
        self.blocks.iter().flat_map(|block| {
            let live = block.entries.iter().filter(|entry| !entry.readers.is_empty());
            live.map(|entry| (entry.view(&block.bytes), &entry.readers))
        })
    }
}
