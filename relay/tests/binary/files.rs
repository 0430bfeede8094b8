//! The files that a relay is given, and the pages that describe it.

use std::fs;
use std::path::Path;

use tempfile::TempDir;

/// Long enough for a token secret and for an admin token.
pub const SECRET: &str = "hunter2-hunter2-hunter2-hunter2-hunter2";

/// It is removed when this is dropped.
pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> String {
        self.0.path().join(name).to_str().unwrap().to_owned()
    }

    /// Returns the file's path.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> String {
        let path = self.path(name);
        fs::create_dir_all(Path::new(&path).parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    /// Writes a self-signed certificate and its key, and returns their paths.
    pub fn certificate(&self) -> (String, String) {
        let made = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
        let key = made.signing_key.serialize_pem();
        (self.write("fullchain.pem", made.cert.pem()), self.write("privkey.pem", key))
    }
}

/// The blocks of one language in the deployment guide.
pub fn blocks_in_the_guide(language: &str) -> Vec<&'static str> {
    let blocks = include_str!("../../../docs/deployment.md").split("```").skip(1).step_by(2);
    blocks.filter_map(|block| block.strip_prefix(language)).collect()
}
