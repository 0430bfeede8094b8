//! The scripted match's checksums: printed, or as wasm, handed to whoever runs the module.

mod script;

use std::sync::LazyLock;

const TICKS: u32 = 10_000;

static CHECKSUMS: LazyLock<Vec<u64>> = LazyLock::new(|| script::play(TICKS).1);

/// The checksum after `index + 1` ticks.
#[cfg(target_arch = "wasm32")]
#[expect(unsafe_code, reason = "the host finds the function by its name")]
#[unsafe(no_mangle)]
pub extern "C" fn checksum(index: usize) -> u64 {
    CHECKSUMS[index]
}

fn main() {
    for checksum in CHECKSUMS.iter() {
        println!("{checksum:016x}");
    }
}
