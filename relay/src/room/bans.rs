//! Whom a room keeps out.

use roomwire_protocol::{ActorId, Ban, Error, ErrorCode, Secret};

use crate::connection::Origin;
use crate::saved::record;

/// Whoever is at the door, as bans see it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Visitor<'a> {
    pub(crate) key: Secret,
    pub(crate) user: Option<&'a str>,
    pub(crate) origin: Origin,
}

/// A ban, with what it knows its player by.
pub(super) struct Banned {
    pub(super) ban: Ban,
    key: Secret,
    /// Loopback if it does not follow an address.
    origin: Origin,
}

impl Banned {
    pub(super) fn new(actor: ActorId, Visitor { key, user, origin }: Visitor) -> Self {
        // A user is known for sure, so the neighbours who share its address are spared.
        let origin = if user.is_some() { Origin::Local } else { origin };
        Self { ban: Ban::new(actor, user.map(str::to_owned)), key, origin }
    }

    /// Whether the visitor is certainly the banned player.
    pub(super) fn names(&self, Visitor { key, user, .. }: Visitor) -> bool {
        self.key == key || (self.ban.user.is_some() && self.ban.user.as_deref() == user)
    }

    pub(super) fn covers(&self, visitor: Visitor) -> bool {
        self.names(visitor) || (self.origin != Origin::Local && self.origin == visitor.origin)
    }

    fn memory(&self) -> usize {
        let texts = [&self.ban.user, &self.ban.caveat].into_iter().flatten().map(String::len);
        2 * size_of::<Self>() + texts.sum::<usize>() + size_of_val(&self.ban.also_removed[..])
    }
}

#[derive(Default)]
pub(super) struct Bans {
    list: Vec<Banned>,
    memory: usize,
}

impl Bans {
    pub(super) fn covers(&self, visitor: Visitor) -> bool {
        self.list.iter().any(|banned| banned.covers(visitor))
    }

    pub(super) fn len(&self) -> usize {
        self.list.len()
    }

    pub(super) fn memory(&self) -> usize {
        self.memory
    }

    /// Oldest first.
    pub(super) fn all(&self) -> Vec<Ban> {
        self.list.iter().map(|banned| banned.ban.clone()).collect()
    }

    pub(super) fn add(&mut self, banned: Banned) {
        self.memory += banned.memory();
        self.list.push(banned);
    }

    pub(super) fn lift(&mut self, actor: ActorId) -> Result<(), Error> {
        let index =
            self.list.iter().position(|banned| banned.ban.actor == actor).ok_or_else(|| {
                Error::new(ErrorCode::NoSuchActor, format!("the room has no ban of actor {actor}"))
            })?;
        self.memory -= self.list.remove(index).memory();
        Ok(())
    }

    pub(super) fn save(&self) -> Vec<record::Ban> {
        let save = |Banned { ban, key, origin }: &Banned| record::Ban {
            key: key.0,
            user: ban.user.clone(),
            address: origin.address(),
            actor: ban.actor,
            also_removed: ban.also_removed.clone(),
            caveat: ban.caveat.clone(),
        };
        self.list.iter().map(save).collect()
    }

    pub(super) fn restore(saved: Vec<record::Ban>) -> Self {
        let mut bans = Self::default();
        for record::Ban { key, user, address, actor, also_removed, caveat } in saved {
            let mut ban = Ban::new(actor, user);
            ban.also_removed = also_removed;
            ban.caveat = caveat;
            bans.add(Banned { ban, key: Secret(key), origin: address.into() });
        }
        bans
    }
}
