//! Embeds every blueprint, so that a new file needs no code and the binary runs from any folder.

use std::path::PathBuf;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let variable = |name: &str| env::var(name).unwrap_or_default();

    println!("cargo::rerun-if-changed=blueprints");
    let mut files = Vec::new();
    for entry in fs::read_dir(PathBuf::from(variable("CARGO_MANIFEST_DIR")).join("blueprints"))? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if name.to_lowercase().ends_with(".json") && !name.starts_with(['.', '~', '#']) {
            files.push(format!("({name:?}, include_bytes!({:?}))", entry.path()));
        }
    }
    files.sort();
    let list = PathBuf::from(variable("OUT_DIR")).join("blueprints.rs");
    fs::write(list, format!("&[{}]", files.join(",")))?;

    // Cargo cannot turn a feature on for some targets only.
    let os = variable("CARGO_CFG_TARGET_OS");
    for name in ["sound", "gamepad"] {
        println!("cargo::rustc-check-cfg=cfg({name})");
        let is_asked = env::var_os(format!("CARGO_FEATURE_{}", name.to_uppercase())).is_some();
        if matches!(os.as_str(), "windows" | "macos") || (os == "linux" && is_asked) {
            println!("cargo::rustc-cfg={name}");
        }
    }
    Ok(())
}
