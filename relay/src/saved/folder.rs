//! The state folder. Its file is the saved rooms end to end, and then their number, each in an
//! envelope of its own.

use std::fs::{self, DirBuilder, File, OpenOptions, TryLockError};
use std::io::{self, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::envelope::{self, Unreadable, damaged};
use crate::{StartError, StopError};

const FILE: &str = "rooms.saved";

/// How long a starting relay waits for the one before it to finish saving.
const HANDOVER: Duration = Duration::from_secs(10);

/// The folder is this relay's alone until this is dropped.
pub(crate) struct StateDir {
    folder: PathBuf,
    _lock: File,
}

impl StateDir {
    pub(crate) fn open(folder: &Path) -> Result<Self, StartError> {
        let bad = |why| StartError::setting("state_dir", why);
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        let made = builder.recursive(true).create(folder);
        let lock = made.and_then(|()| private().create(true).open(folder.join("lock")));
        // Better to learn now than at the stop that nothing can be saved there.
        let probe =
            |lock| create_draft(folder).and_then(|(path, _)| fs::remove_file(path)).map(|()| lock);
        let unwritable =
            |error| bad(format!("cannot write in {folder:?}: {error}; let the relay's user do so"));
        let (lock, start) = (lock.map_err(unwritable)?, Instant::now());
        loop {
            match lock.try_lock() {
                Ok(()) => {
                    return Ok(Self {
                        folder: folder.into(),
                        _lock: probe(lock).map_err(unwritable)?,
                    });
                }
                Err(TryLockError::Error(error)) => return Err(unwritable(error)),
                Err(TryLockError::WouldBlock) if start.elapsed() > HANDOVER => {
                    return Err(bad(format!(
                        "another relay is using {folder:?}; give each its own folder"
                    )));
                }
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(20)),
            }
        }
    }

    /// Gives `restore` each saved room, and removes the file so that none is restored twice. Returns
    /// how many there were. A file that cannot be read whole is left as it is.
    pub(crate) fn take(
        &self,
        restore: impl FnMut(&[u8]) -> Result<(), Unreadable>,
    ) -> Result<usize, StartError> {
        let path = self.folder.join(FILE);
        let taken = match File::open(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(0),
            opened => opened.and_then(|file| read_rooms(file, restore)),
        };
        let removed = taken
            .and_then(|rooms| fs::remove_file(&path).and_then(|()| self.sync()).map(|()| rooms));
        removed.map_err(|why| StartError::Restore { path, why: why.to_string() })
    }

    /// Writes the file, whole or not at all, and returns how many rooms it has.
    pub(crate) fn put(&self, rooms: impl Iterator<Item = Vec<u8>>) -> Result<usize, StopError> {
        let (path, mut rooms) = (self.folder.join(FILE), rooms.peekable());
        if rooms.peek().is_none() {
            return Ok(0);
        }
        let write = |draft: File| {
            let (mut out, mut count) = (BufWriter::with_capacity(1 << 20, draft), 0);
            for room in rooms {
                out.write_all(&room)?;
                count += 1;
            }
            out.write_all(&envelope::seal(&count))?;
            out.into_inner()?.sync_all().map(|()| count)
        };
        let saved = create_draft(&self.folder).and_then(|(draft, file)| {
            let written = write(file).and_then(|count| fs::rename(&draft, &path).map(|()| count));
            written.inspect_err(|_| drop(fs::remove_file(&draft)))
        });
        saved
            .and_then(|count| self.sync().map(|()| count))
            .map_err(|source| StopError::Save { path, source })
    }

    /// Makes a rename or a removal outlast a power cut.
    fn sync(&self) -> io::Result<()> {
        if cfg!(unix) { File::open(&self.folder)?.sync_all() } else { Ok(()) }
    }
}

/// The files hold tickets and passwords.
fn private() -> OpenOptions {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true);
    options
}

fn create_draft(folder: &Path) -> io::Result<(PathBuf, File)> {
    let path = folder.join(FILE).with_extension("draft");
    // What a crash left there has no use, and may have other permissions.
    let _ = fs::remove_file(&path);
    private().create_new(true).open(&path).map(|file| (path, file))
}

/// One at a time, as a relay that was full has no memory for the whole file beside its rooms.
fn read_rooms(
    file: File,
    mut restore: impl FnMut(&[u8]) -> Result<(), Unreadable>,
) -> io::Result<usize> {
    let (mut left, mut file, mut rooms) = (file.metadata()?.len(), BufReader::new(file), 0);
    loop {
        let next = envelope::read(&mut file, left)?;
        left -= next.len() as u64;
        if left == 0 {
            let is_whole = envelope::open(&next) == Ok(rooms);
            return is_whole
                .then_some(rooms)
                .ok_or_else(|| io::Error::other(damaged("its end is not whole")));
        }
        restore(&next).map_err(io::Error::other)?;
        rooms += 1;
    }
}
