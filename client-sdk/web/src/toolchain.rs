//! The Rust that builds for the browser.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::{Error, TARGET};

/// Names a folder whose `cargo` and `rustc` are used, for a machine where rustup cannot add the
/// target to the usual toolchain.
pub const TOOLCHAIN_VARIABLE: &str = "ROOMWIRE_WASM_TOOLCHAIN";

/// A `cargo` that has the browser target.
pub(crate) fn cargo() -> Result<Command, Error> {
    let mut rustc = tool("rustc");
    let folder = output(rustc.args(["--print", "target-libdir", "--target", TARGET]))?;
    if Path::new(folder.trim()).is_dir() { Ok(tool("cargo")) } else { Err(Error::NoTarget) }
}

fn tool(name: &str) -> Command {
    let Some(folder) = env::var_os(TOOLCHAIN_VARIABLE).filter(|folder| !folder.is_empty()) else {
        return Command::new(name);
    };
    let folder = PathBuf::from(folder);
    let mut command = Command::new(folder.join(name));
    let usual = env::var_os("PATH").unwrap_or_default();
    // Its cargo finds its rustc and its linker there.
    if let Ok(path) = env::join_paths([folder].into_iter().chain(env::split_paths(&usual))) {
        command.env("PATH", path);
    }
    command
}

/// Runs a tool, whose messages the user sees as they come, and returns what it printed.
pub(crate) fn output(command: &mut Command) -> Result<String, Error> {
    let output = command.stderr(Stdio::inherit()).output();
    let output =
        output.map_err(|source| Error::Tool { program: command.get_program().into(), source })?;
    let text = String::from_utf8_lossy(&output.stdout).into_owned();
    if output.status.success() { Ok(text) } else { Err(Error::Failed) }
}
