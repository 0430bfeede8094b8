//! Chooses a room for a join that names none, and keeps parties together.

use roomwire_protocol::{Error, ErrorCode, Filter, JoinMode, Matching};
use tokio::task::yield_now;

use super::cluster::Referral;
use super::errand::{Answer, Asker};
use super::joining::Join;
use crate::lobby::{Entry, Lobby, PartyId, Search, Step};
use crate::room::no_match;

/// What came of asking one room. Unless it has answered, another may have the client.
enum Tried {
    Answered(Answer),
    /// It is not as the lobby had it any more.
    Unfit,
    /// It will not have this client.
    Refused,
}

impl Asker {
    pub(super) async fn find_match(
        &self,
        join: &Join,
        effort: &mut usize,
    ) -> Result<Answer, Error> {
        self.applicant.check_room(None)?;
        // A join that is to create its own room takes no other.
        let mut nothing = Matching::default();
        nothing.filter = !Filter::default();
        let matching = join.matching.as_deref().unwrap_or(&nothing);
        let (game, cluster) = (self.game(), self.hub.cluster());
        let game_lock = format!("{}:{}{}", game.app.len(), game.app, game.app_version);
        let lobby = self.hub.lobbies.of(game);
        let promised = self.try_promised(&lobby, join, &matching.filter).await?;
        // Other nodes do not ask a room's hooks before they send a client on. If those have refused it
        // here, to send it back would be to go round in circles.
        let must_stay = matches!(promised, Tried::Refused);
        if let Tried::Answered(answer) = promised {
            return Ok(answer);
        }
        if join.matching.is_none() && !join.is_party {
            return self.create_with_code(join).await;
        }

        cluster.map_or(Ok(()), |cluster| cluster.check_listings())?;
        let _party_lock = match cluster.filter(|_| join.is_party) {
            Some(cluster) => Some(cluster.lock(join.need.party.to_hex()).await?),
            None => None,
        };
        let mut search = Search::new(matching, join.need.seats, self.hub.driver.random());
        let (mut turn, mut _game_lock, mut has_caught_up) = (None, None, false);
        let mut awaited_in = None;
        loop {
            if turn.is_none() {
                turn = Some(lobby.turn.lock().await);
            }
            // Another of the party may have found a room while this one waited.
            let awaiting = lobby.index.lock().awaiting(join.need.party);
            let step = match awaiting.filter(|entry| awaited_in.replace(entry.id) != Some(entry.id))
            {
                Some(entry) => Step::Found(entry),
                None if join.matching.is_none() => break,
                None => search.step(&lobby, effort),
            };
            match (step, cluster) {
                (Step::Found(entry), _)
                    if must_stay
                        && entry.node.is_some()
                        && !entry.parties.contains(&join.need.party) => {}
                (Step::Found(entry), _) => {
                    if let Tried::Answered(answer) =
                        self.try_room(&entry, join, &matching.filter).await?
                    {
                        return Ok(answer);
                    }
                }
                (Step::More, _) => {
                    // Whoever has the turn may be waiting for the cluster's lock, so one that has
                    // the lock keeps the turn.
                    turn.take_if(|_| !has_caught_up);
                    yield_now().await;
                }
                (Step::Exhausted, Some(cluster)) if !has_caught_up => {
                    has_caught_up = true;
                    match join.mode {
                        JoinMode::Join => cluster.catch_up().await?,
                        _ => _game_lock = Some(cluster.lock(game_lock.clone()).await?),
                    }
                }
                (Step::Exhausted, _) => break,
            }
        }
        if join.mode == JoinMode::Join {
            Err(no_match())
        } else {
            self.create_with_code(join).await
        }
    }

    /// Tries the room that has granted this very join before, or that another node sent it to.
    async fn try_promised(
        &self,
        lobby: &Lobby,
        join: &Join,
        filter: &Filter,
    ) -> Result<Tried, Error> {
        let promised = {
            let index = lobby.index.lock();
            let granted = index.awaiting(PartyId::alone(join.arrival.key, join.arrival.request));
            granted.or_else(|| index.named(join.hint.as_deref()?))
        };
        match promised {
            Some(entry) => self.try_room(&entry, join, filter).await,
            None => Ok(Tried::Unfit),
        }
    }

    async fn try_room(&self, entry: &Entry, join: &Join, filter: &Filter) -> Result<Tried, Error> {
        if let (Some(_), Some(cluster)) = (entry.node, self.hub.cluster()) {
            let referral = Referral {
                visitor: self.applicant.visitor(join.arrival.key),
                need: join.need,
                filter,
            };
            let url = cluster.refer(entry, referral).await?;
            return Ok(url.map_or(Tried::Unfit, |url| {
                Tried::Answered(Answer::Redirect(url, Some(entry.info.name.clone())))
            }));
        }
        let Some(room) = self.hub.directory.with_id(entry.id) else { return Ok(Tried::Unfit) };
        match self.enter(&room, join, Some(filter)) {
            Some(Ok(answer)) => Ok(Tried::Answered(answer)),
            Some(Err(why)) if why.code.is_retryable() || why.code == ErrorCode::Replaced => {
                Err(why)
            }
            // To go on would be to split the party.
            Some(Err(why))
                if join.is_party
                    && entry.parties.contains(&join.need.party)
                    && why.code != ErrorCode::NoMatch =>
            {
                Err(why)
            }
            other => {
                room.with(self.hub.now(), |room| room.release_if_deserted(join.need.party));
                Ok(if matches!(other, Some(Err(why)) if why.code != ErrorCode::NoMatch) {
                    Tried::Refused
                } else {
                    Tried::Unfit
                })
            }
        }
    }
}
