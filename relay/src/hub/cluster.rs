//! What a hub asks of the cluster that it is a node of.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use roomwire_protocol::{Error, Filter, Moment};
use uuid::Uuid;

use crate::NodeReport;
use crate::connection::Game;
use crate::lobby::Listing;
use crate::room::{Identity, Person, SeatDemand};

/// Where in the cluster a room is.
#[derive(Debug)]
pub(crate) enum Location {
    Nowhere,
    /// On this node, or about to be. Look again.
    #[cfg(feature = "cluster")]
    Here,
    /// On the node with this URL.
    #[cfg(feature = "cluster")]
    At(String),
}

/// Something that is held in the cluster until this is dropped.
pub(crate) type ClusterGuard = Box<dyn Send + Sync>;

type Request<'a, T> = BoxFuture<'a, Result<T, Error>>;

/// Whatever needs the shared directory fails with `unavailable` while that cannot be reached.
pub(crate) trait Cluster: Send + Sync {
    /// Checks that this node's names are still its own, so that it may seat new actors.
    fn check_lease(&self, now: Moment) -> Result<(), Error>;

    /// Checks that the lobbies are being kept up to date.
    fn check_listings(&self) -> Result<(), Error>;

    /// Finds a room by its name within one version of a game, or by its code within any.
    fn locate_name<'a>(&'a self, game: &'a Game, name: &'a str) -> Request<'a, Location>;

    fn locate_id(&self, id: Uuid) -> Request<'_, Location>;

    /// A version of the game that has a room of this name.
    fn version_with<'a>(&'a self, app: &'a str, name: &'a str) -> Request<'a, Option<String>>;

    /// The URL of a node that should have a new room sooner than this one.
    fn place(&self) -> Option<String>;

    /// Takes a name for a new room, unless another has it. It goes back unless the room is in the
    /// directory when the answer is dropped.
    fn claim<'a>(&'a self, room: &'a Arc<Identity>) -> Request<'a, Option<ClusterGuard>>;

    /// Tells the other nodes of a room as it now is. This does not wait.
    fn publish(&self, room: &Arc<Identity>, listing: Option<Arc<Listing>>);

    /// Tells them that a room has ended.
    fn release(&self, room: &Arc<Identity>);

    /// Brings the lobbies up to date with all that other nodes have published.
    fn catch_up(&self) -> Request<'_, ()>;

    /// Waits for a turn among the nodes, and catches up. The next to have it sees all that this node
    /// has published by the time that it is dropped.
    fn lock(&self, what: String) -> Request<'_, ClusterGuard>;

    /// Asks another node's room to keep seats for a random join, and returns that node's URL if it does.
    fn refer<'a>(
        &'a self,
        room: &'a Listing,
        person: Person<'a>,
        demand: SeatDemand,
        filter: &'a Filter,
    ) -> Request<'a, Option<String>>;

    /// Has the other nodes send a line to all of their rooms. This does not wait for them.
    fn announce(&self, text: &str) -> Result<(), Error>;

    /// The URLs of other nodes, for clients to fall back on.
    fn peers(&self) -> Vec<String>;

    fn nodes(&self) -> Vec<NodeReport>;
}
