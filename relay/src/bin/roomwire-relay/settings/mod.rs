//! The relay's settings, from a TOML file, `ROOMWIRE_*` variables and flags.
//!
//! To add one, add a row to [`table`]. Its key, variable, flag, help and example follow from that.
//!
//! They are not deserialised with serde, because an error must name its line, variable or flag, all
//! errors must be reported at once, and none may quote a value that could be a secret.

mod example;
mod file;
mod kinds;
mod load;
#[cfg(test)]
mod manual;
mod quantities;
mod secrets;
mod setting;
mod suggest;
mod table;

pub use self::example::example;
pub use self::load::{Loaded, load};
pub use self::quantities::parse_duration;
pub use self::setting::{CONFIG_VARIABLE, Setting};
pub use self::table::SETTINGS;
