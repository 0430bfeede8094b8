//! What proves who a client is. Neither type shows its bytes in `Debug` output.

use std::fmt;
use std::str::FromStr;

use crate::codec::{Field, Reader, write};
use crate::{Error, ErrorCode};

/// Sixteen unguessable bytes, minted by the relay.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Secret(pub [u8; 16]);

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret(..)")
    }
}

impl Field for Secret {
    fn write(&self, out: &mut Vec<u8>) {
        write::bin(out, &self.0);
    }

    fn read(reader: &mut Reader<'_>) -> Result<Self, Error> {
        reader.bin()?.try_into().map(Self).map_err(|_| Error::invalid("expected 16 bytes"))
    }
}

/// The secret that lets its holder back into one seat of one room.
///
/// Store it with `to_string()` and read it back with `parse()`. Never send it to other players.
#[derive(Clone, Eq)]
pub struct Ticket {
    bytes: Box<[u8]>,
    room: Option<Box<str>>,
}

impl Ticket {
    /// A ticket with these bytes, whose meaning only the relay knows.
    pub fn from_bytes(bytes: &[u8]) -> Self {
        Self { bytes: bytes.into(), room: None }
    }

    /// The ticket as it travels.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The name of its room, if it came from that room or from a ticket file that names it. The
    /// name is no part of the ticket's text, nor of a comparison.
    pub fn room(&self) -> Option<&str> {
        self.room.as_deref()
    }

    /// The same ticket, which knows its room's name.
    #[doc(hidden)]
    pub fn in_room(self, room: &str) -> Self {
        Self { room: Some(room.into()), ..self }
    }
}

impl PartialEq for Ticket {
    fn eq(&self, other: &Self) -> bool {
        self.bytes == other.bytes
    }
}

impl fmt::Debug for Ticket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Ticket(..)")
    }
}

impl fmt::Display for Ticket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for byte in &self.bytes {
            write!(f, "{byte:02x}")?;
        }
        Ok(())
    }
}

/// Ignores white space and a byte-order mark around the ticket, as an editor may leave them.
impl FromStr for Ticket {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let text = text.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        let digits: Option<Vec<u32>> = text.chars().map(|c| c.to_digit(16)).collect();
        match digits {
            Some(digits) if !digits.is_empty() && digits.len().is_multiple_of(2) => {
                let bytes = digits.chunks(2).map(|pair| (pair[0] << 4 | pair[1]) as u8).collect();
                Ok(Self { bytes, room: None })
            }
            _ => Err(Error::new(
                ErrorCode::InvalidTicket,
                "this is not a ticket, which is an even number of hexadecimal digits",
            )),
        }
    }
}

impl Field for Ticket {
    fn write(&self, out: &mut Vec<u8>) {
        write::bin(out, &self.bytes);
    }

    fn read(reader: &mut Reader<'_>) -> Result<Self, Error> {
        reader.bin().map(Self::from_bytes)
    }
}
