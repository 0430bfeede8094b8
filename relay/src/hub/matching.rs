//! Chooses a room for a join that names none, and keeps parties together.

use roomwire_protocol::{Error, ErrorCode, Filter, JoinMode, Matching};

use super::cluster::Referral;
use super::errand::{Answer, Asker};
use super::joining::Join;
use crate::lobby::{Entry, Lobby, PartyId, Search, Step, pause};
use crate::room::no_match;

impl Asker {
    pub(super) async fn find_match(
        &self,
        join: &Join,
        effort: &mut usize,
    ) -> Result<Answer, Error> {
        self.applicant.check_room(None)?;
        // A party that creates its own room takes no other.
        let mut nothing = Matching::default();
        nothing.filter = !Filter::default();
        let matching = join.matching.as_deref().unwrap_or(&nothing);
        let (game, cluster) = (self.game(), self.hub.cluster());
        let game_lock = format!("{}:{}{}", game.app.len(), game.app, game.app_version);
        let lobby = self.hub.lobbies.of(game);
        if let Some(answer) = self.try_promised(&lobby, join, &matching.filter).await? {
            return Ok(answer);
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
                (Step::Found(entry), _) => {
                    if let Some(answer) = self.try_room(&entry, join, &matching.filter).await? {
                        return Ok(answer);
                    }
                }
                (Step::More, _) => {
                    // Whoever has the turn may be waiting for the cluster's lock, so one that has
                    // the lock keeps the turn.
                    turn.take_if(|_| !has_caught_up);
                    pause().await;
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
    ) -> Result<Option<Answer>, Error> {
        let promised = {
            let index = lobby.index.lock();
            let granted = index.awaiting(PartyId::alone(join.arrival.key, join.arrival.request));
            granted.or_else(|| index.named(join.hint.as_deref()?))
        };
        match promised {
            Some(entry) => self.try_room(&entry, join, filter).await,
            None => Ok(None),
        }
    }

    /// `None` if this room will not have the client, and another may.
    async fn try_room(
        &self,
        entry: &Entry,
        join: &Join,
        filter: &Filter,
    ) -> Result<Option<Answer>, Error> {
        if let (Some(_), Some(cluster)) = (entry.node, self.hub.cluster()) {
            let referral = Referral {
                visitor: self.applicant.visitor(join.arrival.key),
                need: join.need,
                filter,
            };
            let url = cluster.refer(entry, referral).await?;
            return Ok(url.map(|url| Answer::Redirect(url, Some(entry.info.name.clone()))));
        }
        let Some(room) = self.hub.directory.with_id(entry.id) else { return Ok(None) };
        match self.enter(&room, join, Some(filter)) {
            Some(Ok(answer)) => Ok(Some(answer)),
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
            _ => {
                room.with(self.hub.now(), |room| room.release_if_deserted(join.need.party));
                Ok(None)
            }
        }
    }
}
