//! What goes round every saved thing: a mark, the format's version, a length and a checksum.
//!
//! | Bytes | Holds |
//! |---|---|
//! | 8 | `ROOMWIRE` |
//! | 4 | The version, big-endian |
//! | 8 | The body's length, big-endian |
//! | 32 | SHA-256 of the 20 bytes above and the body |
//! | | The body: one MessagePack value |

use std::io::{self, Read};

use ring::digest::{Context, Digest, SHA256};
use serde::Serialize;
use serde::de::DeserializeOwned;

const MARK: &[u8; 8] = b"ROOMWIRE";

/// Rises when an older relay would misread what this one writes. A field that it may ignore does
/// not need that.
const VERSION: u32 = 2;

const HEAD: usize = 20;
const BODY_AT: usize = HEAD + 32;

/// Why saved bytes cannot be read.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unreadable {
    /// A later version wrote them.
    #[error("it has format version {found}, and this relay reads up to {known}; run a newer relay")]
    Newer {
        /// Their version.
        found: u32,
        /// The newest that this relay reads.
        known: u32,
    },
    /// They are not what was written.
    #[error("it is damaged: {0}")]
    Damaged(String),
}

pub(crate) fn damaged(why: impl ToString) -> Unreadable {
    Unreadable::Damaged(why.to_string())
}

fn checksum(head: &[u8], body: &[u8]) -> Digest {
    let mut context = Context::new(&SHA256);
    context.update(head);
    context.update(body);
    context.finish()
}

pub(super) fn seal(value: &impl Serialize) -> Vec<u8> {
    let mut bytes = vec![0; BODY_AT];
    rmp_serde::encode::write_named(&mut bytes, value).expect("a record is plain data");
    let length = (bytes.len() - BODY_AT) as u64;
    bytes[..HEAD]
        .copy_from_slice(&[&MARK[..], &VERSION.to_be_bytes(), &length.to_be_bytes()].concat());
    let sum = checksum(&bytes[..HEAD], &bytes[BODY_AT..]);
    bytes[HEAD..BODY_AT].copy_from_slice(sum.as_ref());
    bytes
}

fn cut_short() -> Unreadable {
    damaged("it is cut short")
}

/// The format version of the envelope that starts with `head`, if this relay can read it.
pub(super) fn version(head: &[u8]) -> Result<u32, Unreadable> {
    let rest = head.strip_prefix(MARK).ok_or_else(|| match head.len() {
        ..8 => cut_short(),
        _ => damaged("it does not start as saved rooms do"),
    })?;
    match u32::from_be_bytes(*rest.first_chunk().ok_or_else(cut_short)?) {
        version @ ..=VERSION => Ok(version),
        version => Err(Unreadable::Newer { found: version, known: VERSION }),
    }
}

/// The length of the envelope that starts with `head`, if that is within the bytes `left`.
fn whole_len(head: &[u8], left: u64) -> Result<usize, Unreadable> {
    version(head)?;
    let length = head[MARK.len() + size_of::<u32>()..].first_chunk().ok_or_else(cut_short)?;
    let whole = u64::from_be_bytes(*length).checked_add(BODY_AT as u64);
    whole
        .filter(|&whole| whole <= left)
        .and_then(|whole| whole.try_into().ok())
        .ok_or_else(cut_short)
}

/// Reads the next envelope, unopened, of a file that has `left` more bytes.
pub(super) fn read(file: &mut impl Read, left: u64) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; left.min(HEAD as u64) as usize];
    file.read_exact(&mut bytes)?;
    bytes.resize(whole_len(&bytes, left).map_err(io::Error::other)?, 0);
    file.read_exact(&mut bytes[HEAD..]).map(|()| bytes)
}

pub(super) fn open<T: DeserializeOwned>(whole: &[u8]) -> Result<T, Unreadable> {
    if whole_len(whole, whole.len() as u64)? != whole.len()
        || checksum(&whole[..HEAD], &whole[BODY_AT..]).as_ref() != &whole[HEAD..BODY_AT]
    {
        return Err(damaged("its checksum does not match"));
    }
    rmp_serde::from_slice(&whole[BODY_AT..]).map_err(damaged)
}
