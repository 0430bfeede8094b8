//! The hash by which peers compare blueprints.
//!
//! Released builds compare digests with each other, so the form defined in the documentation of
//! [`Blueprints`](super::Blueprints) must never change.

use super::json::{Json, Member, Node, sorted};

pub(super) fn digest(components: &[Member]) -> u32 {
    let mut hash = Fnv1a(0x811c_9dc5);
    hash.object(components.iter());
    hash.0
}

struct Fnv1a(u32);

impl Fnv1a {
    fn write(&mut self, bytes: impl AsRef<[u8]>) {
        for &byte in bytes.as_ref() {
            self.0 = (self.0 ^ u32::from(byte)).wrapping_mul(0x0100_0193);
        }
    }

    fn value(&mut self, node: &Node) {
        match &node.json {
            Json::Null => self.write("n"),
            Json::Bool(true) => self.write("t"),
            Json::Bool(false) => self.write("f"),
            Json::Whole(whole) => self.write(format!("i{whole};")),
            Json::Float(float) => self.write(format!("d{:016x}", float.to_bits())),
            Json::String(text) => self.string(text),
            Json::Array(items) => {
                self.write("[");
                for item in items {
                    self.value(item);
                }
                self.write("]");
            }
            Json::Object(members) => self.object(sorted(members)),
        }
    }

    fn string(&mut self, text: &str) {
        self.write(format!("s{}:{text}", text.len()));
    }

    fn object<'a>(&mut self, members: impl IntoIterator<Item = &'a Member>) {
        self.write("{");
        for member in members {
            self.string(&member.key);
            self.value(&member.value);
        }
        self.write("}");
    }
}
