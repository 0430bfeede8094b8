//! A disk in memory, which can fill up, fail and lose power, under a process that can be killed.

use std::collections::BTreeMap;
use std::io::{self, Cursor, ErrorKind, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use fastrand::Rng;
use parking_lot::Mutex;
use roomwire_relay::engine::{AppendFile, Disk, ReadFile};

/// What is wrong with a [`VirtualDisk`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DiskFault {
    /// Nothing.
    #[default]
    None,
    /// It takes only this many more bytes.
    Full(usize),
    /// Its files can take only this many bytes in all.
    Small(usize),
    /// No file can grow, and none can be made. One of that name is gone after the attempt.
    OutOfFiles,
    /// No file can be renamed, so no compaction ends.
    RenameFails,
    /// No file can be removed.
    RemoveFails,
    /// Each sync fails, and what it should have written is never written.
    SyncFails,
}

#[derive(Clone, Default)]
struct Contents {
    bytes: Vec<u8>,
    /// How many of them a sync has dealt with.
    synced: usize,
    /// The parts that a failed sync dropped. They can be read until the power is cut.
    dropped: Vec<(usize, usize)>,
    /// The space that is held for it.
    reserved: usize,
    /// The part that cannot be read.
    bad: Range<usize>,
    /// Whether it cannot be removed.
    is_stuck: bool,
}

type Names = BTreeMap<String, Arc<Mutex<Contents>>>;

struct State {
    /// The folder as it was last synced, and after each change since.
    names: Vec<Names>,
    fault: DiskFault,
    power_cuts: usize,
}

impl State {
    fn current(&self) -> &Names {
        self.names.last().expect("the synced folder is always there")
    }

    fn change(&mut self, change: impl FnOnce(&mut Names)) {
        let mut names = self.current().clone();
        change(&mut names);
        self.names.push(names);
    }

    fn file(&self, name: &str) -> io::Result<Arc<Mutex<Contents>>> {
        self.current().get(name).cloned().ok_or_else(|| ErrorKind::NotFound.into())
    }

    fn used(&self) -> usize {
        self.current()
            .values()
            .map(|file| file.lock())
            .map(|it| it.bytes.len().max(it.reserved))
            .sum()
    }

    /// Takes up to `wanted` bytes of the free space, and returns how many.
    fn take_space(&mut self, wanted: usize) -> usize {
        match self.fault {
            DiskFault::Full(space) => {
                self.fault = DiskFault::Full(space.saturating_sub(wanted));
                wanted.min(space)
            }
            DiskFault::Small(size) => wanted.min(size.saturating_sub(self.used())),
            DiskFault::OutOfFiles => 0,
            _ => wanted,
        }
    }

    fn sync(&self, file: &mut Contents) -> io::Result<()> {
        let unsynced = (std::mem::replace(&mut file.synced, file.bytes.len()), file.bytes.len());
        if self.fault == DiskFault::SyncFails {
            file.dropped.push(unsynced);
            return Err(io::Error::other("the disk has failed"));
        }
        Ok(())
    }
}

/// A relay's state folder, which outlasts its processes. Clones share it.
#[derive(Clone)]
pub struct VirtualDisk(Arc<Mutex<State>>);

impl Default for VirtualDisk {
    fn default() -> Self {
        Self(Arc::new(Mutex::new(State {
            names: vec![Names::new()],
            fault: DiskFault::None,
            power_cuts: 0,
        })))
    }
}

impl VirtualDisk {
    /// Breaks it, or mends it.
    pub fn set_fault(&self, fault: DiskFault) {
        self.0.lock().fault = fault;
    }

    /// Each file's name and bytes.
    pub fn files(&self) -> BTreeMap<String, Vec<u8>> {
        let state = self.0.lock();
        state
            .current()
            .iter()
            .map(|(name, file)| (name.clone(), file.lock().bytes.clone()))
            .collect()
    }

    /// How much of it is taken.
    pub fn used(&self) -> usize {
        self.0.lock().used()
    }

    /// Changes a file's bytes, as a faulty disk might.
    pub fn damage(&self, name: &str, change: impl FnOnce(&mut Vec<u8>)) {
        let file = self.0.lock().file(name).expect("the file exists");
        let mut file = file.lock();
        change(&mut file.bytes);
        file.synced = file.bytes.len();
    }

    /// Makes each read of this part of a file fail.
    pub fn make_unreadable(&self, name: &str, part: Range<usize>) {
        self.0.lock().file(name).expect("the file exists").lock().bad = part;
    }

    /// Makes each removal of a file fail, or work again.
    pub fn set_stuck(&self, name: &str, is_stuck: bool) {
        self.0.lock().file(name).expect("the file exists").lock().is_stuck = is_stuck;
    }

    /// Another disk with the same files.
    pub fn duplicate(&self) -> Self {
        let copy = Self::default();
        for (name, bytes) in self.files() {
            let file = Contents { synced: bytes.len(), bytes, ..Contents::default() };
            copy.0.lock().names[0].insert(name, Arc::new(Mutex::new(file)));
        }
        copy
    }

    /// Loses all that was not synced. With `rng`, some of it survives, in pieces.
    pub fn cut_power(&self, mut rng: Option<&mut Rng>) {
        let mut state = self.0.lock();
        state.power_cuts += 1;
        let kept = rng.as_mut().map_or(0, |rng| rng.usize(..state.names.len()));
        state.names = vec![state.names.swap_remove(kept)];
        for file in state.current().values() {
            let Contents { bytes, synced, dropped, .. } = &mut *file.lock();
            let mut len = *synced;
            if let Some(rng) = &mut rng {
                len = rng.usize(*synced..=bytes.len());
                let hole = rng.usize(*synced..=len);
                dropped.extend(rng.bool().then(|| (hole, rng.usize(hole..=len))));
            }
            for (start, end) in dropped.drain(..) {
                bytes[start..end].fill(0);
            }
            bytes.truncate(len);
            *synced = len;
        }
    }

    pub(super) fn opened_by(&self, process: &Arc<Process>) -> Arc<dyn Disk> {
        Arc::new(OpenDisk { disk: self.clone(), process: Arc::clone(process) })
    }
}

/// One run of a relay. Once it is dead, nothing that it does reaches the disk or the network.
pub(super) struct Process {
    /// It dies in the middle of the change to the disk that brings this to zero.
    changes_left: AtomicUsize,
}

impl Process {
    pub(super) fn new() -> Arc<Self> {
        Arc::new(Self { changes_left: usize::MAX.into() })
    }

    pub(super) fn kill_after(&self, disk_changes: usize) {
        self.changes_left.fetch_min(disk_changes, Relaxed);
    }

    pub(super) fn spare(&self) {
        if !self.is_dead() {
            self.changes_left.store(usize::MAX, Relaxed);
        }
    }

    pub(super) fn is_dead(&self) -> bool {
        self.changes_left.load(Relaxed) == 0
    }

    /// Counts a change to the disk, and fails if the process was dead before it.
    fn begin_change(&self) -> io::Result<()> {
        let counted = self.changes_left.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1));
        counted.map(drop).map_err(|_| io::Error::other("the process is dead"))
    }
}

#[derive(Clone)]
struct OpenDisk {
    disk: VirtualDisk,
    process: Arc<Process>,
}

impl OpenDisk {
    fn change<T>(&self, change: impl FnOnce(&mut State) -> io::Result<T>) -> io::Result<T> {
        self.process.begin_change()?;
        change(&mut self.disk.0.lock())
    }
}

impl Disk for OpenDisk {
    fn list(&self) -> io::Result<Vec<String>> {
        Ok(self.disk.0.lock().current().keys().cloned().collect())
    }

    fn create(&self, name: &str) -> io::Result<Arc<dyn AppendFile>> {
        let contents = Arc::<Mutex<Contents>>::default();
        self.change(|state| {
            if state.fault == DiskFault::OutOfFiles {
                state.change(|names| _ = names.remove(name));
                return Err(io::Error::other("there are too many open files"));
            }
            state.change(|names| _ = names.insert(name.into(), Arc::clone(&contents)));
            Ok(())
        })?;
        Ok(Arc::new(OpenFile { disk: self.clone(), contents }))
    }

    fn open(&self, name: &str) -> io::Result<Box<dyn ReadFile>> {
        let Contents { bytes, bad, .. } = self.disk.0.lock().file(name)?.lock().clone();
        Ok(Box::new(Reader { bytes: Cursor::new(bytes), bad }))
    }

    fn reserve(&self, name: &str, bytes: u64) -> io::Result<()> {
        self.change(|state| {
            let file = state.file(name).unwrap_or_default();
            let growth = (bytes as usize).saturating_sub(file.lock().reserved);
            let fault = state.fault;
            if state.take_space(growth) < growth {
                state.fault = fault;
                return Err(ErrorKind::StorageFull.into());
            }
            file.lock().reserved += growth;
            state.change(|names| _ = names.insert(name.into(), file));
            Ok(())
        })
    }

    fn overwrite(&self, name: &str) -> io::Result<Arc<dyn AppendFile>> {
        let contents = self.disk.0.lock().file(name)?;
        let reserved = contents.lock().reserved;
        *contents.lock() = Contents { reserved, ..Contents::default() };
        Ok(Arc::new(OpenFile { disk: self.clone(), contents }))
    }

    fn cache_id(&self, _: &str) -> Option<String> {
        Some(self.disk.0.lock().power_cuts.to_string())
    }

    fn sync_file(&self, name: &str) -> io::Result<()> {
        self.change(|state| state.sync(&mut state.file(name)?.lock()))
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        self.change(|state| {
            let file = state.file(from)?;
            if state.fault == DiskFault::RenameFails {
                return Err(io::Error::other("the disk has failed"));
            }
            state.change(|names| {
                names.remove(from);
                names.insert(to.into(), file);
            });
            Ok(())
        })
    }

    fn copy(&self, from: &str, to: &str) -> io::Result<()> {
        let bytes = self.disk.0.lock().file(from)?.lock().bytes.clone();
        let copy = self.create(to)?;
        copy.append(&bytes)?;
        copy.sync()
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        self.change(|state| {
            if state.file(name)?.lock().is_stuck || state.fault == DiskFault::RemoveFails {
                return Err(io::Error::other("the file is in use"));
            }
            state.change(|names| _ = names.remove(name));
            Ok(())
        })
    }

    fn sync_names(&self) -> io::Result<()> {
        self.change(|state| {
            state.names = vec![state.current().clone()];
            Ok(())
        })
    }
}

struct OpenFile {
    disk: OpenDisk,
    contents: Arc<Mutex<Contents>>,
}

impl AppendFile for OpenFile {
    fn append(&self, bytes: &[u8]) -> io::Result<()> {
        self.disk.change(|state| {
            let mut len = bytes.len();
            if self.disk.process.is_dead() {
                len = [0, len / 3, len - 1, len][len % 4];
            }
            let file = self.contents.lock();
            let held = len.min(file.reserved.saturating_sub(file.bytes.len()));
            drop(file);
            len = held + state.take_space(len - held);
            self.contents.lock().bytes.extend_from_slice(&bytes[..len]);
            if len < bytes.len() { Err(ErrorKind::StorageFull.into()) } else { Ok(()) }
        })
    }

    fn trim(&self) -> io::Result<()> {
        self.disk.change(|_| {
            self.contents.lock().reserved = 0;
            Ok(())
        })
    }

    fn sync(&self) -> io::Result<()> {
        self.disk.change(|state| state.sync(&mut self.contents.lock()))
    }
}

struct Reader {
    bytes: Cursor<Vec<u8>>,
    bad: Range<usize>,
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let at = self.bytes.position() as usize;
        if self.bad.contains(&at) {
            return Err(io::Error::other("the block cannot be read"));
        }
        let sound = if at < self.bad.start { self.bad.start - at } else { usize::MAX };
        let len = buffer.len().min(sound);
        self.bytes.read(&mut buffer[..len])
    }
}

impl Seek for Reader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.bytes.seek(to)
    }
}
