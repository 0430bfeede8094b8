//! The admin token: checks one that is set, and makes one if none is.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use ring::rand::{SystemRandom, generate};
use tempfile::NamedTempFile;

use crate::StartError;

/// A shorter token could be guessed by brute force.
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
            store(folder, &token).map_err(|error| {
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
fn store(folder: &Path, token: &str) -> io::Result<()> {
    let mut draft = NamedTempFile::with_prefix_in(FILE, folder)?;
    writeln!(draft, "{token}")?;
    draft.as_file().sync_all()?;
    draft.persist(folder.join(FILE))?;
    Ok(())
}
