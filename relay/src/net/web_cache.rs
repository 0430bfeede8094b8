//! Each served file's hash and compressed copy, made once for as long as the file stays the same.

use std::collections::HashMap;
use std::fs::{File, Metadata};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use bytes::Bytes;
use flate2::Compression;
use flate2::read::GzEncoder;
use parking_lot::Mutex;
use ring::digest::{Context, SHA256};

use super::wall_clock;
use crate::memory::Charge;

/// A smaller file fits in a packet as it is.
const SMALLEST_TO_COMPRESS: usize = 1024;

/// A file system's clock may tick this slowly, so a file changed more recently than this could
/// change again and keep its timestamp.
const CLOCK_TICK: Duration = Duration::from_secs(1);

pub(super) struct WebCache {
    /// The most that the compressed copies may take. Past it, files are sent as they are.
    capacity: usize,
    /// By canonical path, so that other spellings of a path add no entries.
    files: Mutex<HashMap<PathBuf, CachedFile>>,
    /// Files are read one at a time, which takes at most one core from the games.
    reading: Arc<tokio::sync::Mutex<()>>,
}

pub(super) struct Content {
    pub(super) hash: String,
    pub(super) gzip: Option<Bytes>,
}

#[derive(Clone)]
struct CachedFile {
    /// `None` if only reading the file again can tell whether it has changed.
    fingerprint: Option<Fingerprint>,
    hash: String,
    gzip: Gzip,
}

#[derive(Clone)]
enum Gzip {
    Untried,
    /// The file is too small, too large or compressed already.
    Useless,
    Made(Bytes),
}

/// A file's size, inode number and time of last change, which, unlike the modification time, no
/// tool can set back.
type Fingerprint = (u64, u64, Duration);

/// A compressed copy counts against the budget until its last download ends.
struct Charged {
    bytes: Vec<u8>,
    _memory: Charge,
}

impl AsRef<[u8]> for Charged {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl WebCache {
    pub(super) fn new(capacity: usize) -> Arc<Self> {
        Arc::new(Self { capacity, files: Mutex::default(), reading: Arc::default() })
    }

    /// What the file holds now. `reserve` gives the memory for a compressed copy, if there is any.
    pub(super) async fn content(
        self: &Arc<Self>,
        path: &Path,
        wants_gzip: bool,
        reserve: impl FnOnce(usize) -> Option<Charge> + Send + 'static,
    ) -> io::Result<Content> {
        let path = tokio::fs::canonicalize(path).await?;
        let metadata = tokio::fs::metadata(&path).await?;
        if !metadata.is_file() {
            return Err(ErrorKind::NotFound.into());
        }
        let is_complete = |known: &CachedFile| !(wants_gzip && matches!(known.gzip, Gzip::Untried));
        let cached = match self.unchanged(&path, fingerprint(&metadata)).filter(is_complete) {
            Some(known) => known,
            None => {
                let reading = Arc::clone(&self.reading).lock_owned().await;
                let cache = Arc::clone(self);
                // It runs to its end even if the client leaves, so the work is never done twice.
                let refresh = move || {
                    let _reading = reading;
                    cache.refresh(path, wants_gzip, reserve)
                };
                tokio::task::spawn_blocking(refresh).await??
            }
        };
        let gzip = match cached.gzip {
            Gzip::Made(bytes) if wants_gzip => Some(bytes),
            _ => None,
        };
        Ok(Content { hash: cached.hash, gzip })
    }

    fn unchanged(&self, path: &Path, fingerprint: Option<Fingerprint>) -> Option<CachedFile> {
        self.files
            .lock()
            .get(path)
            .filter(|known| fingerprint.is_some() && known.fingerprint == fingerprint)
            .cloned()
    }

    fn refresh(
        &self,
        path: PathBuf,
        wants_gzip: bool,
        reserve: impl FnOnce(usize) -> Option<Charge>,
    ) -> io::Result<CachedFile> {
        let metadata = path.metadata()?;
        let fingerprint = fingerprint(&metadata);
        let mut cached = match self.unchanged(&path, fingerprint) {
            Some(known) => known,
            None => {
                let hash = hash(&path)?;
                let same = self.files.lock().remove(&path).filter(|old| old.hash == hash);
                CachedFile { fingerprint, hash, gzip: same.map_or(Gzip::Untried, |old| old.gzip) }
            }
        };
        if wants_gzip && matches!(cached.gzip, Gzip::Untried) {
            let size = usize::try_from(metadata.len()).unwrap_or(usize::MAX);
            if !(SMALLEST_TO_COMPRESS..=self.capacity).contains(&size) {
                cached.gzip = Gzip::Useless;
            } else if self.forget_deleted_and_measure() + size <= self.capacity
                && let Some(memory) = reserve(size)
            {
                cached.gzip = compress(&path, size, memory)?;
            }
        }
        self.files.lock().insert(path, cached.clone());
        Ok(cached)
    }

    /// Drops the copies of an earlier build's files, and returns the size of those that stay.
    fn forget_deleted_and_measure(&self) -> usize {
        let copy_size = |(path, cached): (&PathBuf, &CachedFile)| match &cached.gzip {
            Gzip::Made(bytes) => Some((path.clone(), bytes.len())),
            _ => None,
        };
        let copies: Vec<_> = self.files.lock().iter().filter_map(copy_size).collect();
        let mut total = 0;
        for (path, size) in copies {
            if path.exists() {
                total += size;
            } else {
                self.files.lock().remove(&path);
            }
        }
        total
    }
}

fn hash(path: &Path) -> io::Result<String> {
    let mut file = File::open(path)?;
    let mut context = Context::new(&SHA256);
    let mut buffer = vec![0; 64 * 1024];
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(BASE64_URL_SAFE_NO_PAD.encode(context.finish())),
            read => context.update(&buffer[..read]),
        }
    }
}

/// `memory` covers the file's whole `size`. A copy that saves less than a tenth is not kept.
fn compress(path: &Path, size: usize, mut memory: Charge) -> io::Result<Gzip> {
    let worthwhile = size - size / 10;
    let mut bytes = Vec::with_capacity(size);
    let encoder = GzEncoder::new(File::open(path)?, Compression::default());
    if encoder.take(worthwhile as u64).read_to_end(&mut bytes)? == worthwhile {
        return Ok(Gzip::Useless);
    }
    bytes.shrink_to_fit();
    memory.set(bytes.len());
    Ok(Gzip::Made(Bytes::from_owner(Charged { bytes, _memory: memory })))
}

fn fingerprint(metadata: &Metadata) -> Option<Fingerprint> {
    let (inode, changed) = inode_and_change(metadata)?;
    let is_settled = wall_clock().saturating_sub(changed) > CLOCK_TICK;
    is_settled.then_some((metadata.len(), inode, changed))
}

#[cfg(unix)]
fn inode_and_change(metadata: &Metadata) -> Option<(u64, Duration)> {
    use std::os::unix::fs::MetadataExt;
    let seconds = metadata.ctime().try_into().ok()?;
    let since_1970 = Duration::new(seconds, metadata.ctime_nsec().try_into().ok()?);
    Some((metadata.ino(), since_1970))
}

/// Other systems have only timestamps that a copied file can keep, so every request hashes the file.
#[cfg(not(unix))]
fn inode_and_change(_: &Metadata) -> Option<(u64, Duration)> {
    None
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::memory::Budget;

    #[tokio::test]
    async fn a_file_is_compressed_once_and_a_deleted_one_makes_room() {
        let folder = tempfile::tempdir().unwrap();
        let budget = Budget::new(&crate::Limits::default());
        let cache = WebCache::new(10_000);
        let gzip_of = async |name: &str| {
            let path = folder.path().join(name);
            std::fs::write(&path, [7; 10_000]).unwrap();
            let memory = budget.charge();
            cache.content(&path, true, |_| Some(memory)).await.unwrap().gzip
        };
        let first = gzip_of("old").await.unwrap();
        assert_eq!(gzip_of("old").await.unwrap().as_ptr(), first.as_ptr());
        assert!(budget.used() >= first.len());
        assert!(gzip_of("new").await.is_none());
        std::fs::remove_file(folder.path().join("old")).unwrap();
        assert!(gzip_of("new").await.is_some());
    }
}
