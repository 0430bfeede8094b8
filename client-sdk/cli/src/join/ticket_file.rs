//! The file that lets a restarted command reclaim its seat.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use roomwire::{Error, ErrorCode, Ticket};
use tempfile::NamedTempFile;

use crate::printer;

/// Far more than any ticket takes.
const LONGEST_FILE: u64 = 4096;

/// A ticket holds a secret of this many bytes. Less is something else that happens to read as
/// hexadecimal, such as a process id.
const SHORTEST_TICKET: usize = 16;

pub(super) struct TicketFile {
    path: PathBuf,
    ticket: Option<Ticket>,
}

impl TicketFile {
    /// A missing or empty file holds no ticket yet. One that holds anything else is an error.
    pub(super) fn open(path: &Path) -> Result<Self, Error> {
        // Storing replaces the file, which must not turn a link to it into a copy.
        let target = path.is_symlink().then(|| fs::canonicalize(path).ok()).flatten();
        let path = target.unwrap_or_else(|| path.to_owned());
        Ok(Self { ticket: read(&path)?, path })
    }

    pub(super) fn ticket(&self) -> Option<&Ticket> {
        self.ticket.as_ref()
    }

    pub(super) fn store(&mut self, ticket: &Ticket) -> Result<(), Error> {
        // Failing here would give up a seat that has just been reclaimed.
        if self.ticket() != Some(ticket) {
            write(&self.path, ticket).map_err(|error| unusable("write", &self.path, &error))?;
            self.ticket = Some(ticket.clone());
        }
        Ok(())
    }

    /// Removes the file if `cause` means that the seat is gone for good, and then says so in it.
    pub(super) fn remove_if_spent(&self, mut cause: Error) -> Error {
        use ErrorCode::*;
        let is_spent = matches!(
            cause.code,
            InvalidTicket
                | SeatExpired
                | RoomGone
                | RoomFailed
                | Kicked
                | Banned
                | TooSlow
                | RateLimited
        );
        if is_spent && self.remove() {
            let path = self.path.display();
            cause.message += &format!("; {path} is removed, so the next run joins afresh");
        }
        cause
    }

    /// Removes the file, unless another client has since put its own ticket there.
    pub(super) fn remove(&self) -> bool {
        if self.ticket.is_none() || read(&self.path).ok().flatten() != self.ticket {
            return false;
        }
        let complain = |error: &io::Error| {
            printer::log(&format!("cannot remove {}: {error}", self.path.display()));
        };
        fs::remove_file(&self.path).inspect_err(complain).is_ok()
    }
}

fn read(path: &Path) -> Result<Option<Ticket>, Error> {
    let bytes = match read_start(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        other => other.map_err(|error| unusable("read", path, &error))?,
    };
    let is_whole = bytes.len() as u64 <= LONGEST_FILE;
    let text = String::from_utf8_lossy(&bytes);
    match text.parse::<Ticket>() {
        _ if is_whole && text.trim_start_matches('\u{feff}').trim().is_empty() => Ok(None),
        Ok(ticket) if is_whole && ticket.as_bytes().len() >= SHORTEST_TICKET => Ok(Some(ticket)),
        _ => Err(Error::new(
            ErrorCode::InvalidTicket,
            format!(
                "{} holds something that is not a ticket; delete it, or give another --ticket-file",
                path.display()
            ),
        )),
    }
}

fn read_start(path: &Path) -> io::Result<Vec<u8>> {
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut bytes = Vec::new();
    File::open(path)?.take(LONGEST_FILE + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Nobody sees half a ticket. On Unix, tempfile makes the file for its owner alone.
fn write(path: &Path, ticket: &Ticket) -> io::Result<()> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    // Only the kind, as the rest names the temporary file.
    let mut file = NamedTempFile::new_in(folder.unwrap_or(Path::new("."))).map_err(|error| {
        io::Error::other(match error.kind() {
            ErrorKind::NotFound => "its folder does not exist".into(),
            kind => kind.to_string(),
        })
    })?;
    file.write_all(format!("{ticket}\n").as_bytes())?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}

fn unusable(verb: &str, path: &Path, error: &io::Error) -> Error {
    let why = format!("cannot {verb} {}: {error}; give another --ticket-file", path.display());
    Error::new("ticket_file".into(), why)
}
