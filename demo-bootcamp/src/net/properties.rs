//! The actor properties: the part of a soldier that changes now and then. The relay keeps them,
//! so a late joiner sees the right pose at once.

use roomwire::{Actor, ActorId, Client, Error, Value};

use super::text;
use crate::sim::{KeyState, Soldier, Stance, Weapon};

/// The player's name, as text.
pub const NAME: &str = "name";
/// The bits of a [`KeyState`]. An actor without this property has no soldier.
pub const KEYS: &str = "keys";
/// Whether the soldier aims.
pub const AIM: &str = "aim";
/// Whether it crouches.
pub const CROUCH: &str = "crouch";
/// Whether it is off the ground.
pub const IN_AIR: &str = "in_air";
/// Its [`Weapon`], by name.
pub const WEAPON: &str = "weapon";

/// Sets them all. The SDK sends only those that have changed, so this is called every frame.
pub(super) fn publish(client: &mut Client, soldier: &Soldier) -> Result<(), Error> {
    client.set_property(NAME, &soldier.name)?;
    client.set_property(KEYS, soldier.stance.keys.bits())?;
    client.set_property(AIM, soldier.stance.aim)?;
    client.set_property(CROUCH, soldier.stance.crouch)?;
    client.set_property(IN_AIR, soldier.stance.in_air)?;
    client.set_property(WEAPON, soldier.weapon)?;
    Ok(())
}

/// Whether the actor plays, as opposed to only chatting.
pub(super) fn has_soldier(actor: &Actor) -> bool {
    actor.properties().contains(KEYS)
}

/// Here and below, a property that is missing or of the wrong type reads as its default.
pub(super) fn stance(actor: &Actor) -> Stance {
    let flag = |key| actor.property(key).unwrap_or(false);
    let keys = KeyState::from_bits_truncate(actor.property(KEYS).unwrap_or(0));
    Stance { keys, aim: flag(AIM), crouch: flag(CROUCH), in_air: flag(IN_AIR) }
}

pub(super) fn weapon(actor: &Actor) -> Weapon {
    actor.property(WEAPON).unwrap_or_default()
}

pub(super) fn name(actor: &Actor) -> String {
    let chosen = actor.properties().value(NAME).and_then(Value::as_str);
    name_or_number(chosen.unwrap_or_default(), actor.id())
}

pub(super) fn name_or_number(chosen: &str, actor: ActorId) -> String {
    let name = text::clean(chosen, text::LONGEST_NAME);
    if name.is_empty() { format!("Player {actor}") } else { name }
}
