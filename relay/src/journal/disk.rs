//! The folder that holds a journal. The simulation has one of its own, which can fail and lose power.

use std::io::{self, Read, Seek};
use std::sync::Arc;

/// A flat folder of files. A new, renamed or removed name survives a power cut only after
/// [`Disk::sync_names`].
pub trait Disk: Send + Sync {
    /// The names of its files.
    fn list(&self) -> io::Result<Vec<String>>;

    /// Makes an empty file, in place of any with that name.
    fn create(&self, name: &str) -> io::Result<Arc<dyn AppendFile>>;

    /// Has a file take at least this much of the disk, and makes it if need be. On an error it takes
    /// no more than before.
    fn reserve(&self, name: &str, bytes: u64) -> io::Result<()>;

    /// Opens a file to be written from its start, in the space that it has.
    fn overwrite(&self, name: &str) -> io::Result<Arc<dyn AppendFile>>;

    /// A text that stays the same for as long as the system keeps all that was written to this very
    /// file, synced or not. `None` if there is no telling.
    fn cache_id(&self, name: &str) -> Option<String>;

    /// Opens a file for reading.
    fn open(&self, name: &str) -> io::Result<Box<dyn ReadFile>>;

    /// Makes what a file holds survive a power cut.
    fn sync_file(&self, name: &str) -> io::Result<()>;

    /// Renames a file.
    fn rename(&self, from: &str, to: &str) -> io::Result<()>;

    /// Copies a file that is no longer written to.
    fn copy(&self, from: &str, to: &str) -> io::Result<()>;

    /// Removes a file.
    fn remove(&self, name: &str) -> io::Result<()>;

    /// Makes the folder's present names survive a power cut.
    fn sync_names(&self) -> io::Result<()>;
}

/// A file that grows.
pub trait AppendFile: Send + Sync {
    /// Adds bytes, which then survive the end of the process. On an error, some may have been added.
    fn append(&self, bytes: &[u8]) -> io::Result<()>;

    /// Ends the file behind what was added, and frees the rest of its space.
    fn trim(&self) -> io::Result<()>;

    /// Makes all that was added survive a power cut.
    fn sync(&self) -> io::Result<()>;
}

/// A file that is open for reading.
pub trait ReadFile: Read + Seek + Send {}

impl<T: Read + Seek + Send> ReadFile for T {}
