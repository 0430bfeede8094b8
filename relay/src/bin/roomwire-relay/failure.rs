//! Why the command fails.

use std::fmt;

use roomwire_protocol::printable;

/// One or more causes, each with what to do about it.
#[derive(Debug)]
pub struct Failure(pub Vec<String>);

impl From<String> for Failure {
    fn from(cause: String) -> Self {
        Self(vec![cause])
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for cause in &self.0 {
            writeln!(f, "roomwire-relay: {}", printable(cause))?;
        }
        Ok(())
    }
}
