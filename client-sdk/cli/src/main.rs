//! The `roomwire` command.

fn main() {}
