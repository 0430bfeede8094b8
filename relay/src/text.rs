//! Text files as editors save them.

use encoding_rs::{Encoding, UTF_8};

/// Strips the UTF-8 byte-order mark that Windows editors put at the start of a file. A UTF-16 mark
/// stays, so that the caller rejects the file. This is not part of the stable API.
pub fn without_bom(mut file: &[u8]) -> &[u8] {
    while let Some((encoding, length)) = Encoding::for_bom(file)
        && encoding == UTF_8
    {
        file = &file[length..];
    }
    file
}
