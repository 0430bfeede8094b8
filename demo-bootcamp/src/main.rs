//! Bootcamp.

fn main() {}
