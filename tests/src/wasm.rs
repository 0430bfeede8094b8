//! Builds the workspace's programs for the browser, in the `wasm` profile.
//!
//! That needs Rust's wasm32 target: add it with rustup, or set `ROOMWIRE_WASM_TOOLCHAIN` to what
//! `.ci/wasm-toolchain` prints. `selection` is cargo's arguments for one program, such as
//! `["--package", "roomwire", "--example", "balls"]`.

use std::path::PathBuf;

use roomwire_web::Build;
use tempfile::TempDir;

/// Returns the path of the `.wasm` file.
#[track_caller]
pub fn build(selection: &[&str]) -> PathBuf {
    compile(selection).module().to_owned()
}

/// Returns a folder with the program's page, as `cargo web` makes it.
#[track_caller]
pub fn web_folder(selection: &[&str]) -> TempDir {
    let folder = tempfile::tempdir().expect("a temporary folder");
    compile(selection).write_folder(folder.path()).unwrap_or_else(|error| panic!("{error}"));
    folder
}

#[track_caller]
fn compile(selection: &[&str]) -> Build {
    let manifest = concat!(env!("CARGO_MANIFEST_DIR"), "/../Cargo.toml");
    let usual = ["--quiet", "--profile", "wasm", "--manifest-path", manifest];
    Build::run(usual.iter().chain(selection)).unwrap_or_else(|error| panic!("{error}"))
}
