//! The journal's files, format 1.
//!
//! A file is named `NUMBER-MARKER.log` or `NUMBER-MARKER.base`. The journal is the newest base, and
//! then the logs with higher numbers. Each file is frames, end to end:
//!
//! | Bytes | Holds, big-endian |
//! |---|---|
//! | 8 | The file's marker |
//! | 1 | The format's version |
//! | 1 | The [`FrameKind`] |
//! | 16 | The room's id, or zeros |
//! | 8 | The frame's number among its room's, from 1 |
//! | 8 | The journal's time in microseconds, which stands still while no relay runs |
//! | 4 | The body's length |
//! | 4 | The CRC-32 of the body |
//! | 4 | The CRC-32 of the 42 bytes before |
//! | | The body |
//!
//! After damage, the reader looks for the next marker. A marker is random, so that a player cannot
//! put a frame of its own making into an event, to be found in that way.
//!
//! Beside a log is `NUMBER-MARKER.checks`, which has its [`Synced`] frames once more. There, a frame's
//! number is how many bytes of the log were synced, so damage to the log's end is known for what it is.

use std::fmt;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};

use bytes::{Buf, BufMut};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::disk::ReadFile;
use crate::saved::Unreadable;

const VERSION: u8 = 1;
const MARKER: usize = 8;
const HEADER: usize = 54;

/// How much is passed over after a failed read, and how many of those a file may have. With more, it
/// is the disk that has failed, and not a few of its blocks.
const BLOCK: u64 = 4096;
const MOST_READ_ERRORS: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct FileName {
    pub(super) number: u64,
    pub(super) is_base: bool,
    pub(super) marker: u64,
}

impl FileName {
    pub(super) fn parse(name: &str) -> Option<Self> {
        let (stem, extension) = name.split_once('.')?;
        let (number, marker) = stem.split_once('-')?;
        let parsed = Self {
            number: number.parse().ok()?,
            is_base: extension == "base",
            marker: u64::from_str_radix(marker, 16).ok()?,
        };
        (parsed.to_string() == name).then_some(parsed)
    }

    /// The name of the file that has a log's syncs.
    pub(super) fn checks(self) -> String {
        format!("{:08}-{:016x}.checks", self.number, self.marker)
    }
}

impl fmt::Display for FileName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let extension = if self.is_base { "base" } else { "log" };
        write!(f, "{:08}-{:016x}.{extension}", self.number, self.marker)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum FrameKind {
    /// The room's app id and name, as two strings. It comes before each `Whole`, and a base starts
    /// with one for each of its rooms, so that a room can be named even if the rest is damaged.
    Name = 1,
    /// A saved room, which replaces all earlier frames of its room.
    Whole = 2,
    /// [`Changes`](crate::saved::Changes) to the room, as of its frame before.
    Changes = 3,
    /// The room has ended, or has moved to another node. It has no body.
    Ended = 4,
    /// A [`Synced`].
    Synced = 5,
}

/// Written after each sync. With it, frames that are missing altogether are known to be damage, and
/// not a write that a crash cut short.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Synced {
    /// Microseconds since 1970.
    pub(super) wall: u64,
    /// The rooms that the sync was for, each with the number of its last frame.
    pub(super) rooms: Vec<(u128, u64)>,
    /// Whether the relay stopped here, with nothing left unwritten.
    pub(super) is_stop: bool,
    /// The rooms whose end the sync was for.
    #[serde(default)]
    pub(super) ended: Vec<u128>,
    /// The log's [`cache_id`](super::Disk::cache_id), in one of its first frames. While that holds, a
    /// crash has cost nothing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) cache: Option<String>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Header {
    pub(super) kind: FrameKind,
    pub(super) room: Uuid,
    pub(super) number: u64,
    pub(super) time: u64,
}

/// Frames that lack only their file's marker.
#[derive(Default)]
pub(super) struct Frames {
    bytes: Vec<u8>,
    starts: Vec<usize>,
}

impl Frames {
    pub(super) fn push(&mut self, header: Header, body: &[u8]) {
        self.bytes.reserve(HEADER + body.len());
        self.push_with(header, |bytes| bytes.extend_from_slice(body));
    }

    pub(super) fn push_value(&mut self, header: Header, body: &impl Serialize) {
        /// Enough for most frames, so that the buffer seldom grows.
        const USUAL: usize = 2048;
        self.bytes.reserve(USUAL);
        self.push_with(header, |bytes| {
            rmp_serde::encode::write(bytes, body).expect("it is plain data");
        });
    }

    fn push_with(&mut self, header: Header, write_body: impl FnOnce(&mut Vec<u8>)) {
        let start = self.bytes.len();
        self.starts.push(start);
        self.bytes.resize(start + HEADER, 0);
        write_body(&mut self.bytes);
        let (head, body) = self.bytes[start..].split_at_mut(HEADER);
        let (mut fields, checksum) = head[MARKER..].split_at_mut(HEADER - MARKER - 4);
        fields.put_u8(VERSION);
        fields.put_u8(header.kind as u8);
        fields.put_u128(header.room.as_u128());
        fields.put_u64(header.number);
        fields.put_u64(header.time);
        fields.put_u32(body.len().try_into().expect("a room is far smaller than 4 GiB"));
        fields.put_u32(crc32fast::hash(body));
        debug_assert!(fields.is_empty() && checksum.len() == 4);
        let checksum = crc32fast::hash(&head[MARKER..HEADER - 4]);
        head[HEADER - 4..].copy_from_slice(&checksum.to_be_bytes());
    }

    pub(super) fn extend(&mut self, other: &Self) {
        self.starts.extend(other.starts.iter().map(|start| self.bytes.len() + start));
        self.bytes.extend_from_slice(&other.bytes);
    }

    pub(super) fn clear(&mut self) {
        self.bytes.clear();
        self.starts.clear();
    }

    pub(super) fn len(&self) -> usize {
        self.bytes.len()
    }

    /// The bytes to append to `file`.
    pub(super) fn for_file(&mut self, file: FileName) -> &[u8] {
        for &start in &self.starts {
            self.bytes[start..start + MARKER].copy_from_slice(&file.marker.to_be_bytes());
        }
        &self.bytes
    }
}

/// Where a frame's body is in its file.
#[derive(Clone, Copy)]
pub(super) struct Span {
    offset: u64,
    len: u32,
}

impl Span {
    pub(super) fn end(self) -> u64 {
        self.offset + u64::from(self.len)
    }
}

pub(super) enum Found<'a> {
    Frame(Header, Span, &'a [u8]),
    /// Bytes that are no whole frame. If they start with a sound header, this is it.
    Garbage(Option<Header>),
    End,
}

pub(super) struct FileReader {
    file: BufReader<Box<dyn ReadFile>>,
    marker: [u8; MARKER],
    len: u64,
    /// Where `file` is, and where the next frame should start.
    position: u64,
    next: u64,
    body: Vec<u8>,
    read_errors: usize,
}

impl FileReader {
    pub(super) fn new(name: FileName, mut file: Box<dyn ReadFile>) -> io::Result<Self> {
        let len = file.seek(SeekFrom::End(0))?;
        file.rewind()?;
        let file = BufReader::with_capacity(8 * 1024, file);
        let marker = name.marker.to_be_bytes();
        Ok(Self { file, marker, len, position: 0, next: 0, body: Vec::new(), read_errors: 0 })
    }

    pub(super) fn len(&self) -> u64 {
        self.len
    }

    pub(super) fn has_unreadable_parts(&self) -> bool {
        self.read_errors > 0
    }

    /// Bytes that cannot be read count as garbage. A frame of a later format is an error that holds an [`Unreadable`].
    pub(super) fn next(&mut self) -> io::Result<Found<'_>> {
        let start = self.next;
        if start >= self.len {
            return Ok(Found::End);
        }
        let Some((header, len, checksum)) = self.read_header(start)? else {
            self.next = self.find_marker(start + 1)?;
            return Ok(Found::Garbage(None));
        };
        let span = Span { offset: start + HEADER as u64, len };
        let end = span.end();
        if end > self.len || !self.try_read(span)? || crc32fast::hash(&self.body) != checksum {
            self.next = self.find_marker(span.offset)?;
            return Ok(Found::Garbage(Some(header)));
        }
        self.next = end;
        Ok(Found::Frame(header, span, &self.body))
    }

    /// The header at `offset`, with its body's length and checksum, if it is sound.
    fn read_header(&mut self, offset: u64) -> io::Result<Option<(Header, u32, u32)>> {
        let span = Span { offset, len: HEADER as u32 };
        if span.end() > self.len || !self.try_read(span)? {
            return Ok(None);
        }
        let marker = self.marker;
        let bytes = &self.body;
        let (mut fields, mut checksum) = bytes[MARKER..].split_at(HEADER - MARKER - 4);
        if bytes[..MARKER] != marker || crc32fast::hash(fields) != checksum.get_u32() {
            return Ok(None);
        }
        let version = fields.get_u8();
        if version > VERSION {
            let newer = Unreadable::Newer { found: version.into(), known: VERSION.into() };
            return Err(io::Error::other(newer));
        }
        let kinds = [
            FrameKind::Name,
            FrameKind::Whole,
            FrameKind::Changes,
            FrameKind::Ended,
            FrameKind::Synced,
        ];
        let kind = fields.get_u8();
        let Some(kind) = kinds.into_iter().find(|&known| known as u8 == kind) else {
            return Ok(None);
        };
        let room = Uuid::from_u128(fields.get_u128());
        let header = Header { kind, room, number: fields.get_u64(), time: fields.get_u64() };
        Ok(Some((header, fields.get_u32(), fields.get_u32())))
    }

    /// The offset of the first marker from `offset` on, or else the file's length.
    fn find_marker(&mut self, offset: u64) -> io::Result<u64> {
        self.seek(offset)?;
        let wanted = u64::from_be_bytes(self.marker);
        let mut last_eight = 0;
        while self.position < self.len {
            let byte = match self.file.fill_buf().map(|bytes| bytes.first().copied()) {
                Ok(Some(byte)) => byte,
                Ok(None) => break,
                Err(error) => {
                    self.go_on_after(error, (self.position + 1).next_multiple_of(BLOCK))?;
                    continue;
                }
            };
            self.file.consume(1);
            self.position += 1;
            last_eight = last_eight << 8 | u64::from(byte);
            if last_eight == wanted && self.position >= offset + MARKER as u64 {
                return Ok(self.position - MARKER as u64);
            }
        }
        Ok(self.len)
    }

    pub(super) fn read(&mut self, Span { offset, len }: Span) -> io::Result<&[u8]> {
        let buffered = self.position..=self.position + self.file.buffer().len() as u64;
        self.body.resize(len as usize, 0);
        if buffered.contains(&offset) {
            self.seek(offset)?;
            self.file.read_exact(&mut self.body)?;
        } else {
            // A room's frames lie far apart among those of others, so reading ahead would be wasted.
            self.position = self.file.seek(SeekFrom::Start(offset))?;
            self.file.get_mut().read_exact(&mut self.body)?;
        }
        self.position += u64::from(len);
        Ok(&self.body)
    }

    /// Reads into `body`, and returns whether it could.
    fn try_read(&mut self, span: Span) -> io::Result<bool> {
        match self.read(span) {
            Ok(_) => Ok(true),
            Err(error) => self.go_on_after(error, span.offset).map(|()| false),
        }
    }

    fn go_on_after(&mut self, error: io::Error, offset: u64) -> io::Result<()> {
        self.read_errors += 1;
        if self.read_errors > MOST_READ_ERRORS || error.kind() == io::ErrorKind::IsADirectory {
            return Err(error);
        }
        self.position = self.file.seek(SeekFrom::Start(offset))?;
        Ok(())
    }

    fn seek(&mut self, offset: u64) -> io::Result<()> {
        self.file.seek_relative(offset as i64 - self.position as i64)?;
        self.position = offset;
        Ok(())
    }
}
