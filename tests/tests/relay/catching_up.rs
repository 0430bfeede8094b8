//! A master that tallies votes on a deadline, through gaps in what it hears.

use std::time::Duration;

use roomwire::{Event, RoomTime, Spawn, State, Target};
use roomwire_tests::{Fault, Note, PlayerId, Virtual, World};

use crate::{ms, secs, spawn, steady};

/// A game that reads votes only while it is master, and ends the poll at `deadline`.
struct Poll {
    master: PlayerId,
    deadline: RoomTime,
    votes: usize,
    result: Option<usize>,
}

impl Poll {
    fn open(world: &mut World<Virtual>, master: PlayerId, length: Duration) -> Self {
        Self { master, deadline: world[master].room_time() + length, votes: 0, result: None }
    }

    fn frame(&mut self, world: &mut World<Virtual>) {
        world.step();
        let game = &mut world[self.master];
        let votes = game.notes().len();
        game.log.clear();
        if game.is_master() {
            self.votes += votes;
            if game.room_time() >= self.deadline {
                self.result.get_or_insert(self.votes);
            }
        }
    }

    fn run_for(&mut self, world: &mut World<Virtual>, time: Duration) {
        let end = world.net.now() + time;
        while world.net.now() < end {
            self.frame(world);
        }
    }
}

#[test]
fn votes_that_are_cast_while_the_relay_restarts_all_count() {
    for downtime in [secs(2), secs(5), secs(20)] {
        let mut world = World::simulated();
        world.net.step = ms(10);
        let [master, voters @ ..] = world.party::<6>(steady());
        let mut poll = Poll::open(&mut world, master, secs(1));
        for &voter in &voters[..2] {
            world[voter].raise_to(&Note(1), Target::Master).unwrap();
        }
        poll.run_for(&mut world, ms(300));
        let rooms = world.net.save_relay();
        poll.run_for(&mut world, ms(300));
        for (&voter, target) in
            voters[2..].iter().zip([Target::Master, Target::Others, Target::All])
        {
            world[voter].raise_to(&Note(1), target).unwrap();
        }
        poll.run_for(&mut world, downtime);
        world.net.restore_relay(&rooms);
        poll.run_for(&mut world, secs(12));
        assert_eq!(poll.result, Some(5), "after {downtime:?}");
    }
}

/// Sends 20 votes with so much between them that they take many frames to come.
fn vote_at_length(world: &mut World<Virtual>, voter: PlayerId) {
    for number in 0..20 {
        world[voter].set_room_property("filler", format!("{number:20000}")).unwrap();
        world[voter].raise_bytes(2, vec![0; 2000], Target::Master, None).unwrap();
        world[voter].raise_to(&Note(number), Target::Master).unwrap();
    }
}

#[test]
fn a_master_acts_only_once_it_has_what_waited_be_it_by_a_resume_or_a_resync() {
    for (backlog, resyncs) in [(1 << 20, 0), (100_000, 1)] {
        let mut world = World::simulated_with(|limits| limits.backlog = backlog);
        let [master, voter] = world.party(steady().dedicated_master(true));
        let mut poll = Poll::open(&mut world, master, secs(1));
        world[master].suspend();
        vote_at_length(&mut world, voter);
        poll.run_for(&mut world, secs(2));
        world.net.route(master).bytes_per_second = 200_000;
        world[master].reconnect_now();
        poll.run_for(&mut world, secs(5));
        assert_eq!((poll.result, world[master].stats().resyncs), (Some(20), resyncs));
    }
}

#[test]
fn so_does_one_that_reclaims_its_seat() {
    let mut world = World::simulated();
    let [master, voter] = world.party(steady().dedicated_master(true));
    let mut poll = Poll::open(&mut world, master, secs(1));
    let ticket = world[master].mirror().ticket().clone();
    world.remove_keeping_seat(master);
    world.run_for(ms(100));
    vote_at_length(&mut world, voter);
    world.run_for(secs(2));
    poll.master = world.add();
    world.net.route(poll.master).bytes_per_second = 100_000;
    world[poll.master].reclaim(ticket).unwrap();
    poll.run_for(&mut world, secs(5));
    assert_eq!(poll.result, Some(20));
}

#[test]
fn a_reconnecting_master_runs_its_own_objects_but_not_the_rooms() {
    let mut world = World::simulated();
    let [master] = world.party(steady());
    let own = spawn(&mut world, master, Spawn::new("ship", &0));
    let rooms = spawn(&mut world, master, Spawn::new("clock", &0).owned_by_room());
    let roles = |world: &World<Virtual>| {
        let game = &world[master];
        [game.is_master(), game.has_state_authority(rooms), game.has_state_authority(own)]
    };
    world.net.inflict(master, Fault::CUT);
    world.until(|world| world[master].state() == State::Reconnecting);
    assert_eq!(roles(&world), [false, false, true]);
    world.until_event(master, |event| *event == Event::Resumed);
    assert_eq!(roles(&world), [true; 3]);
}

#[test]
fn a_master_with_more_queued_than_it_may_have_in_flight_still_catches_up() {
    let mut world = World::simulated_with(|limits| limits.client.messages_per_second = 100);
    let [master, other] = world.party(steady().dedicated_master(true));
    world[master].suspend();
    for number in 0..500 {
        world[master].raise(&Note(number)).unwrap();
    }
    world[master].reconnect_now();
    world.until_event(master, |event| *event == Event::Resumed);
    assert!(world[master].is_master());
    world.settle();
    assert_eq!(world[other].notes().len(), 500);
}
