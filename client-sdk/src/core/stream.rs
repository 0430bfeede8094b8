//! The room's stream, applied to the seat and the mirror.

use roomwire_protocol::RelayMessage;

use super::Core;
use super::asked::Asked;
use super::inbound::out_of_turn;
use super::object_stream::announced;
use crate::mirror::State;
use crate::{Call, Checkpoint, Error, Event, Owner, Properties, Raised, Room};

impl Core {
    pub(super) fn handle_room_message(&mut self, message: RelayMessage) -> Result<(), Error> {
        use RelayMessage as In;
        self.seat()?;
        let (Some(stay), events) = (self.stays.front_mut(), &mut self.events) else {
            return Ok(());
        };
        let Some(seat) = &mut stay.seat else { return Ok(()) };
        match message {
            In::Ack { count } => stay.succeed_through(count, self.room.as_mut(), events)?,
            In::Refused { number, error } => {
                stay.refuse(number, error, self.room.as_mut(), events)?
            }
            In::Overflowed {} => {
                seat.has_gap = true;
                seat.must_ask_resync = true;
                self.begin_catch_up();
            }
            In::Lost { sender, events } => seat.losses.push(Event::Lost { sender, events }),
            In::Bans { bans } => match (&mut seat.snapshot, &mut self.room) {
                (Some(snapshot), _) => snapshot.bans = bans,
                (None, room) => room.as_mut().ok_or_else(out_of_turn)?.set_bans(bans, events),
            },
            In::Snapshot { master, epoch, settings, level } => {
                seat.losses.clear();
                let (name, ticket) = (seat.room.clone(), seat.ticket.clone());
                seat.snapshot =
                    Some(Room::empty(name, seat.actor, ticket, (master, epoch), settings, level));
            }
            In::SnapshotActor { actor, presence, user } => {
                let snapshot = seat.snapshot.as_mut().ok_or_else(out_of_turn)?;
                snapshot.insert(actor, presence, Properties::new(), user);
            }
            In::Checkpoint { author, time, payload } => {
                let room = seat.snapshot.as_mut().or(self.room.as_mut()).ok_or_else(out_of_turn)?;
                room.checkpoint = Some(Checkpoint {
                    author,
                    time,
                    payload: payload.into(),
                    receipt: self.decode_log.receipt(),
                });
            }
            In::SnapshotProperty { owner, key, value } => {
                let snapshot = seat.snapshot.as_mut().ok_or_else(out_of_turn)?;
                snapshot.properties_mut(owner).ok_or_else(out_of_turn)?.insert(key, value);
            }
            In::Spawned { .. } if let Some(snapshot) = &mut seat.snapshot => {
                if let Some(object) = announced(message, &self.decode_log) {
                    snapshot.objects.insert(object);
                }
            }
            In::ObjectState { object, time, sequence, marks, ref fields, ref layout }
                if let Some(snapshot) = &mut seat.snapshot =>
            {
                let state = State::new(
                    fields,
                    layout.clone(),
                    time,
                    sequence,
                    marks,
                    self.decode_log.receipt(),
                );
                snapshot.objects.get_mut(object).ok_or_else(out_of_turn)?.state = Some(state);
            }
            In::SnapshotEnd { cache_top } => {
                seat.cache_top = cache_top;
                let fresh = seat.snapshot.take().ok_or_else(out_of_turn)?;
                self.apply_snapshot(fresh);
            }
            In::UnreliableEvent { .. } | In::UnreliableStates { .. } => {
                let doubles = self.stats.duplicates;
                self.handle_unreliable(message);
                if self.stats.duplicates == doubles {
                    self.seat()?.freshness.count_arrival();
                }
            }
            live => {
                let room =
                    self.room.as_mut().filter(|_| stay.has_joined).ok_or_else(out_of_turn)?;
                if let In::Event { for_master: true, .. } | In::Called { for_master: true, .. } =
                    live
                {
                    self.master_events.note(events, room.master_epoch());
                    seat.acks.note_for_master(self.now);
                }
                match live {
                    In::Event { sender, code, time, payload, cache_id, .. } => {
                        let replayed = seat.note_cached(cache_id);
                        events.push(Event::Raised(Raised {
                            sender,
                            code,
                            time,
                            reliable: true,
                            replayed,
                            payload,
                            receipt: self.decode_log.receipt(),
                        }));
                    }
                    In::Called { object, caller, roles, code, time, payload, cache_id, .. } => {
                        let replayed = seat.note_cached(cache_id);
                        events.push(Event::Called(Call {
                            object,
                            caller,
                            roles,
                            code,
                            time,
                            replayed,
                            payload,
                            receipt: self.decode_log.receipt(),
                        }));
                    }
                    In::Properties { owner, author, time, patch } => {
                        if author != seat.actor {
                            let asked_as =
                                Some(owner).filter(|&owner| owner != Owner::Actor(seat.actor));
                            stay.asked.forget(asked_as, patch.iter().map(|(key, _)| key));
                        }
                        room.write(owner, patch, Some(author), time, events);
                    }
                    In::ActorJoined { actor, properties, user } => {
                        room.join(actor, properties, user, events)
                    }
                    In::Announcement { text } => events.push(Event::Announcement { text }),
                    In::ActorLeft { actor, reason } => {
                        room.leave(actor, reason, events);
                        seat.freshness.keep_only(|actor| room.has_seat(actor));
                    }
                    In::Presence { actor, presence } => room.set_presence(actor, presence, events),
                    In::Master { actor, epoch } => room.set_master(actor, epoch, events),
                    In::Options { settings } => room.set_settings(settings, events),
                    other => stay.handle_object_message(room, other, &self.decode_log, events),
                }
            }
        }
        Ok(())
    }

    /// Applies an unreliable event or states, by whichever path they came.
    pub(super) fn handle_unreliable(&mut self, message: RelayMessage) {
        let seat = self.stays.front_mut().and_then(|stay| stay.seat.as_mut());
        let (Some(seat), Some(room), events) = (seat, &mut self.room, &mut self.events) else {
            return;
        };
        if let RelayMessage::UnreliableEvent { sender, .. }
        | RelayMessage::UnreliableStates { sender, .. } = message
        {
            self.catch_up.heard_from(sender);
        }
        // It has overtaken a snapshot that is set aside.
        if seat.has_gap && self.catch_up.is_holding() {
            self.stats.out_of_order += 1;
            return;
        }
        match message {
            RelayMessage::UnreliableEvent { sender, code, time, sequence, payload } => {
                let known = room.has_seat(sender).then_some(sender);
                if seat.freshness.admit(known, code, sequence, &mut self.stats) {
                    let (reliable, replayed) = (false, false);
                    events.push(Event::Raised(Raised {
                        sender,
                        code,
                        time,
                        reliable,
                        replayed,
                        payload,
                        receipt: self.decode_log.receipt(),
                    }));
                }
            }
            RelayMessage::UnreliableStates { sender, time, sequence, states } => {
                let late = states.iter().filter(|write| {
                    !room.objects.write_state(sender, time, sequence, write, events)
                });
                self.stats.out_of_order += late.count() as u64;
            }
            _ => {}
        }
    }

    /// Makes a whole snapshot the mirror.
    fn apply_snapshot(&mut self, fresh: Room) {
        let (Some(stay), events) = (self.stays.front_mut(), &mut self.events) else { return };
        let Some(seat) = &mut stay.seat else { return };
        seat.freshness.keep_only(|actor| fresh.has_seat(actor));
        if !std::mem::replace(&mut stay.has_joined, true) {
            events.extend([
                Event::Joined { actor: seat.actor, reclaimed: seat.is_reclaimed() },
                Event::Succeeded { request: stay.request },
            ]);
            self.room = Some(fresh.without_objects());
            self.decode_log.forget_senders();
        }
        if std::mem::take(&mut seat.has_gap) || !seat.losses.is_empty() {
            stay.asked = Asked::default();
            self.stats.resyncs += 1;
            self.announced_outage = false;
            events.push(Event::Resynced);
            events.append(&mut seat.losses);
        }
        let time = seat.clock.tick(self.now);
        if let Some(room) = &mut self.room {
            room.is_left = stay.leave.is_some();
            room.catch_up(&fresh, time, events);
            stay.catch_up_objects(room, fresh, time, events);
        }
    }
}
