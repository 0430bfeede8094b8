//! Uses the SDK as a wasm-bindgen game does: over a transport of its own.

use std::hint::black_box;

use roomwire::transport::{Incoming, Moment, Transport};
use roomwire::{Client, Config, Error};

struct Nowhere;

impl Transport for Nowhere {
    fn now(&self) -> Moment {
        Moment::default()
    }

    fn connect(&mut self, _: &str) {}

    fn send(&mut self, _: Vec<u8>) {}

    fn receive(&mut self) -> Option<Incoming> {
        black_box(None)
    }

    fn close(&mut self) {}

    fn backlog(&self) -> usize {
        0
    }
}

fn main() -> Result<(), Error> {
    black_box(Client::with_transport(Config::new("localhost", "tests"), Nowhere)?.update());
    Ok(())
}
