//! The state folder, on a real disk.

use std::fs::{self, DirBuilder, File, OpenOptions, TryLockError};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::disk::{AppendFile, Disk, ReadFile};
use super::format::FileName;
use crate::StartError;

/// How long a starting relay waits for the one before it to finish stopping.
const HANDOVER: Duration = Duration::from_secs(10);

/// The folder is this relay's alone until this is dropped.
pub(crate) struct StateDir {
    files: Arc<Folder>,
    _lock: File,
}

pub(crate) struct Folder {
    folder: PathBuf,
}

impl StateDir {
    pub(crate) fn lock(folder: &Path) -> Result<Self, StartError> {
        let bad = |why| StartError::setting("state_dir", why);
        let unwritable =
            |error| bad(format!("cannot write in {folder:?}: {error}; let the relay's user do so"));
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(folder).map_err(unwritable)?;
        let lock = private().create(true).open(folder.join("lock")).map_err(unwritable)?;
        let start = Instant::now();
        while let Err(error) = lock.try_lock() {
            match error {
                TryLockError::Error(error) => return Err(unwritable(error)),
                TryLockError::WouldBlock if start.elapsed() > HANDOVER => {
                    let why =
                        format!("another relay is using {folder:?}; give each its own folder");
                    return Err(bad(why));
                }
                TryLockError::WouldBlock => std::thread::sleep(Duration::from_millis(20)),
            }
        }
        // The lock file may be old, so having opened it does not show that files can be made.
        let mut probe = tempfile::tempfile_in(folder).map_err(unwritable)?;
        let files = Folder { folder: folder.into() };
        // A full disk does not keep the rooms of an existing journal from going on.
        if !files.list().map_err(unwritable)?.iter().any(|name| FileName::parse(name).is_some()) {
            let full = |error| bad(format!("cannot write in {folder:?}: {error}; free some space"));
            probe.write_all(&[0]).map_err(full)?;
        }
        Ok(Self { files: Arc::new(files), _lock: lock })
    }

    pub(crate) fn files(&self) -> Arc<Folder> {
        Arc::clone(&self.files)
    }
}

impl Folder {
    pub(crate) fn path(&self) -> &Path {
        &self.folder
    }

    fn create_file(&self, name: &str) -> io::Result<File> {
        // An old file of that name may be a link, or have other permissions.
        let _ = self.remove(name);
        private().create_new(true).open(self.folder.join(name))
    }
}

/// Makes the names in a folder survive a power cut.
pub(crate) fn sync_folder(folder: &Path) -> io::Result<()> {
    // Windows cannot open a folder as a file, and its file system logs names by itself.
    if cfg!(unix) { File::open(folder)?.sync_all() } else { Ok(()) }
}

/// The files hold tickets and passwords.
fn private() -> OpenOptions {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true);
    options
}

impl Disk for Folder {
    fn list(&self) -> io::Result<Vec<String>> {
        let name = |file: fs::DirEntry| file.file_name().to_string_lossy().into_owned();
        fs::read_dir(&self.folder)?.map(|file| file.map(name)).collect()
    }

    fn create(&self, name: &str) -> io::Result<Arc<dyn AppendFile>> {
        Ok(Arc::new(self.create_file(name)?))
    }

    fn reserve(&self, name: &str, bytes: u64) -> io::Result<()> {
        let file = private().create(true).open(self.folder.join(name))?;
        let before = file.metadata()?.len();
        fs4::FileExt::allocate(&file, bytes).inspect_err(|_| _ = file.set_len(before))
    }

    fn overwrite(&self, name: &str) -> io::Result<Arc<dyn AppendFile>> {
        Ok(Arc::new(private().open(self.folder.join(name))?))
    }

    #[cfg(target_os = "linux")]
    fn cache_id(&self, name: &str) -> Option<String> {
        use std::os::unix::fs::MetadataExt;
        let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
        // A copy, as from a backup, is another file. It may have the inode of one that was removed.
        let file = fs::metadata(self.folder.join(name)).ok()?;
        let born = file.created().ok().and_then(|at| at.duration_since(std::time::UNIX_EPOCH).ok());
        let born = born.unwrap_or_default().as_nanos();
        Some(format!("{} {} {} {born}", boot.trim(), file.dev(), file.ino()))
    }

    #[cfg(not(target_os = "linux"))]
    fn cache_id(&self, _: &str) -> Option<String> {
        None
    }

    fn open(&self, name: &str) -> io::Result<Box<dyn ReadFile>> {
        Ok(Box::new(File::open(self.folder.join(name))?))
    }

    fn sync_file(&self, name: &str) -> io::Result<()> {
        private().open(self.folder.join(name))?.sync_data()
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        fs::rename(self.folder.join(from), self.folder.join(to))
    }

    fn copy(&self, from: &str, to: &str) -> io::Result<()> {
        // A link needs no space, and keeps even the parts that cannot be read. Not all disks have them.
        let _ = self.remove(to);
        if fs::hard_link(self.folder.join(from), self.folder.join(to)).is_ok() {
            return Ok(());
        }
        let mut copy = self.create_file(to)?;
        io::copy(&mut self.open(from)?, &mut copy)?;
        copy.sync_data()
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        fs::remove_file(self.folder.join(name))
    }

    fn sync_names(&self) -> io::Result<()> {
        sync_folder(&self.folder)
    }
}

impl AppendFile for File {
    fn append(&self, bytes: &[u8]) -> io::Result<()> {
        { self }.write_all(bytes)
    }

    fn trim(&self) -> io::Result<()> {
        self.set_len({ self }.stream_position()?)
    }

    fn sync(&self) -> io::Result<()> {
        self.sync_data()
    }
}
