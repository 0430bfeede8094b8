//! Finds and reads blueprint files on disk.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::error::{BlueprintError, Fault};

pub(super) fn read(path: &Path) -> Result<Vec<u8>, BlueprintError> {
    fs::read(path).map_err(|cause| error(path, Fault::Unreadable { cause }))
}

/// A folder's blueprints, sorted, so that every machine reports the same fault first.
pub(super) fn list(folder: &Path) -> Result<Vec<PathBuf>, BlueprintError> {
    let mut paths = fs::read_dir(folder)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>())
        .map_err(|cause| error(folder, Fault::Unreadable { cause }))?;
    paths.retain(|path| is_blueprint(path));
    paths.sort();
    if paths.is_empty() {
        return Err(error(folder, Fault::EmptyFolder));
    }
    Ok(paths)
}

fn is_blueprint(path: &Path) -> bool {
    // Hidden files, macOS's `._` companions, and editors' locks and autosaves.
    let is_litter = |name: &OsStr| name.to_string_lossy().starts_with(['.', '~', '#']);
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"))
        && !path.file_name().is_some_and(is_litter)
        // Not `is_file`: a broken link should be reported, not passed over.
        && !path.is_dir()
}

fn error(path: &Path, fault: Fault) -> BlueprintError {
    BlueprintError::new(Some(&path.to_string_lossy()), None, fault)
}
