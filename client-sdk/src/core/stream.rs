//! The room's stream, applied to the seat and the mirror.

use roomwire_protocol::RelayMessage;

use super::Core;
use super::inbound::out_of_turn;
use super::stay::Stay;
use crate::{Error, Event, Owner, Properties, Raised, Room};

impl Core {
    pub(super) fn handle_room_message(&mut self, message: RelayMessage) -> Result<(), Error> {
        use RelayMessage as In;
        self.seat()?;
        let (Some(stay), events) = (self.stays.front_mut(), &mut self.events) else {
            return Ok(());
        };
        let Some(seat) = &mut stay.seat else { return Ok(()) };
        match message {
            In::Ack { count } => stay.succeed_through(count, events)?,
            In::Refused { number, error } => stay.refuse(number, &error, events)?,
            In::Overflowed {} => (seat.has_gap, seat.must_ask_resync) = (true, true),
            In::Snapshot { master, epoch, settings } => {
                let (name, ticket) = (seat.room.clone(), seat.ticket.clone());
                seat.snapshot =
                    Some(Room::empty(name, seat.actor, ticket, (master, epoch), settings));
            }
            In::SnapshotActor { actor, presence } => {
                seat.snapshot.as_mut().ok_or_else(out_of_turn)?.insert(
                    actor,
                    presence,
                    Properties::new(),
                );
            }
            In::SnapshotProperty { owner, key, value } => {
                let snapshot = seat.snapshot.as_mut().ok_or_else(out_of_turn)?;
                snapshot.properties_mut(owner).ok_or_else(out_of_turn)?.insert(key, value);
            }
            In::SnapshotEnd { cache_top } => {
                seat.cache_top = cache_top;
                let fresh = seat.snapshot.take().ok_or_else(out_of_turn)?;
                self.apply_snapshot(fresh);
            }
            In::UnreliableEvent { sender, code, time, sequence, payload } => {
                let known = self.room.as_ref().is_some_and(|room| room.has_seat(sender));
                if seat.freshness.admit(known.then_some(sender), code, sequence, &mut self.stats) {
                    events.push(Event::Raised(Raised {
                        sender,
                        code,
                        time,
                        reliable: false,
                        replayed: false,
                        payload,
                    }));
                }
            }
            live => {
                let room =
                    self.room.as_mut().filter(|_| stay.has_joined).ok_or_else(out_of_turn)?;
                match live {
                    In::Event { sender, code, time, payload, cache_id } => {
                        seat.cache_seen = seat.cache_seen.max(cache_id.unwrap_or(0));
                        let replayed = cache_id.is_some_and(|id| id <= seat.cache_top);
                        events.push(Event::Raised(Raised {
                            sender,
                            code,
                            time,
                            reliable: true,
                            replayed,
                            payload,
                        }));
                    }
                    In::Properties { owner, author, time, patch } => {
                        if owner == Owner::Actor(seat.actor) && author != seat.actor {
                            stay.asked.forget(patch.iter().map(|(key, _)| key));
                        }
                        room.write(owner, patch, Some(author), time, events);
                    }
                    In::ActorJoined { actor, properties } => room.join(actor, properties, events),
                    In::ActorLeft { actor, reason } => {
                        room.leave(actor, reason, events);
                        seat.freshness.keep_only(|actor| room.has_seat(actor));
                    }
                    In::Presence { actor, presence } => room.set_presence(actor, presence, events),
                    In::Master { actor, epoch } => room.set_master(actor, epoch, events),
                    In::Options { settings } => room.set_settings(settings, events),
                    _ => {}
                }
            }
        }
        Ok(())
    }

    /// Makes a whole snapshot the mirror.
    fn apply_snapshot(&mut self, fresh: Room) {
        let Some(Stay { seat: Some(seat), has_joined, asked, request, .. }) =
            self.stays.front_mut()
        else {
            return;
        };
        seat.freshness.keep_only(|actor| fresh.has_seat(actor));
        let is_first = !std::mem::replace(has_joined, true);
        if is_first {
            self.events.extend([
                Event::Joined { actor: seat.actor },
                Event::Succeeded { request: *request },
            ]);
        }
        if std::mem::take(&mut seat.has_gap) {
            *asked = Default::default();
            self.stats.resyncs += 1;
            self.announced_outage = false;
            self.events.push(Event::Resynced);
        }
        match &mut self.room {
            Some(room) if !is_first => {
                room.catch_up(fresh, seat.clock.tick(self.now), &mut self.events)
            }
            room => *room = Some(fresh),
        }
    }
}
