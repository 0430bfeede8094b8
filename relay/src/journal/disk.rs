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

    /// Opens a file for reading.
    fn open(&self, name: &str) -> io::Result<Box<dyn ReadFile>>;

    /// Makes what a file holds survive a power cut.
    fn sync_file(&self, name: &str) -> io::Result<()>;

    /// Renames a file.
    fn rename(&self, from: &str, to: &str) -> io::Result<()>;

    /// Copies a file.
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

    /// Makes all that was added survive a power cut.
    fn sync(&self) -> io::Result<()>;
}

/// A file that is open for reading.
pub trait ReadFile: Read + Seek {}

impl<T: Read + Seek> ReadFile for T {}
