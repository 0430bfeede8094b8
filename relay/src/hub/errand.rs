//! A request that the directory must answer: for a seat, or for a page of rooms.
//!
//! Most end at their first poll. A long search, or a question to the cluster, takes more.

use std::sync::Arc;
use std::task::{Context, Poll};

use futures_util::future::BoxFuture;
use roomwire_protocol::{ActorId, ClientMessage, Error, Filter, RoomInfo};

use super::guesses::Guess;
use super::joining::Join;
use super::{HostedRoom, Hub, Link};
use crate::connection::{ConnectionId, Game};
use crate::lobby::{self, PartyId};
use crate::memory::Account;
use crate::room::{Applicant, Arrival, Need, Resume, Room};

/// A connection's hold on a seat. Dropping it is the link dropping: the seat is kept for its return.
pub(super) struct Seated {
    pub(super) room: Arc<HostedRoom>,
    pub(super) actor: ActorId,
    pub(super) connection: ConnectionId,
    pub(super) account: Option<Arc<Account>>,
}

impl Drop for Seated {
    fn drop(&mut self) {
        self.room.unseat(self);
    }
}

pub(super) enum Answer {
    Seated(Seated),
    Page(Vec<RoomInfo>, bool),
    /// The client must ask another node, with this hint.
    Redirect(String, Option<String>),
}

/// Who asks, and of whom.
pub(super) struct Asker {
    pub(super) hub: Arc<Hub>,
    pub(super) link: Arc<dyn Link>,
    pub(super) applicant: Applicant,
    pub(super) account: Option<Arc<Account>>,
}

pub(super) struct Errand {
    /// A resume has none.
    pub(super) request: Option<u64>,
    pub(super) guess: Option<Guess>,
    /// Gives the answer, and the work that it took, reckoned in bytes.
    work: BoxFuture<'static, (Result<Answer, Error>, usize)>,
}

impl Errand {
    pub(super) fn new(asker: Asker, message: ClientMessage) -> Self {
        use ClientMessage as In;
        let request = match message {
            In::Join { request, .. } | In::Reclaim { request, .. } | In::List { request, .. } => {
                Some(request)
            }
            _ => None,
        };
        let guess = Guess::of(&asker.game(), &message);
        let work = Box::pin(async move {
            let mut effort = 0;
            (asker.ask(message, &mut effort).await, effort)
        });
        Self { request, guess, work }
    }

    pub(super) fn poll(
        &mut self,
        context: &mut Context<'_>,
    ) -> Poll<(Result<Answer, Error>, usize)> {
        self.work.as_mut().poll(context)
    }
}

impl Asker {
    pub(super) fn game(&self) -> Game {
        Game { app: self.applicant.app.clone(), app_version: self.applicant.app_version.clone() }
    }

    async fn ask(mut self, message: ClientMessage, effort: &mut usize) -> Result<Answer, Error> {
        use ClientMessage as In;
        let answer = match message {
            In::List { after, filter, limit, .. } => {
                return self.list(after, &filter, limit, effort).await;
            }
            In::Resume { ticket, incarnation, attempt, received, cache_seen } => {
                self.applicant.attempt = attempt;
                let resume = Resume { incarnation, received, cache_seen };
                return self
                    .present(&ticket, |room| room.resume(&self.applicant, &resume, &ticket))
                    .await;
            }
            In::Reclaim { request, key, attempt, ticket, properties, groups, room: name } => {
                self.applicant.attempt = attempt;
                let arrival = Arrival { request, key, properties, groups };
                let reclaim = |room: &mut Room| {
                    room.check_named(&ticket, name.as_deref())?;
                    room.reclaim(&self.applicant, &arrival, &ticket)
                };
                self.present(&ticket, reclaim).await?
            }
            In::Join {
                request,
                key,
                attempt,
                mode,
                room,
                options,
                properties,
                groups,
                room_properties,
                matching,
                party,
                hint,
            } => {
                self.applicant.attempt = attempt;
                let need = match &party {
                    Some(party) => Need {
                        party: PartyId::named(&party.id),
                        seats: party.size,
                        hold: party.hold,
                    },
                    None => Need {
                        party: PartyId::alone(key, request),
                        seats: 1,
                        hold: Default::default(),
                    },
                };
                let (arrival, is_party) =
                    (Arrival { request, key, properties, groups }, party.is_some());
                let join = Join {
                    arrival,
                    mode,
                    room,
                    options,
                    room_properties,
                    matching,
                    need,
                    is_party,
                    hint,
                };
                match &join.room {
                    Some(name) => self.join_named(&join, name, mode).await?,
                    None => self.find_match(&join, effort).await?,
                }
            }
            _ => return Err(Error::protocol("this message is not for the directory")),
        };
        if let Answer::Seated(seated) = &answer {
            *effort += seated.room.read(Room::snapshot_effort).unwrap_or(0);
        }
        Ok(answer)
    }

    async fn list(
        &self,
        after: Option<String>,
        filter: &Filter,
        limit: Option<u32>,
        effort: &mut usize,
    ) -> Result<Answer, Error> {
        self.hub.cluster().map_or(Ok(()), |cluster| cluster.check_listings())?;
        let limit = limit.map_or(RoomInfo::PAGE, |limit| RoomInfo::PAGE.min(limit as usize));
        let lobby = self.hub.lobbies.of(self.game());
        let (rooms, more) = lobby::page(&lobby, filter, after, limit, effort).await;
        Ok(Answer::Page(rooms, more))
    }
}
