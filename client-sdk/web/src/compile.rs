//! Compiling, and learning from cargo's report where everything is.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::{Error, TARGET, toolchain};

/// A line of cargo's report about one compiled crate.
#[derive(Debug, Deserialize)]
struct Artifact {
    manifest_path: PathBuf,
    target: Target,
    executable: Option<PathBuf>,
}

#[derive(Debug, Deserialize)]
struct Target {
    name: String,
}

impl Artifact {
    fn package_folder(&self) -> &Path {
        self.manifest_path.parent().unwrap_or(Path::new("."))
    }
}

/// One program, compiled for the browser.
#[derive(Debug)]
pub struct Build {
    module: PathBuf,
    package_folder: PathBuf,
    crates: Vec<Artifact>,
}

impl Build {
    /// Runs `cargo build` for the browser, with arguments that must select one program.
    pub fn run(arguments: impl IntoIterator<Item: AsRef<OsStr>>) -> Result<Self, Error> {
        let mut cargo = toolchain::cargo()?;
        cargo.args(["build", "--target", TARGET, "--message-format=json-render-diagnostics"]);
        Self::from_report(&toolchain::output(cargo.args(arguments))?)
    }

    pub(crate) fn from_report(report: &str) -> Result<Self, Error> {
        let crates: Vec<Artifact> =
            report.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
        let programs = crates.iter().filter_map(|artifact| {
            Some((artifact.executable.clone()?, artifact.package_folder().to_owned()))
        });
        let [(module, package_folder)] = <[_; 1]>::try_from(programs.collect::<Vec<_>>())
            .map_err(|programs| Error::NotOneProgram(programs.len()))?;
        Ok(Self { module, package_folder, crates })
    }

    /// The `.wasm` file.
    pub fn module(&self) -> &Path {
        &self.module
    }

    /// `web` in cargo's target folder.
    pub fn default_out(&self) -> PathBuf {
        let mut above = self.module.ancestors();
        let target = above.find(|folder| folder.ends_with(TARGET)).unwrap_or(&self.module);
        target.with_file_name("web")
    }

    /// `web` beside the program's `Cargo.toml`.
    pub(crate) fn page_folder(&self) -> PathBuf {
        self.package_folder.join("web")
    }

    /// Where the source of one of the program's libraries is.
    pub(crate) fn source_of(&self, library: &'static str) -> Result<&Path, Error> {
        let mut libraries = self.crates.iter().filter(|artifact| artifact.executable.is_none());
        let found = libraries.find(|artifact| artifact.target.name == library);
        found.map(Artifact::package_folder).ok_or(Error::MissingCrate(library))
    }
}
