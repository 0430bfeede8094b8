//! What a hub asks of the cluster that it is a node of.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use roomwire_protocol::{Error, Filter, Moment};
use uuid::Uuid;

use crate::NodeReport;
use crate::connection::Game;
use crate::lobby::Listing;
use crate::room::{Identity, Person, SeatDemand};

/// A room to be found.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(not(feature = "cluster"), allow(dead_code))]
pub(crate) enum RoomKey<'a> {
    /// By its name within one version of a game, or by its code within any.
    Named(&'a Game, &'a str),
    Id(Uuid),
}

#[derive(Debug)]
#[cfg_attr(not(feature = "cluster"), allow(dead_code))]
pub(crate) enum Location {
    Nowhere,
    /// On this node, or about to be. Look again.
    Here,
    /// On the node with this URL.
    At(String),
}

/// A random join, for the node that has its room.
#[cfg_attr(not(feature = "cluster"), allow(dead_code))]
pub(crate) struct Referral<'a> {
    pub(crate) person: Person<'a>,
    pub(crate) demand: SeatDemand,
    pub(crate) filter: &'a Filter,
}

/// Something that is held in the cluster until this is dropped.
pub(crate) type ClusterGuard = Box<dyn Send + Sync>;

type Asking<'a, T> = BoxFuture<'a, Result<T, Error>>;

/// Whatever needs the shared directory fails with `unavailable` while that cannot be reached.
pub(crate) trait Cluster: Send + Sync {
    /// Checks that this node's names are still its own, so that it may seat new actors.
    fn check_lease(&self, now: Moment) -> Result<(), Error>;

    /// Checks that the lobbies are being kept up to date.
    fn check_listings(&self) -> Result<(), Error>;

    fn locate<'a>(&'a self, room: RoomKey<'a>) -> Asking<'a, Location>;

    /// A version of the game that has a room of this name.
    fn version_with<'a>(&'a self, app: &'a str, name: &'a str) -> Asking<'a, Option<String>>;

    /// The URL of a node that should have a new room sooner than this one.
    fn place(&self) -> Option<String>;

    /// Takes a name for a new room, unless another has it. It goes back unless the room is in the
    /// directory when the answer is dropped.
    fn claim<'a>(&'a self, room: &'a Arc<Identity>) -> Asking<'a, Option<ClusterGuard>>;

    /// Tells the other nodes of a room as it now is. This does not wait.
    fn publish(&self, room: &Arc<Identity>, entry: Option<Arc<Listing>>);

    /// Tells them that a room has ended.
    fn release(&self, room: &Arc<Identity>);

    /// Brings the lobbies up to date with all that other nodes have published.
    fn catch_up(&self) -> Asking<'_, ()>;

    /// Waits for a turn among the nodes, and catches up. The next to have it sees all that this node
    /// has published by the time that it is dropped.
    fn lock(&self, what: String) -> Asking<'_, ClusterGuard>;

    /// Has another node's room keep seats, and returns that node's URL if it does.
    fn refer<'a>(&'a self, room: &'a Listing, referral: Referral<'a>)
    -> Asking<'a, Option<String>>;

    /// Has the other nodes send a line to all of their rooms. This does not wait for them.
    fn announce(&self, text: &str) -> Result<(), Error>;

    /// The URLs of other nodes, for clients to fall back on.
    fn peers(&self) -> Vec<String>;

    fn nodes(&self) -> Vec<NodeReport>;
}
