//! The game's calls: each is checked, and then queued in its order.

use bytes::Bytes;
use roomwire_protocol::{ClientMessage, ENTRY_OVERHEAD, Message, Secret};

use super::Core;
use super::replicator::Occasion;
use super::stay::{Entry, Pending, Stay, Step, Topic};
use crate::{
    ActorId, Error, ErrorCode, Filter, Group, Operation, Owner, Page, Properties, RequestId, Room,
    RoomInfo, RoomTime, State, Target,
};

/// How many stays may be lined up behind one another's leaves.
const MOST_STAYS: usize = 8;

/// Why a client in this state cannot make a call that needs a room.
fn not_in_room(state: State) -> Error {
    let why = match state {
        State::Leaving => "the client is leaving its room, and can send nothing more to it",
        State::Disconnected => "the client is disconnected; a join connects it again",
        _ => "the client is in no room; join one first",
    };
    Error::new(ErrorCode::NotInRoom, why)
}

/// The same for a call that cannot wait for a join.
pub(super) fn not_joined(state: State) -> Error {
    let why = "calls on objects do not wait for a join; make them once `Event::Joined` has come";
    match state {
        State::Leaving | State::Disconnected => not_in_room(state),
        _ => Error::new(ErrorCode::NotInRoom, why),
    }
}

impl Core {
    pub(crate) fn enter(&mut self, entry: Entry) -> Result<RequestId, Error> {
        if self.stay().is_some() {
            return Err(Error::new(
                ErrorCode::AlreadyInRoom,
                "the client is in a room, or joining one; leave first",
            ));
        }
        if self.stays.len() == MOST_STAYS {
            return Err(Error::new(
                ErrorCode::QueueFull,
                "too many leaves are pending; wait for `Left`",
            ));
        }
        let request = self.next_request();
        let stay = Stay::new(request, entry, self.profile.clone(), self.groups.clone());
        self.limits.check(&stay.application(Secret([0; 16]), 0, None))?;
        self.stays.push_back(stay);
        self.need_link();
        Ok(request)
    }

    pub(crate) fn leave(&mut self) -> Result<RequestId, Error> {
        self.send_states(|_| true, Occasion::Leaving)?;
        let request = self.next_request();
        let stay = self.needed_stay()?;
        // Past the queue's bound if need be: a game must always be able to leave.
        stay.outbox.push(
            ClientMessage::Leave {}.to_bytes(),
            Pending { request: Some((request, Operation::Leave)), topic: Topic::Nothing },
        );
        stay.leave = Some(request);
        self.room.iter_mut().for_each(|room| room.is_left = true);
        self.need_link();
        Ok(request)
    }

    /// Asks for one page or, with no `page`, for every room.
    pub(crate) fn list_rooms(&mut self, page: Option<Page>) -> Result<RequestId, Error> {
        let request = self.next_request();
        page.iter().try_for_each(|page| self.limits.check(&page.question(request)))?;
        self.listings.push(request, page)?;
        self.need_link();
        Ok(request)
    }

    pub(crate) fn watch_rooms(&mut self, filter: Filter) -> Result<RequestId, Error> {
        let request = self.next_request();
        self.limits.check(&ClientMessage::Watch { request: request.0, filter: filter.clone() })?;
        self.stop_watching();
        self.watch.begin(request, filter);
        self.need_link();
        Ok(request)
    }

    pub(crate) fn stop_watching(&mut self) {
        self.watch.end(
            &Error::new(ErrorCode::Interrupted, "the game ended this watch"),
            &mut self.events,
        );
    }

    pub(crate) fn watched_rooms(&self) -> impl ExactSizeIterator<Item = &RoomInfo> {
        self.watch.rooms()
    }

    /// The stay that calls go to.
    fn stay(&mut self) -> Option<&mut Stay> {
        self.stays.back_mut().filter(|stay| stay.leave.is_none())
    }

    fn needed_stay(&mut self) -> Result<&mut Stay, Error> {
        let state = self.state();
        self.stay().ok_or_else(|| not_in_room(state))
    }

    /// The mirror, if it is of the room that calls go to.
    pub(crate) fn current_room(&self) -> Option<&Room> {
        self.stays
            .back()
            .filter(|stay| stay.has_joined && stay.leave.is_none())
            .and(self.room.as_ref())
    }

    /// The time to stamp a call with: that of the frame in which the game sampled it.
    pub(crate) fn stamp(&self) -> Option<RoomTime> {
        self.current_room().map(|_| self.room_time)
    }

    pub(crate) fn epoch(&self) -> Option<u64> {
        self.current_room().map(Room::master_epoch)
    }

    pub(super) fn has_space_for(&self, bytes: &[u8]) -> bool {
        let queued: usize = self.stays.iter().map(|stay| stay.outbox.cost()).sum();
        queued == 0 || queued + bytes.len() + ENTRY_OVERHEAD <= self.config.queue_bytes
    }

    pub(super) fn queue_full(&self) -> Error {
        let bytes = self.config.queue_bytes;
        let why = format!(
            "{bytes} bytes are waiting for the relay; call update() and try again, or send less"
        );
        Error::new(ErrorCode::QueueFull, why)
    }

    /// Queues a reliable message.
    pub(crate) fn request(&mut self, message: &ClientMessage) -> Result<RequestId, Error> {
        self.queue(message, Topic::Nothing)
    }

    pub(super) fn queue(
        &mut self,
        message: &ClientMessage,
        topic: Topic,
    ) -> Result<RequestId, Error> {
        self.needed_stay()?;
        self.limits.check(message)?;
        let bytes = message.to_bytes();
        if !self.has_space_for(&bytes) {
            self.stays.iter_mut().for_each(|stay| stay.outbox.drop_unreliable());
        }
        if !self.has_space_for(&bytes) {
            return Err(self.queue_full());
        }
        let request = self.next_request();
        let pending = Pending { request: Some((request, Operation::of(message))), topic };
        self.needed_stay()?.outbox.push(bytes, pending);
        Ok(request)
    }

    pub(crate) fn set_master(&mut self, actor: ActorId) -> Result<RequestId, Error> {
        let request = self.request(&ClientMessage::SetMaster { actor, epoch: self.epoch() })?;
        let stay = self.needed_stay()?;
        stay.handover = stay.outbox.queued();
        Ok(request)
    }

    pub(crate) fn store_checkpoint(&mut self, payload: Bytes) -> Result<RequestId, Error> {
        let (time, epoch) = (self.stamp(), self.epoch());
        let message = ClientMessage::StoreCheckpoint { time, payload: payload.clone(), epoch };
        let time = time.unwrap_or_default();
        let receipt = self.decode_log.receipt();
        self.queue(&message, Topic::Checkpoint { time, payload, epoch, receipt })
    }

    /// Queues an unreliable event, or drops it if it could only go out late.
    pub(crate) fn raise_unreliable(
        &mut self,
        code: u16,
        target: Target,
        payload: Bytes,
    ) -> Result<(), Error> {
        let (now, time) = (self.now, self.stamp());
        let stay = self.needed_stay()?;
        let sequence = stay.seat.as_ref().map_or(0, |seat| seat.sequence.saturating_add(1));
        let message = ClientMessage::RaiseUnreliable { code, target, time, sequence, payload };
        self.limits.check(&message)?;
        let bytes = message.to_bytes();
        if self.has_space_for(&bytes)
            && let Some(Stay { step: Step::Attached, seat: Some(seat), outbox, .. }) = self.stay()
        {
            seat.sequence = sequence;
            outbox.push_unreliable(now, bytes);
        }
        Ok(())
    }

    /// Writes the properties of an object or, with `None`, of the client's own actor, leaving out
    /// what it has asked for already.
    pub(crate) fn set_once(
        &mut self,
        owner: Option<Owner>,
        mut patch: Properties,
    ) -> Result<Option<RequestId>, Error> {
        let epoch = owner.map(|owner| self.epoch_to_write(owner)).transpose()?.flatten();
        let Some(stay) = self.stays.back_mut().filter(|stay| stay.leave.is_none()) else {
            let mut profile = self.profile.clone();
            profile.apply(&patch);
            self.limits.check_patch(&profile)?;
            self.profile = profile;
            return Ok(None);
        };
        stay.asked.strip(owner, &mut patch);
        if patch.is_empty() {
            return Ok(None);
        }
        // It can ride on the join only if that does not put it ahead of something queued.
        if stay.step == Step::Unsent && stay.outbox.queued() == 0 {
            let merged = stay.properties.clone().into_iter().chain(patch.clone()).collect();
            if self.limits.check_patch(&merged).is_ok() {
                stay.properties = merged;
                stay.asked.remember(None, patch);
                return Ok(None);
            }
        }
        let keys = patch.iter().map(|(key, _)| key.to_owned()).collect();
        let (time, expect) = (self.stamp(), Properties::new());
        let message = ClientMessage::Set { owner, time, patch: patch.clone(), expect, epoch };
        let request = self.queue(&message, Topic::Keys(owner, keys))?;
        self.needed_stay()?.asked.remember(owner, patch);
        Ok(Some(request))
    }

    /// Writes anyone's properties, and always sends.
    pub(crate) fn write(
        &mut self,
        owner: Option<Owner>,
        patch: Properties,
        expect: Properties,
    ) -> Result<RequestId, Error> {
        let me = self.current_room().map(Room::me);
        // Until the join is done, any actor may turn out to be this one.
        let asked_as = match owner {
            Some(Owner::Actor(actor)) if me.is_none_or(|me| me == actor) => None,
            other => other,
        };
        if let Some(stay) = self.stay() {
            stay.asked.forget(asked_as, patch.iter().map(|(key, _)| key));
        }
        let epoch = owner.map(|owner| self.epoch_to_write(owner)).transpose()?.flatten();
        self.request(&ClientMessage::Set { owner, time: self.stamp(), patch, expect, epoch })
    }

    fn epoch_to_write(&self, owner: Owner) -> Result<Option<u64>, Error> {
        match owner {
            Owner::Object(id) => self.epoch_of(id),
            _ => Ok(self.epoch()),
        }
    }

    pub(crate) fn subscribe(
        &mut self,
        add: Vec<Group>,
        remove: Vec<Group>,
    ) -> Result<Option<RequestId>, Error> {
        let groups = match self.stays.back_mut().filter(|stay| stay.leave.is_none()) {
            None => &mut self.groups,
            Some(stay)
                if stay.step == Step::Unsent && stay.outbox.queued() == 0 && !stay.is_reclaim() =>
            {
                &mut stay.groups
            }
            Some(_) => return self.request(&ClientMessage::Subscribe { add, remove }).map(Some),
        };
        let mut after: Vec<_> =
            groups.iter().copied().filter(|group| !remove.contains(group)).chain(add).collect();
        after.sort_unstable();
        after.dedup();
        self.limits.check_groups(after.len())?;
        *groups = after;
        Ok(None)
    }
}
