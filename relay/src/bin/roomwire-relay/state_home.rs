//! Where this user's relays keep their state folders.

use std::env;
use std::path::PathBuf;

use etcetera::BaseStrategy;

/// `None` if the user has no home folder.
pub fn find() -> Option<PathBuf> {
    // The variable counts on every system, and needs no home folder.
    let named = env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    Some(named.or_else(usual_place)?.join("roomwire"))
}

fn usual_place() -> Option<PathBuf> {
    let folders = etcetera::base_strategy::choose_native_strategy().ok()?;
    // On Windows this is the local application data. The other kind roams between machines.
    let fallback = if cfg!(windows) { folders.cache_dir() } else { folders.data_dir() };
    Some(folders.state_dir().unwrap_or(fallback))
}
