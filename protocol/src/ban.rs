//! A room's bans, as its master and the relay's operator see them.

use crate::ActorId;

/// Keeps one player out of a room, for as long as the room lasts.
///
/// It follows the user that the player's token names. With no token it follows the player's network
/// address, and so keeps out everyone there.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Ban {
    /// The actor that was banned. The ban is lifted by this number.
    pub actor: ActorId,
    /// The user that its token named.
    pub user: Option<String>,
    /// The other actors that went with it, as they had its client or its address.
    pub also_removed: Vec<ActorId>,
    /// Why the ban may not keep the player out, in words for whoever asked. `None` if it holds.
    pub caveat: Option<String>,
}

impl Ban {
    /// A ban that holds, and removed nobody else.
    #[doc(hidden)]
    pub fn new(actor: ActorId, user: Option<String>) -> Self {
        Self { actor, user, also_removed: Vec::new(), caveat: None }
    }
}

tuple_field!(Ban { actor, user, also_removed, caveat });
