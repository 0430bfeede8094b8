//! Takes a journal's file apart into frames, edits them, and puts it together again. The layout is
//! the one in `docs/journal.md`.

use std::ops::Range;

use ring::digest::{SHA256, digest};

const HEADER: usize = 54;
const MARKER: usize = 8;

/// The header's fields from the version to the time.
const FIELDS: Range<usize> = MARKER..42;

/// A whole room is in an envelope: this, a version, a length and a checksum.
const ENVELOPE_START: &[u8] = b"ROOMWIRE";
const ENVELOPE_LENGTH: Range<usize> = 12..20;
const ENVELOPE: usize = 52;

/// The length of one edit in a script.
pub const EDIT: usize = 6;

#[derive(Clone)]
pub struct Frame {
    /// Its marker and its fields.
    pub head: Vec<u8>,
    pub body: Vec<u8>,
}

/// The frames of a sound file.
pub fn split(mut file: &[u8]) -> Vec<Frame> {
    let mut frames = Vec::new();
    while !file.is_empty() {
        let len = u32::from_be_bytes(file[FIELDS.end..][..4].try_into().unwrap()) as usize;
        frames.push(Frame { head: file[..FIELDS.end].into(), body: file[HEADER..][..len].into() });
        file = &file[HEADER + len..];
    }
    frames
}

/// A file of these frames, in which every length and checksum is right.
pub fn join(frames: &[Frame]) -> Vec<u8> {
    let mut file = Vec::new();
    for Frame { head, body } in frames {
        let mut body = body.clone();
        if body.starts_with(ENVELOPE_START) && body.len() >= ENVELOPE {
            seal_envelope(&mut body);
        }
        let start = file.len();
        file.extend(head);
        file.extend((body.len() as u32).to_be_bytes());
        file.extend(crc32fast::hash(&body).to_be_bytes());
        file.extend(crc32fast::hash(&file[start + MARKER..]).to_be_bytes());
        file.extend(body);
    }
    file
}

fn seal_envelope(envelope: &mut [u8]) {
    let (head, room) = envelope.split_at_mut(ENVELOPE);
    head[ENVELOPE_LENGTH].copy_from_slice(&(room.len() as u64).to_be_bytes());
    let (fields, checksum) = head.split_at_mut(ENVELOPE_LENGTH.end);
    checksum.copy_from_slice(digest(&SHA256, &[fields, room].concat()).as_ref());
}

/// A sound file after these edits. Most keep the checksums right, so that the reader goes on to
/// decode the frame. The others damage the file as a disk would.
pub fn apply<'a>(file: &[u8], edits: impl Iterator<Item = &'a [u8; EDIT]>) -> Vec<u8> {
    let mut frames = split(file);
    let mut damage = Vec::new();
    for &[_, kind, frame, high, low, value] in edits {
        let count = frames.len();
        let index = usize::from(frame) % count;
        let other = usize::from(value) % count;
        let place = usize::from(u16::from_be_bytes([high, low]));
        let Frame { head, body } = &mut frames[index];
        let at = place % body.len().max(1);
        match kind % 16 {
            0 => head[FIELDS.start + place % FIELDS.len()] = value,
            1 => frames.swap(index, other),
            2 => {
                let copy = frames[index].clone();
                frames.insert(other, copy);
            }
            3 if count > 1 => drop(frames.remove(index)),
            3 => {}
            4 => damage.push((place, value)),
            5 => body.insert(at, value),
            _ if body.is_empty() => {}
            6 => body.truncate(at),
            7 => drop(body.remove(at)),
            // In MessagePack, this makes a small number one near the top of 64 or 32 bits.
            8 => drop(body.splice(at..=at, [0xcf, 255, 255, 255, 255, 255, 255, 255, value])),
            9 => drop(body.splice(at..=at, [0xce, 255, 255, 255, value])),
            10..13 => body[at] = body[at].wrapping_add(value % 5).wrapping_sub(2),
            _ => body[at] = value,
        }
    }
    let mut file = join(&frames);
    for (place, value) in damage {
        let at = place % file.len().max(1);
        match (file.get_mut(at), value) {
            (Some(byte), 16..) => *byte ^= value,
            _ => file.truncate(at),
        }
    }
    file
}
