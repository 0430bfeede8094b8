//! A real journal, with its frames changed and their checksums made right, as a relay recovers it.

#![no_main]

mod edits;
mod memory_disk;
mod recovery;

libfuzzer_sys::fuzz_target!(|script: &[u8]| {
    recovery::check(script);
});
