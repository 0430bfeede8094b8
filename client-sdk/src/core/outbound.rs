//! What the client sends, and when.

use std::time::Duration;

use roomwire_protocol::{BATCH_BYTES, ClientMessage, Message, Moment, Next, Packer};

use super::dialer::Phase;
use super::stay::{Stay, Step};
use super::{Command, Core};

/// The transport is given no more while it holds this much. The rest waits in the outbox, where
/// stale movement can still be dropped.
const LINK_BACKLOG: usize = 4 * BATCH_BYTES;

/// How soon to look again at a transport that holds too much.
const LINK_POLL: Duration = Duration::from_millis(5);

/// Packs messages into WebSocket messages.
#[derive(Default)]
struct Batches {
    batches: Vec<Vec<u8>>,
    bytes: usize,
    messages: u64,
}

impl Batches {
    fn add(&mut self, message: &[u8]) {
        match self.batches.last_mut() {
            Some(batch) if batch.len() + message.len() <= BATCH_BYTES => {
                batch.extend_from_slice(message)
            }
            _ => self.batches.push(message.to_vec()),
        }
        self.bytes += message.len();
        self.messages += 1;
    }
}

impl Core {
    /// Sends all that may go now, given what the transport still holds.
    pub(crate) fn transmit(&mut self, link_backlog: usize) {
        if self.dialer.phase() != Phase::Open {
            return;
        }
        let (now, mut out) = (self.now, Batches::default());
        let mut control: Vec<_> = self.apply_for_seat().into_iter().collect();
        control.extend(self.listings.take_question());
        control.extend(self.watch.take_question());
        control.extend(self.tend_path());
        let is_stalled = self.probe.is_stalled(now);
        let mut attached = self.stays.front_mut().filter(|stay| stay.step == Step::Attached);
        let mut is_sending = false;
        if let Some(Stay { seat: Some(seat), outbox, .. }) = &mut attached {
            outbox.drop_stale(now);
            if is_stalled && !self.path.works(now) {
                outbox.drop_unreliable();
            }
            control.extend(seat.take_resync());
            is_sending = seat.acks.due() <= now || self.pacer.ready_at(outbox) <= now;
        }
        let has_company = is_sending || !control.is_empty();
        let (pings, has_space) =
            (self.probe.is_due(now, has_company), link_backlog < 2 * LINK_BACKLOG);
        if pings {
            self.probe.pinged(now);
        }
        if pings && has_space {
            let sent = now.since_start().as_micros() as u64;
            let round_trip =
                Some(self.probe.round_trip().as_micros() as u64).filter(|&time| time > 0);
            control.push(ClientMessage::Ping { sent, round_trip });
        }
        if (pings || has_company)
            && has_space
            && let Some(Stay { seat: Some(seat), .. }) = &mut attached
        {
            control.extend(seat.acks.take());
        }
        for bytes in control.iter().map(Message::to_bytes) {
            self.pacer.spend(now, bytes.len());
            out.add(&bytes);
        }
        let (stay, before) = (self.path.stay, self.path.sent);
        let size = if self.path.works(now) { self.path.size } else { 0 };
        let header = |first| ClientMessage::Datagram { stay, first };
        let mut packer = Packer::new(size, &mut self.path.sent, header);
        if let Some(Stay { outbox, seat: Some(seat), .. }) = attached {
            let mut acknowledge = |sent, out: &mut Batches| {
                if let Some(ack) = seat.acks.take_behind(sent) {
                    out.add(&ack.to_bytes());
                }
            };
            acknowledge(outbox.sent(), &mut out);
            // In their order, so that at the limit of the rate neither kind starves the other.
            while link_backlog + out.bytes < LINK_BACKLOG && self.pacer.ready_at(outbox) <= now {
                let Some(next) = outbox.peek() else { break };
                self.pacer.spend(now, next.bytes().len());
                // What fits no datagram would only go stale in a stalled WebSocket.
                if !matches!(next, Next::Unreliable(bytes) if packer.add(bytes) || is_stalled) {
                    out.add(next.bytes());
                }
                outbox.advance();
                acknowledge(outbox.sent(), &mut out);
            }
            // A WebSocket that takes no more does not hold datagrams up.
            if size > 0 {
                outbox.divert_unreliable(|message| {
                    let is_taken = self.pacer.has_allowance(now) && packer.add(message);
                    if is_taken {
                        self.pacer.spend(now, message.len());
                    }
                    is_taken
                });
            }
        }
        let datagrams = packer.finish();
        self.send_all(out);
        self.stats.sent.messages += self.path.sent - before;
        datagrams.into_iter().for_each(|datagram| self.send_datagram(datagram));
    }

    fn send_all(&mut self, out: Batches) {
        self.stats.sent.messages += out.messages;
        for batch in out.batches {
            self.probe.sent(self.now);
            self.send(batch);
        }
    }

    /// The join, reclaim or resume that the present link has yet to carry.
    fn apply_for_seat(&mut self) -> Option<ClientMessage> {
        loop {
            let stay = self
                .stays
                .front_mut()
                .filter(|stay| matches!(stay.step, Step::Unsent | Step::Detached))?;
            let message =
                stay.application(self.key?, self.dialer.attempt(), self.dialer.route.hint());
            (stay.step, self.applied_at) = (Step::Requested, self.now);
            match self.limits.check(&message) {
                Ok(()) => return Some(message),
                Err(why) => self.refuse_join(&why),
            }
        }
    }

    /// When [`Core::transmit`] next has something to send.
    pub(super) fn send_deadline(&self, link_backlog: usize) -> Moment {
        let own = match self.stays.front() {
            _ if self.listings.has_question() || self.watch.has_question() => self.now,
            Some(Stay { step: Step::Unsent | Step::Detached, .. }) => self.now,
            Some(Stay {
                step: Step::Attached,
                seat: Some(seat),
                outbox,
                replicator,
                leave,
                ..
            }) => {
                let beat_at = match () {
                    () if replicator.is_idle() || leave.is_some() => Moment::NEVER,
                    () if self.beat_is_owed => self.now,
                    () => seat
                        .clock
                        .next_beat(self.config.beats_per_second, self.probe.round_trip() / 2),
                };
                let release_at = match () {
                    () if self.master_events.is_withholding() => Moment::NEVER,
                    () if seat.must_ask_resync => self.now,
                    () => seat.acks.release_due(),
                };
                seat.acks.due().min(release_at).min(self.pacer.ready_at(outbox)).min(beat_at)
            }
            _ => Moment::NEVER,
        };
        let earliest = if link_backlog < LINK_BACKLOG { self.now } else { self.now + LINK_POLL };
        own.min(self.probe.ping_at()).min(self.path_deadline()).max(earliest)
    }

    /// Has the next [`Core::transmit`] acknowledge all that the game has been given.
    pub(crate) fn acknowledge_all(&mut self) {
        if let Some(seat) = self.stays.front_mut().and_then(|stay| stay.seat.as_mut()) {
            seat.acks.hurry(self.now);
        }
        self.release_acks();
    }

    /// The client is being dropped: sends all that is queued, whatever the pace, and a leave
    /// unless the seat is to be kept.
    pub(crate) fn depart(&mut self, has_crashed: bool) {
        let mut out = Batches::default();
        if self.dialer.phase() == Phase::Open
            && let Some(stay) = self.stays.front_mut()
        {
            let seat = stay.seat.as_mut().filter(|_| stay.step == Step::Attached);
            if let Some(ack) =
                seat.and_then(|seat| seat.acks.take_behind(u64::MAX).or_else(|| seat.acks.take()))
            {
                out.add(&ack.to_bytes());
            }
            // Before `resumed` there is no telling which messages the room has. Before `joined`
            // it has none, and it takes these once it has given the seat.
            if stay.step == Step::Attached || (stay.step == Step::Requested && stay.seat.is_none())
            {
                while let Some(next) = stay.outbox.peek() {
                    out.add(next.bytes());
                    stay.outbox.advance();
                }
            }
            // Before `Joined` the game has no ticket for a new seat. A user needs none, and its
            // join may have taken over a seat that it had before.
            let can_return = stay.has_joined || stay.is_reclaim() || self.config.token.is_some();
            // Until the room's settings have come, the seat may be one that has to be kept.
            let room = self.room.as_ref().filter(|_| stay.has_joined);
            let room_keeps = room.is_none_or(|it| it.settings().keep_seat_on_drop == Some(true));
            let is_wanted = has_crashed || self.config.keep_seat_on_drop.unwrap_or(room_keeps);
            let keeps_seat = is_wanted && can_return && stay.leave.is_none();
            if !keeps_seat && matches!(stay.step, Step::Requested | Step::Attached) {
                out.add(&ClientMessage::Leave {}.to_bytes());
            }
        }
        self.send_all(out);
        self.commands.push_back(Command::Close);
    }
}
