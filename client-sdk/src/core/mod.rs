//! The client as a plain state machine: it takes the game's calls, the relay's bytes and the time,
//! and gives events, commands for the transport and its next deadline.

mod acks;
mod asked;
mod catch_up;
mod clock;
mod datagrams;
mod dialer;
mod freshness;
mod inbound;
mod link;
mod listing;
mod master_events;
mod object_stream;
mod objects;
mod outbound;
mod pacer;
mod path;
mod probe;
mod replicator;
mod requests;
mod route;
mod seat;
mod stay;
mod stream;
mod watch;

use std::collections::VecDeque;
use std::time::Duration;

use roomwire_protocol::{ClientMessage, DATAGRAMS, MAX_DEPTH, Moment, Secret, Split, VERSION};

use self::dialer::{Dialer, Phase};
pub(crate) use self::replicator::Occasion;
pub(crate) use self::stay::Entry;
use self::stay::Stay;
use crate::undecodable::DecodeLog;
use crate::url::RelayUrl;
use crate::{
    ClientLimits, Config, Error, ErrorCode, Event, Group, Properties, RequestId, Room, RoomTime,
    State, Stats,
};

/// One update stops after this many bytes, read or made of what was read, so that a backlog cannot
/// hold up a frame.
const BYTES_PER_UPDATE: usize = 2 * 1024 * 1024;

/// What the transport must do.
#[derive(Debug)]
pub(crate) enum Command {
    Connect(String),
    Send(Vec<u8>),
    OpenDatagrams(String, [u8; 32]),
    SendDatagram(Vec<u8>),
    CloseDatagrams,
    Close,
}

pub(crate) struct Core {
    config: Config,
    now: Moment,
    dialer: Dialer,
    probe: probe::Probe,
    pacer: pacer::Pacer,
    path: path::Path,
    /// The relay's, or loose ones until it has told them.
    limits: ClientLimits,
    /// From the first welcome.
    key: Option<Secret>,

    /// Only the first is on the wire. Any others wait for its leave; calls go to the last.
    stays: VecDeque<Stay>,
    /// When the newest join went out. Its answer is the first reading of the room's clock.
    applied_at: Moment,
    listings: listing::Listings,
    watch: watch::Watch,
    /// What was set outside any room. It travels with every join.
    profile: Properties,
    groups: Vec<Group>,
    last_request: u64,

    room: Option<Room>,
    /// The mirror outlives its seat until the next update, for the sake of the last events.
    room_is_over: bool,
    /// Whether the game has heard `Reconnecting` and not yet how that ended.
    announced_outage: bool,
    room_time: RoomTime,
    on_beat: bool,
    /// Whether the states of the last beat have yet to be sent.
    beat_is_owed: bool,
    /// Whether the game has dropped the client, and so reads no more events.
    is_dropped: bool,
    stats: Stats,
    decode_log: DecodeLog,

    /// What is left of this update's bytes, and of the batch that used them up.
    budget: usize,
    unread: Option<(Moment, Split)>,
    events: Vec<Event>,
    master_events: master_events::MasterEvents,
    catch_up: catch_up::CatchUp,
    commands: VecDeque<Command>,
}

impl Core {
    pub(crate) fn new(now: Moment, config: Config) -> Result<Self, Error> {
        let relays =
            config.relays.iter().map(|url| RelayUrl::parse(url)).collect::<Result<_, _>>()?;
        if !(1..=1000).contains(&config.beats_per_second) {
            return Err(Error::invalid("beats_per_second must be from 1 to 1,000"));
        }
        let limits = loose_limits(&config);
        limits.check(&hello(&config, false))?;
        let mut core = Self {
            now,
            dialer: Dialer::new(relays, config.connect_timeout),
            probe: probe::Probe::new(now),
            pacer: pacer::Pacer::new(now, &limits),
            path: path::Path::default(),
            limits,
            key: None,
            stays: VecDeque::new(),
            applied_at: now,
            listings: listing::Listings::default(),
            watch: watch::Watch::default(),
            profile: Properties::new(),
            groups: Vec::new(),
            last_request: 0,
            room: None,
            room_is_over: false,
            announced_outage: false,
            room_time: RoomTime::default(),
            on_beat: false,
            beat_is_owed: false,
            is_dropped: false,
            stats: Stats::default(),
            decode_log: DecodeLog::default(),
            budget: BYTES_PER_UPDATE,
            unread: None,
            events: Vec::new(),
            master_events: master_events::MasterEvents::default(),
            catch_up: catch_up::CatchUp::default(),
            commands: VecDeque::new(),
            config,
        };
        core.dial();
        Ok(core)
    }

    pub(crate) fn advance(&mut self, now: Moment) {
        self.now = self.now.max(now);
    }

    /// Drops what was kept only so that the last update's events could be looked up, and goes on
    /// with any batch that it left unfinished.
    pub(crate) fn begin_update(&mut self) {
        self.release_acks();
        if std::mem::take(&mut self.room_is_over) {
            self.room = None;
        }
        self.room.iter_mut().for_each(Room::forget_departed);
        self.budget = BYTES_PER_UPDATE;
        if let Some((at, rest)) = self.unread.take() {
            self.read_on(at, rest);
        }
    }

    /// The game is done with the events that it has been given, so they may be acknowledged.
    pub(crate) fn release_acks(&mut self) {
        let Some(stay) = self.stays.front_mut() else { return };
        let answers = stay.last_before_handover();
        let has_seen_all = !self.master_events.is_withholding() && !self.is_dropped;
        if let Some(seat) = stay.seat.as_mut().filter(|_| has_seen_all) {
            // Until the resync the relay acknowledges nothing, so the answers may not get out.
            seat.acks.release(self.now, (!seat.has_gap).then_some(answers));
        }
    }

    /// The same if it has made a request since the last update. That may be its answer to an event,
    /// which must not arrive without the acknowledgement.
    pub(crate) fn release_acks_if_answered(&mut self) {
        if self.stays.front().is_some_and(|stay| stay.outbox.queued() > stay.queued_at_update) {
            self.release_acks();
        }
    }

    /// The game reads no more events, so the relay must keep any that come for its next run, or
    /// for the next master.
    pub(crate) fn stop_acknowledging(&mut self) {
        self.is_dropped = true;
    }

    /// Whether reliable messages are queued for a seat that the client is still getting, or
    /// getting back.
    pub(crate) fn has_requests_awaiting_seat(&self) -> bool {
        let awaits_seat = |stay: &Stay| {
            let is_seated = stay.has_joined && stay.step == stay::Step::Attached;
            !is_seated && stay.outbox.acknowledged() < stay.outbox.queued()
        };
        self.dialer.phase() != Phase::Suspended && self.stays.iter().any(awaits_seat)
    }

    /// Whether this update may take more input. One update never spans two rooms.
    pub(crate) fn takes_input(&self) -> bool {
        self.budget > 0
            && !self.room_is_over
            && matches!(self.dialer.phase(), Phase::Greeting { .. } | Phase::Open)
    }

    /// Runs the timers, reads the room's clock for this frame, and hands the events over.
    pub(crate) fn end_update(&mut self) -> Vec<Event> {
        match self.dialer.phase() {
            Phase::Waiting { until } if until <= self.now => self.dial(),
            Phase::Greeting { until } if until <= self.now => {
                let why = format!(
                    "{} did not answer in time; check the address and any firewall",
                    self.dialer.url()
                );
                self.handle_link_lost(Error::new(ErrorCode::Timeout, why));
            }
            Phase::Open if self.probe.dead_at(self.limits.silence) <= self.now => {
                let why = format!("nothing came from the relay for {:?}", self.limits.silence);
                self.handle_link_lost(Error::new(ErrorCode::Timeout, why));
            }
            _ => {}
        }
        self.review_catch_up();
        self.on_beat = false;
        if let Some(seat) = self.stays.front_mut().and_then(|stay| stay.seat.as_mut()) {
            self.room_time = seat.clock.tick(self.now);
            let is_due = seat.clock.beat(self.config.beats_per_second, self.probe.round_trip() / 2);
            self.on_beat = is_due && self.room.is_some();
            self.beat_is_owed = self.on_beat;
        }
        let epoch = self.room.as_ref().filter(|_| !self.room_is_over).map(Room::master_epoch);
        let is_giving_up = self.stays.front().is_some_and(Stay::is_giving_up_master);
        self.master_events.sift(&mut self.events, epoch, is_giving_up);
        if let Some(stay) = self.stays.front_mut() {
            stay.queued_at_update = stay.outbox.queued();
        }
        self.events.splice(..0, self.decode_log.take_reports());
        std::mem::take(&mut self.events)
    }

    /// When an update is next needed, if no input comes before.
    pub(crate) fn deadline(&self, link_backlog: usize) -> Moment {
        match self.dialer.phase() {
            _ if !self.events.is_empty() || self.room_is_over || self.budget == 0 => self.now,
            Phase::Waiting { until } | Phase::Greeting { until } => until,
            Phase::Open => {
                let marker_at = self.catch_up.marker_due().max(self.now);
                self.probe
                    .dead_at(self.limits.silence)
                    .min(self.send_deadline(link_backlog))
                    .min(marker_at)
            }
            Phase::Suspended | Phase::Ended => Moment::NEVER,
        }
    }

    pub(crate) fn poll_command(&mut self) -> Option<Command> {
        self.commands.pop_front()
    }

    fn send(&mut self, batch: Vec<u8>) {
        self.stats.sent.bytes += batch.len() as u64;
        self.commands.push_back(Command::Send(batch));
    }

    /// Drops the stay that is on the wire, failing whatever it had pending.
    fn end_stay(&mut self, why: &Error) {
        if let Some(stay) = self.stays.pop_front() {
            self.stats.lost += stay.seat.as_ref().map_or(0, |seat| seat.freshness.lost());
            stay.fail(why, &mut self.events);
            self.catch_up = catch_up::CatchUp::default();
            self.room_is_over = self.room.is_some();
            self.room.iter_mut().for_each(|room| room.is_left = true);
            self.dialer.route.arrive();
        }
    }

    pub(crate) fn set_token(&mut self, token: String) -> Result<(), Error> {
        let config = self.config.clone().token(token);
        self.limits.check(&hello(&config, false))?;
        self.config = config;
        Ok(())
    }

    fn next_request(&mut self) -> RequestId {
        self.last_request += 1;
        RequestId(self.last_request)
    }

    pub(crate) fn state(&self) -> State {
        match (self.dialer.phase(), self.stays.back()) {
            (Phase::Ended, _) => State::Disconnected,
            (Phase::Suspended, _) => State::Suspended,
            _ if !self.dialer.has_connected() => State::Connecting,
            _ if self.announced_outage => State::Reconnecting,
            (_, None) => State::Connected,
            (_, Some(stay)) if stay.leave.is_some() => State::Leaving,
            (_, Some(stay)) if stay.has_joined => State::InRoom,
            _ => State::Joining,
        }
    }

    pub(crate) fn room(&self) -> Option<&Room> {
        self.room.as_ref()
    }

    pub(crate) fn room_time(&self) -> RoomTime {
        self.room_time
    }

    pub(crate) fn wakes_program(&self) -> bool {
        self.config.wake.is_some()
    }

    pub(crate) fn on_beat(&self) -> bool {
        self.on_beat
    }

    pub(crate) fn limits(&self) -> Option<&ClientLimits> {
        self.key.map(|_| &self.limits)
    }

    pub(crate) fn stats(&self) -> Stats {
        let mut stats = self.stats;
        (stats.round_trip, stats.jitter) = (self.probe.round_trip(), self.probe.jitter());
        stats.undecodable = self.decode_log.count();
        stats.on_datagrams = self.is_on_datagrams();
        stats.pending_requests = self.listings.len() + usize::from(self.watch.is_pending());
        for stay in &self.stays {
            stats.lost += stay.seat.as_ref().map_or(0, |seat| seat.freshness.lost());
            stats.pending_requests += stay.pending();
            stats.queued_bytes += stay.outbox.cost();
            stats.unsent_bytes += stay.outbox.unsent_cost();
        }
        stats
    }
}

fn hello(config: &Config, resuming: bool) -> ClientMessage {
    ClientMessage::Hello {
        version: VERSION,
        app: config.app.clone(),
        app_version: config.app_version.clone(),
        capabilities: config.datagrams.then(|| DATAGRAMS.into()).into_iter().collect(),
        token: config.token.clone(),
        resuming,
    }
}

/// Limits that refuse only what no relay would take.
fn loose_limits(config: &Config) -> ClientLimits {
    let mut limits = ClientLimits::default();
    (limits.payload, limits.name, limits.depth) =
        (config.queue_bytes, config.queue_bytes, MAX_DEPTH);
    (limits.actors, limits.groups) = (u32::MAX, usize::MAX);
    (limits.ttl, limits.loading) = (Duration::MAX, Duration::MAX);
    limits
}
