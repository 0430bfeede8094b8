//! How systems tell each other, and the drawing, what has happened.

use std::any::{Any, TypeId};
use std::collections::BTreeMap;

use glam::Vec3;
use hecs::Entity;

use super::Weapon;

/// One frame's events, by type. Whatever runs later in the frame can read them.
#[derive(Default)]
pub struct Events(BTreeMap<TypeId, Box<dyn Any>>);

impl Events {
    /// Adds an event. Any type will do.
    pub fn send<T: 'static>(&mut self, event: T) {
        let list = self.0.entry(TypeId::of::<T>()).or_insert_with(|| Box::new(Vec::<T>::new()));
        list.downcast_mut::<Vec<T>>().expect("a list is filed under its own type").push(event);
    }

    /// This frame's events of one type, in order.
    pub fn read<T: 'static>(&self) -> &[T] {
        let list = self.0.get(&TypeId::of::<T>()).and_then(|list| list.downcast_ref::<Vec<T>>());
        list.map_or(&[], Vec::as_slice)
    }

    /// Starts the next frame.
    pub fn clear(&mut self) {
        self.0.clear();
    }
}

/// A soldier has fired.
#[derive(Clone, Copy, Debug)]
pub struct Fired {
    /// Who.
    pub shooter: Entity,
    /// With what.
    pub weapon: Weapon,
    /// Where the bullet started.
    pub from: Vec3,
    /// Where it ended.
    pub to: Vec3,
    /// What the shooter saw it hit, if that can be hurt.
    pub victim: Option<Entity>,
    /// Whether that was in a weak spot.
    pub weak_spot: bool,
    /// Whether this game ran the shooter. If not, the shot is only to be shown.
    pub is_local: bool,
}

/// The referee has upheld a hit.
#[derive(Clone, Copy, Debug)]
pub struct Hurt {
    /// Who fired.
    pub shooter: Entity,
    /// Who or what was hit.
    pub victim: Entity,
    /// With what.
    pub weapon: Weapon,
    /// Whether in a weak spot.
    pub weak_spot: bool,
    /// Whether that was the victim's end.
    pub is_fatal: bool,
}

/// A soldier that this game runs has started a new life somewhere else.
#[derive(Clone, Copy, Debug)]
pub struct Respawned(pub Entity);
