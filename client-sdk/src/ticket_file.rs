//! The file that lets a restarted game reclaim its seat.

use std::fs::{self, File, TryLockError};

use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use roomwire_protocol::names;
use tempfile::NamedTempFile;

use crate::{Error, ErrorCode, Ticket};
use roomwire_protocol::without_bom;

/// The first line of a file is this and the format's version.
const HEADING: &str = "roomwire tickets";

/// In format 2, each further line is a ticket and its room's name, the newest last. Format 1 is one
/// ticket, with no heading and no name.
const FORMAT: &str = "2";

/// Past this many rooms, the oldest ticket is forgotten.
const MOST_ROOMS: usize = 256;

/// Far more than that many tickets take.
const LONGEST_FILE: u64 = 1024 * 1024;

/// No relay takes a ticket of more bytes.
const LONGEST_TICKET: usize = 1024;

/// A ticket holds a secret of this many bytes. Less is something else that happens to read as
/// hexadecimal, such as a process id.
const SHORTEST_TICKET: usize = 16;

/// How long to wait for other clients that are changing the file.
const LOCK_TIMEOUT: Duration = Duration::from_secs(5);

/// Keeps a ticket for each room on disk, so that the game gets its seats back after a restart.
/// A browser has no disk: store the ticket's text there.
///
/// ```no_run
/// # use roomwire::{Client, Config, Event, Join, RoomOptions, TicketFile};
/// let mut file = TicketFile::open("seat.ticket")?;
/// let mut client = Client::connect(Config::new("localhost", "cards"))?;
/// let join = Join::or_create("table").options(RoomOptions::turn_based());
/// client.enter(join.reclaiming(file.ticket_for("table").cloned()))?;
/// // Each frame:
/// for event in client.update() {
///     if let (Event::Joined { .. }, Some(room)) = (event, client.room()) {
///         file.store(room.ticket())?;
///     }
/// }
/// # Ok::<(), roomwire::Error>(())
/// ```
#[derive(Debug)]
pub struct TicketFile {
    path: PathBuf,
    /// The newest last.
    tickets: Vec<Ticket>,
    /// What `ticket` gives and `remove` removes.
    current: Option<Ticket>,
}

impl TicketFile {
    /// Reads the file. A missing or empty one holds no ticket yet. One that holds anything else is
    /// `invalid_ticket`, so that it is never overwritten, and a path that cannot hold a ticket is
    /// `ticket_file`.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        // Storing replaces the file, which must not turn a link to it into a copy.
        let target = path.is_symlink().then(|| fs::canonicalize(path).ok()).flatten();
        let path = target.unwrap_or_else(|| path.to_owned());
        let tickets = read(&path)?;
        if tickets.is_empty() {
            // Find out now if it cannot be written. After the join, the seat could not be
            // reclaimed.
            temporary_beside(&path).map_err(|error| unusable("write", &path, &error))?;
        }
        Ok(Self { current: tickets.last().cloned(), tickets, path })
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The ticket that was last stored, in whatever room. It suits a join that names none.
    pub fn ticket(&self) -> Option<&Ticket> {
        self.current.as_ref()
    }

    /// The ticket for the room with this name or code, or else one whose room the file does not
    /// name. [`Join::reclaiming`](crate::Join::reclaiming) finds out whether that one fits.
    pub fn ticket_for(&self, room: &str) -> Option<&Ticket> {
        let named = |name: Option<&str>| self.tickets.iter().rfind(|it| is_for(it, name));
        let by_code = || named(Some(&names::as_code(room))).filter(|_| names::resembles_code(room));
        named(Some(room)).or_else(by_code).or_else(|| named(None))
    }

    /// Makes [`ticket`](Self::ticket) and [`remove`](Self::remove) mean this room's ticket, until
    /// another is stored.
    #[must_use]
    pub fn for_room(self, room: &str) -> Self {
        Self { current: self.ticket_for(room).cloned(), ..self }
    }

    /// Stores a ticket in place of the last one for its room. It replaces the file in one step, and
    /// waits for the disk. On Unix only its owner can read it.
    pub fn store(&mut self, ticket: &Ticket) -> Result<(), Error> {
        let is_newest = self.tickets.last() == Some(ticket)
            && self.tickets.last().is_some_and(|last| is_for(last, ticket.room()));
        if !is_newest {
            let written = self.add(ticket);
            // Failing here would give up a seat that has just been reclaimed.
            if !self.tickets.contains(ticket) {
                written?;
            }
        }
        self.current = Some(ticket.clone());
        Ok(())
    }

    fn add(&mut self, ticket: &Ticket) -> Result<(), Error> {
        let _lock = lock_folder(&self.path);
        // Another client may have stored a ticket for another room since this one looked.
        let mut tickets = read(&self.path)?;
        // A ticket that was parsed from text has lost the name that the file has for it.
        let known = tickets.iter().find(|old| *old == ticket && ticket.room().is_none());
        let ticket = known.unwrap_or(ticket).clone();
        tickets.retain(|old| *old != ticket && !is_for(old, ticket.room()));
        tickets.push(ticket);
        tickets.drain(..tickets.len().saturating_sub(MOST_ROOMS));
        write(&self.path, &tickets).map_err(|error| unusable("write", &self.path, &error))?;
        self.tickets = tickets;
        Ok(())
    }

    /// Removes [the ticket](Self::ticket), unless another client has since put its own in its place.
    /// Returns whether it did. The file goes with its last ticket.
    pub fn remove(&mut self) -> Result<bool, Error> {
        let Some(ticket) = self.current.take() else { return Ok(false) };
        let _lock = lock_folder(&self.path);
        self.tickets = read(&self.path).unwrap_or_default();
        let Some(place) = self.tickets.iter().position(|stored| *stored == ticket) else {
            return Ok(false);
        };
        self.tickets.remove(place);
        if self.tickets.is_empty() {
            fs::remove_file(&self.path).map_err(|error| unusable("remove", &self.path, &error))?;
        } else {
            write(&self.path, &self.tickets)
                .map_err(|error| unusable("write", &self.path, &error))?;
        }
        Ok(true)
    }
}

/// Whether a ticket is for this room. `None` stands for a room whose name is not known.
fn is_for(ticket: &Ticket, room: Option<&str>) -> bool {
    ticket.room().map(names::fold) == room.map(names::fold)
}

/// Keeps other clients from changing the file meanwhile, where its folder can be locked. The file
/// itself cannot hold the lock, as it is replaced. If the wait runs out, another program has the
/// lock, and the client goes on without it.
fn lock_folder(path: &Path) -> Option<File> {
    let folder = File::open(path.with_file_name(".")).ok()?;
    let deadline = Instant::now() + LOCK_TIMEOUT;
    while matches!(folder.try_lock(), Err(TryLockError::WouldBlock)) && Instant::now() < deadline {
        thread::sleep(Duration::from_millis(1));
    }
    Some(folder)
}

fn read(path: &Path) -> Result<Vec<Ticket>, Error> {
    let bytes = match read_start(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        other => other.map_err(|error| unusable("read", path, &error))?,
    };
    parse(&bytes).map_err(|why| {
        let why = format!("{} {why}; delete it, or choose another path", path.display());
        Error::new(ErrorCode::InvalidTicket, why)
    })
}

/// The error says what is wrong with the file, and quotes none of it.
fn parse(bytes: &[u8]) -> Result<Vec<Ticket>, String> {
    if bytes.len() as u64 > LONGEST_FILE {
        return Err("is too long to be a ticket file".into());
    }
    let text =
        str::from_utf8(without_bom(bytes)).map_err(|_| "is not UTF-8 text, as a ticket file is")?;
    let text = text.replace("\r\n", "\n");
    let lines = text.split(['\n', '\r']).map(str::trim).zip(1..);
    let mut lines = lines.filter(|(line, _)| !line.is_empty()).peekable();
    let heading = lines.peek().map(|(line, _)| names::fold(line)).unwrap_or_default();
    match heading.strip_prefix(HEADING).map(str::trim) {
        Some(FORMAT) => _ = lines.next(),
        Some(_) => return Err("is a ticket file in a format that this version cannot read".into()),
        // Format 1 is a ticket and nothing else, unlike a list of checksums.
        None if heading.contains(' ') || lines.clone().count() > 1 => {
            return Err("holds something that is not a ticket".into());
        }
        None => {}
    }
    let mut tickets = Vec::new();
    for (line, number) in lines {
        let fault = || format!("holds something that is not a ticket, in line {number}");
        tickets.push(parse_line(line).ok_or_else(fault)?);
    }
    Ok(tickets)
}

fn parse_line(line: &str) -> Option<Ticket> {
    let (digits, room) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    let ticket: Ticket = digits.parse().ok()?;
    if !(SHORTEST_TICKET..=LONGEST_TICKET).contains(&ticket.as_bytes().len()) {
        return None;
    }
    Some(if room.is_empty() { ticket } else { ticket.in_room(room.trim()) })
}

fn read_start(path: &Path) -> io::Result<Vec<u8>> {
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut bytes = Vec::new();
    File::open(path)?.take(LONGEST_FILE + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Makes a new file beside `path`, which is removed when it is dropped. On Unix only its owner can
/// read it.
fn temporary_beside(path: &Path) -> io::Result<NamedTempFile> {
    NamedTempFile::new_in(path.with_file_name(".")).map_err(|error| match error.kind() {
        ErrorKind::NotFound => io::Error::other("its folder does not exist"),
        _ => error,
    })
}

/// Writes a temporary file and renames it, so that nobody sees half a ticket.
fn write(path: &Path, tickets: &[Ticket]) -> io::Result<()> {
    let mut text = format!("{HEADING} {FORMAT}\n");
    for ticket in tickets {
        let line = format!("{ticket} {}", names::tidy(ticket.room().unwrap_or_default()));
        text += line.trim_end();
        text.push('\n');
    }
    let mut file = temporary_beside(path)?;
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}

fn unusable(verb: &str, path: &Path, error: &io::Error) -> Error {
    let why = format!("cannot {verb} {}: {error}; choose another path", path.display());
    Error::new(ErrorCode::TicketFile, why)
}
