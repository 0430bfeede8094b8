//! A seat's unreliable messages, when they come and go by datagram.

use roomwire_protocol::{ActorId, ClientMessage, Presence};

use super::{Probed, Room, Verdict};
use crate::connection::ConnectionId;

impl Room {
    pub(crate) fn handle_probe(&mut self, actor: ActorId, from: ConnectionId, probed: Probed) {
        if self.is_held_by(actor, from) {
            self.delivery.probe(self.seats[actor].reader, probed);
        }
    }

    /// Takes note of an unreliable message's sequence, and says whether it may be applied: on one
    /// path, only the newest. With two, the slower would then lose all that it carries, so the order
    /// is left to each object's own sequence, and to the receivers of events.
    pub(super) fn advance_sequence(&mut self, actor: ActorId, sequence: u32) -> bool {
        let seat = &mut self.seats[actor];
        let is_newest = sequence > seat.sequence;
        seat.sequence = seat.sequence.max(sequence);
        is_newest || self.delivery.has_probed(seat.reader)
    }

    /// Applies one message of a datagram, and says whether it dropped none of it. It is no sign of
    /// life: an actor whose WebSocket is stuck cannot do a master's work, however well its
    /// datagrams flow.
    pub(crate) fn handle_datagram(
        &mut self,
        actor: ActorId,
        from: ConnectionId,
        message: ClientMessage,
    ) -> (Verdict, bool) {
        use ClientMessage as In;
        if !self.is_held_by(actor, from) {
            return (Verdict::Unseated, false);
        }
        self.cause = self.sender(actor);
        let mut is_whole = false;
        if self.seats[actor].presence == Presence::Active
            && matches!(message, In::RaiseUnreliable { .. } | In::WriteStatesUnreliable { .. })
        {
            is_whole = match &message {
                In::WriteStatesUnreliable { sequence, states, .. } => {
                    states.iter().all(|write| self.is_timely(write, *sequence))
                }
                _ => true,
            };
            // Neither is ever refused.
            let _ = self.apply(actor, message);
            self.send_raised();
        }
        if !self.is_held_by(actor, from) {
            return (Verdict::Unseated, is_whole);
        }
        (self.charge(actor), is_whole)
    }
}
