//! A session's requests to the directory, and its watch.

use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};

use roomwire_protocol::{ClientMessage, Error, ErrorCode, Filter, Moment, RelayMessage, Ticket};

use super::Session;
use crate::connection::Game;
use crate::hub::guesses::{Guess, GuessKind, Payer};
use crate::hub::lobby_request::LobbyRequest;
use crate::hub::request_context::{Answer, RequestContext};
use crate::lobby::Watch;
use crate::memory::no_memory_for;
use crate::room::{ClientIdentity, room_of};

impl Session {
    /// Whether a request must wait, for the one before it, for its address's debt of work, or to
    /// slow guessing.
    pub(super) fn must_wait(&mut self, now: Moment, request: &ClientMessage) -> bool {
        if let Some((_, holds_up)) = &mut self.lobby_request {
            *holds_up = true;
            return true;
        }
        let work_at = self.account.as_ref().map(|account| account.work_at()).unwrap_or_default();
        if work_at > now {
            self.connection.rates.slow_down(now, work_at, 0);
            return true;
        }
        let Some(guess) = Guess::of(&self.connection.game(), request) else { return false };
        let address_at = self.hub.guesses.ready_at(self.origin, guess.kind, self.guesses);
        // A neighbour's guessing must not keep a player from its own seat.
        let address_at = Some(address_at).filter(|&at| at > now).filter(|_| match request {
            ClientMessage::Reclaim { ticket, .. } | ClientMessage::Resume { ticket, .. } => {
                self.is_forged(ticket)
            }
            _ => guess.kind != GuessKind::Name,
        });
        let guess_at = self.guesses.ready_at().max(address_at.unwrap_or_default());
        self.connection.rates.slow_down(now, guess_at, 0);
        guess_at > now
    }

    /// Whether a ticket names a room here, and no seat that the room knows of.
    fn is_forged(&self, ticket: &Ticket) -> bool {
        let room = room_of(ticket).ok().and_then(|id| self.hub.directory.with_id(id));
        room.and_then(|room| room.inspect(|room| !room.knows(ticket))).unwrap_or(false)
    }

    pub(super) fn ask_directory(&mut self, now: Moment, message: ClientMessage) {
        match message {
            ClientMessage::Unwatch {} => self.watch = None,
            ClientMessage::Watch { request, filter } => self.begin_watch(now, request, filter),
            _ => {
                let Game { app, app_version } = self.connection.game();
                let claims = self.connection.claims();
                let client = ClientIdentity {
                    claims: (claims.filter(|_| self.hub.hooks.is_some()))
                        .map(|claims| Arc::new(claims.all()))
                        .unwrap_or_default(),
                    connection: self.id,
                    origin: self.origin,
                    app,
                    app_version,
                    user: claims.map(|claims| claims.sub.clone()),
                    only_room: claims.and_then(|claims| claims.room.clone()),
                    attempt: 0,
                };
                let context = RequestContext {
                    hub: Arc::clone(&self.hub),
                    link: Arc::clone(&self.link),
                    client,
                    create_rooms: claims.and_then(|claims| claims.create_rooms),
                    account: self.account.clone(),
                    refused_by: Default::default(),
                };
                // What is sent behind a join is for its room. A listing need not hold up a game.
                self.lobby_request = Some((
                    Box::new(LobbyRequest::new(context, message, self.leaving.take())),
                    self.seat.is_none(),
                ));
                let _ = self.advance_lobby_request(&mut Context::from_waker(Waker::noop()));
            }
        }
    }

    /// Works on the request that the directory has in hand, and is ready when that has ended. Whoever
    /// drives the session polls this after every other call.
    pub fn poll_lobby_request(&mut self, context: &mut Context<'_>) -> Poll<()> {
        if self.poll_keys(context).is_pending() {
            ready!(self.advance_lobby_request(context));
        }
        self.catch_up(self.hub.now());
        Poll::Ready(())
    }

    fn advance_lobby_request(&mut self, context: &mut Context<'_>) -> Poll<()> {
        let Some((lobby_request, _)) = &mut self.lobby_request else { return Poll::Pending };
        let (result, work) = ready!(lobby_request.poll(context));
        let LobbyRequest { number: request, guess, .. } = **lobby_request;
        let now = self.hub.now();
        self.lobby_request = None;
        // Not until `now`, which is later than the batch in hand and would cost that a timer.
        self.connection.rates.slow_down(now, Moment::default(), work);
        if let Some(account) =
            self.account.as_ref().filter(|_| !matches!(result, Ok(Answer::Seated(_))))
        {
            account.add_work(now, work);
        }
        self.judge_guess(now, guess, &result);
        match (result.map_err(|error| self.hub.check_running().map(|()| error)), request) {
            (Ok(Answer::Seated(seated)), _) => {
                self.seat = Some(seated);
                self.update_online();
                if let Some(datagrams) = &mut self.datagrams {
                    datagrams.begin_stay();
                }
            }
            (Ok(Answer::Page(rooms, more)), _) => {
                self.reply(
                    now,
                    &RelayMessage::Rooms { request: request.unwrap_or(0), rooms, more },
                );
            }
            (Ok(Answer::Friends(friends)), _) => {
                self.reply(now, &RelayMessage::Friends { request: request.unwrap_or(0), friends });
            }
            (Ok(Answer::Redirect(url, hint)), _) => {
                self.reply(now, &RelayMessage::Redirect { url, hint });
                self.dismiss(
                    Error::new(ErrorCode::Unavailable, "the room is on another relay"),
                    true,
                );
            }
            (Err(Ok(error)), Some(_)) => self.reply(now, &RelayMessage::Failed { error, request }),
            // A resume has no number to be refused under, and a stopping relay refuses nothing for good.
            (Err(Ok(why) | Err(why)), _) => self.turn_away(why),
        }
        Poll::Ready(())
    }

    fn judge_guess(&mut self, now: Moment, guess: Option<Guess>, result: &Result<Answer, Error>) {
        let outcome = match result {
            Ok(Answer::Seated(seated)) => Ok(seated.holder.actor),
            Ok(_) => return,
            Err(error) => Err(&error.code),
        };
        if let Some(guess) = guess
            && let Some(payer) = guess.payer(outcome)
        {
            self.guesses.add(now);
            if payer == Payer::ConnectionAndAddress {
                self.hub.guesses.add(now, self.origin, guess);
            }
        }
    }

    fn begin_watch(&mut self, now: Moment, request: u64, filter: Filter) {
        self.watch = None;
        let mut memory = self.hub.budget.charge();
        memory.assign(self.account.clone());
        if !memory.try_set(Watch::MEMORY) {
            return self.reply(
                now,
                &RelayMessage::Failed { error: no_memory_for("a watch"), request: Some(request) },
            );
        }
        let lobby = self.hub.lobbies.of(self.connection.game());
        self.watch = Some(Box::new((
            Watch::new(now.max(self.watch_rests_until), request, filter, lobby),
            memory,
        )));
    }

    /// Like a request, a watch waits while the relay is over its cap on traffic.
    pub(super) fn watch_at(&self) -> Moment {
        let capped_until = self.hub.meter.ready_at().unwrap_or_default();
        self.watch.as_ref().map_or(Moment::NEVER, |watch| watch.0.due().max(capped_until))
    }

    pub(super) fn run_watch(&mut self, now: Moment) {
        let is_due = self.watch_at() <= now;
        let Some((watch, _)) = self.watch.as_deref_mut().filter(|_| is_due) else { return };
        let news = watch.poll_update(now, !self.link.is_congested());
        self.watch_rests_until = watch.due();
        if let Some(news) = news {
            let had_answered = self.has_answered;
            self.reply(now, &news);
            self.has_answered = had_answered;
        }
    }
}
