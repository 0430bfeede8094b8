//! `rooms.saved`, in which release 0.1 left its rooms: each in an envelope, and then their number.

use std::io::{self, BufReader, Read};

use super::envelope::{self, Unreadable, damaged};

pub(crate) const ROOMS_FILE: &str = "rooms.saved";

/// Gives `restore` each room of a file with `len` bytes, one at a time.
pub(crate) fn read_rooms_file(
    file: impl Read,
    len: u64,
    mut restore: impl FnMut(&[u8]) -> Result<(), Unreadable>,
) -> io::Result<()> {
    let mut file = BufReader::new(file);
    let mut left = len;
    let mut rooms = 0usize;
    loop {
        let next = envelope::read(&mut file, left)?;
        left -= next.len() as u64;
        if left == 0 {
            let is_whole = envelope::open(&next) == Ok(rooms);
            return if is_whole {
                Ok(())
            } else {
                Err(io::Error::other(damaged("its end is not whole")))
            };
        }
        restore(&next).map_err(io::Error::other)?;
        rooms += 1;
    }
}
