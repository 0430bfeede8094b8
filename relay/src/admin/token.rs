//! The admin token: what makes one sound, and the one that the relay makes when it is given none.

use std::fs::{self, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use ring::rand::{SystemRandom, generate};

use crate::StartError;

/// A shorter token could be found by trying.
const SHORTEST: usize = 32;

/// In the state folder.
const FILE: &str = "admin-token";

pub(super) fn check(token: &str) -> Result<(), String> {
    if token.len() >= SHORTEST && token.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Ok(());
    }
    Err(format!(
        "a token has at least {SHORTEST} ASCII characters and no spaces; make one with \
         `openssl rand -hex 32`"
    ))
}

/// The token that an earlier relay left in the state folder, or else a new one, which is kept there.
pub(super) fn load_or_make(state_dir: Option<&Path>) -> Result<String, StartError> {
    let Some(folder) = state_dir else { return make() };
    let path = folder.join(FILE);
    let unusable = |why: String| {
        let why = format!("cannot use the admin token in {path:?}: {why}. Delete it for a new one");
        StartError::setting("state_dir", why)
    };
    match fs::read_to_string(&path) {
        Ok(text) => {
            check(text.trim()).map_err(unusable)?;
            Ok(text.trim().into())
        }
        Err(error) if error.kind() == ErrorKind::NotFound => {
            let token = make()?;
            store(&path, &token).map_err(|error| {
                StartError::setting("state_dir", format!("cannot write {path:?}: {error}"))
            })?;
            Ok(token)
        }
        Err(error) => Err(unusable(error.to_string())),
    }
}

fn make() -> Result<String, StartError> {
    let random = generate::<[u8; 32]>(&SystemRandom::new()).map_err(|_| {
        StartError::setting("admin.token", "the system has no randomness to make one from; set it")
    })?;
    Ok(random.expose().iter().map(|byte| format!("{byte:02x}")).collect())
}

/// Writes the file whole or not at all, for only its owner to read.
fn store(path: &Path, token: &str) -> io::Result<()> {
    let draft = path.with_extension("draft");
    // What a crash left there may have other permissions.
    let _ = fs::remove_file(&draft);
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let mut file = options.write(true).create_new(true).open(&draft)?;
    writeln!(file, "{token}")?;
    file.sync_all()?;
    fs::rename(draft, path)
}
