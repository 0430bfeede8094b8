//! Why the command fails.

use std::fmt;

use crate::logging::printable;

/// One or more causes, each with its way out.
#[derive(Debug)]
pub struct Failure(Vec<String>);

impl Failure {
    /// Fails if there are any causes.
    pub(super) fn unless_empty(causes: Vec<String>) -> Result<(), Self> {
        if causes.is_empty() { Ok(()) } else { Err(Self(causes)) }
    }

    pub fn causes(&self) -> impl Iterator<Item = &String> {
        self.0.iter()
    }
}

impl From<String> for Failure {
    fn from(cause: String) -> Self {
        Self(vec![cause])
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.causes().try_for_each(|cause| writeln!(f, "roomwire-relay: {}", printable(cause)))
    }
}
