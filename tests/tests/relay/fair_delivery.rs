//! Under the default limits, one player's traffic costs another neither its seat nor its events.

use std::collections::BTreeMap;
use std::time::Duration;

use roomwire::{ActorId, Cache, Client, Event, Join, RoomOptions, State, Target};
use roomwire_tests::{Fault, Note, PlayerId, Route, Virtual, World};

use crate::{add_at, join_at, ms, secs, steady};

const JUNK: u16 = 2;

fn world() -> World<Virtual> {
    let mut world = World::simulated();
    world.net.step = ms(20);
    world
}

fn junk(client: &mut Client, size: usize) -> bool {
    client.raise_bytes(JUNK, vec![0; size], Target::Others, None).is_ok()
}

/// What a player has heard. It takes the junk out of the log, which would be large.
#[derive(Default)]
struct Heard {
    junk: u64,
    lost: BTreeMap<ActorId, u64>,
}

impl Heard {
    fn collect(&mut self, world: &mut World<Virtual>, id: PlayerId) {
        world[id].log.retain(|event| match *event {
            Event::Raised(ref raised) if raised.code == JUNK => {
                self.junk += 1;
                false
            }
            Event::Lost { sender, events, .. } => {
                *self.lost.entry(sender).or_default() += events;
                false
            }
            Event::ActorProperties { .. } => false,
            _ => true,
        });
    }

    /// Runs until it has had, or been told of, this many junk events.
    #[track_caller]
    fn account_for(&mut self, world: &mut World<Virtual>, id: PlayerId, sent: u64) {
        world.until(|world| {
            self.collect(world, id);
            self.junk + self.lost.values().sum::<u64>() >= sent
        });
        world.settle();
        self.collect(world, id);
        assert_eq!(self.junk + self.lost.values().sum::<u64>(), sent);
    }
}

/// Runs for `time` with `act` at each step, in which those who are `busy` forget what they hear.
fn play(
    world: &mut World<Virtual>,
    time: Duration,
    busy: &[PlayerId],
    mut act: impl FnMut(&mut World<Virtual>, u32),
) {
    for step in 0..(time.as_millis() / 20) as u32 {
        act(world, step);
        world.step();
        for &id in busy {
            world[id].log.clear();
        }
    }
}

#[test]
fn a_guests_burst_costs_a_player_who_is_away_nothing() {
    let mut world = world();
    let [host, guest, away] = world.party(steady());
    world[away].suspend();
    play(&mut world, secs(3), &[host], |world, step| {
        assert!(junk(&mut world[guest], 20_000) && junk(&mut world[guest], 20_000));
        if step % 5 == 0 {
            world[host].raise(&Note(step / 5)).unwrap();
        }
    });
    world[away].reconnect_now();
    let mut heard = Heard::default();
    heard.account_for(&mut world, away, 300);
    assert_eq!((world[away].notes(), heard.junk), ((0..30).collect(), 300));
    assert_eq!(world[away].stats().resyncs, 0);
}

#[test]
fn a_seat_that_is_away_for_30_s_of_a_megabyte_a_second_gets_every_event_of_any_size() {
    // Senders, and what each sends at each step. With its framing, an empty event is 9 bytes.
    for (senders, size, events) in [(1, 20_000, 1), (5, 50, 80), (24, 0, 93)] {
        let mut world = world();
        let away = world.join(steady().actor_ttl(secs(31)));
        let group = roomwire::Group(1);
        world.ask(away, |client| client.subscribe([group])).unwrap();
        let senders: Vec<_> = (0..senders).map(|_| world.join(steady())).collect();
        world[away].suspend();
        // To a group, so that each is an entry of its own, and the senders are spared the reading.
        play(&mut world, secs(30), &senders, |world, _| {
            for &id in &senders {
                for _ in 0..events {
                    world[id].raise_bytes(JUNK, vec![0; size], group, None).unwrap();
                }
            }
        });
        assert!(world.report().actors[&ActorId(1)].backlog > 29_000_000);
        world[away].reconnect_now();
        let mut heard = Heard::default();
        heard.account_for(&mut world, away, senders.len() as u64 * events * 1500);
        assert_eq!((heard.lost.len(), world[away].stats().resyncs), (0, 0), "{size} bytes");
    }
}

#[test]
fn past_the_bound_only_the_heaviest_senders_events_go_and_the_game_is_told() {
    let mut world = world();
    let [host, guest, away] = world.party(steady().actor_ttl(secs(100)));
    world[away].suspend();
    let mut sent = 0;
    play(&mut world, secs(50), &[host, guest], |world, step| {
        sent += u64::from(junk(&mut world[guest], 36_000));
        world[host].raise(&Note(step)).unwrap();
    });
    world[away].reconnect_now();
    let mut heard = Heard::default();
    heard.account_for(&mut world, away, sent);
    assert_eq!(world[away].notes(), (0..2500).collect::<Vec<_>>());
    assert_eq!(heard.lost.keys().collect::<Vec<_>>(), [&ActorId(2)]);
    assert!(heard.junk * 36_000 > 48 << 20, "it keeps what fits");
}

#[test]
fn many_seats_earn_an_address_no_larger_share() {
    let mut world = World::simulated_with(|limits| limits.backlog = 1 << 20);
    let [host, away] = [1, 2].map(|address| join_at(&mut world, address, steady()));
    world[away].suspend();
    for _ in 0..8 {
        world.ask(host, |client| client.raise_bytes(3, vec![0; 60_000], ActorId(2), None)).unwrap();
    }
    // Each sends an eighth of what the host has.
    for _ in 0..40 {
        let seat = join_at(&mut world, 9, steady());
        assert!(junk(&mut world[seat], 60_000));
        world.ask(seat, |client| client.leave()).unwrap();
    }
    world[away].reconnect_now();
    let mut heard = Heard::default();
    heard.account_for(&mut world, away, 40);
    assert_eq!((world[away].raised().count(), heard.lost.contains_key(&ActorId(1))), (8, false));
}

#[test]
fn changes_never_push_an_event_out() {
    let mut world = world();
    let [host, away] = world.party(steady().actor_ttl(secs(100)));
    world[away].suspend();
    play(&mut world, secs(50), &[host], |world, step| {
        world[host].set_property("large", format!("{step:0>18000}")).unwrap();
        world[host]
            .raise_bytes(3, vec![0; 18_000], Target::Others, Some(Cache::keyed("k")))
            .unwrap();
        world[host].raise(&Note(step)).unwrap();
    });
    world[away].reconnect_now();
    world.until(|world| world[away].notes().len() == 2500);
    world.assert_true_mirror(away);
    assert_eq!(world[away].stats().resyncs, 1);
    assert_eq!(world[away].raised().filter(|raised| raised.code == 3).count(), 1, "the newest");
}

/// A room that stores 500 kB, with a guest who does `harm` at each step for 40 s, and a player who
/// reads 125 kB/s. Returns the longest that one of the host's events took after the first 15 s.
fn flood_a_slow_reader(dedicated: bool, harm: impl Fn(&mut Client, u32) -> u64) -> Duration {
    let mut world = world();
    let route = Route { bytes_per_second: 125_000, ..Route::default() };
    let slow = world.add_via(route);
    world
        .enter(
            slow,
            Join::create("room").options(RoomOptions::default().dedicated_master(dedicated)),
        )
        .unwrap();
    let [host, guest] = [1, 2].map(|address| join_at(&mut world, address, steady()));
    for key in 0..10 {
        world
            .ask(host, |client| client.set_property(&key.to_string(), "x".repeat(50_000)))
            .unwrap();
    }
    world.settle();
    let mut heard = Heard::default();
    let mut sent = 0;
    let mut longest = 0;
    play(&mut world, secs(40), &[host, guest], |world, step| {
        sent += harm(&mut world[guest], step);
        if step % 10 == 0 {
            world[host].raise(&Note(step)).unwrap();
        }
        heard.collect(world, slow);
        if step > 750 {
            longest = longest.max(step - world[slow].notes().last().unwrap());
        }
    });
    heard.account_for(&mut world, slow, sent);
    world.until(|world| world[slow].notes().len() == 200);
    assert_eq!(world[slow].notes(), (0..2000).step_by(10).collect::<Vec<_>>());
    assert_eq!((world[slow].state(), world[slow].stats().reconnects), (State::InRoom, 0));
    assert!(heard.lost.keys().all(|&sender| sender == ActorId(3)));
    ms(20) * longest
}

#[test]
fn a_slow_reader_keeps_its_seat_and_the_hosts_events_beside_a_flood() {
    for dedicated in [false, true] {
        let longest = flood_a_slow_reader(dedicated, |guest, _| junk(guest, 40_000).into());
        assert!(longest < secs(7), "{longest:?}, of which a snapshot takes four");
    }
}

#[test]
fn and_beside_one_that_comes_in_pulses() {
    let longest =
        flood_a_slow_reader(false, |guest, step| (step % 400 < 100 && junk(guest, 36_000)).into());
    assert!(longest < secs(15), "{longest:?}");
}

#[test]
fn a_guests_flood_costs_a_player_who_is_catching_up_none_of_the_hosts_events() {
    let mut world = world();
    let [host, guest, away] =
        [1, 2, 3].map(|address| join_at(&mut world, address, steady().actor_ttl(secs(99))));
    world.settle();
    world.net.route(away).bytes_per_second = 1_200_000;
    world.net.outage(away, secs(28));
    let mut heard = Heard::default();
    let mut sent = 0;
    play(&mut world, secs(50), &[host, guest], |world, step| {
        sent += u64::from(junk(&mut world[host], 20_000));
        if (1750..2250).contains(&step) {
            sent += u64::from(junk(&mut world[guest], 36_000));
        }
        heard.collect(world, away);
    });
    world.net.route(away).bytes_per_second = 1 << 30;
    heard.account_for(&mut world, away, sent);
    assert!(!heard.lost.contains_key(&ActorId(1)));
}

#[test]
fn and_beside_a_flood_of_changes() {
    let longest = flood_a_slow_reader(false, |guest, step| {
        _ = guest.set_property("junk", format!("{step:0>40000}"));
        0
    });
    assert!(longest < secs(15), "{longest:?}");
}

#[test]
fn and_beside_a_flood_of_unreliable_events() {
    let longest = flood_a_slow_reader(false, |guest, _| {
        guest.raise_bytes_unreliable(3, vec![0; 36_000], Target::Others).unwrap();
        0
    });
    assert!(longest < secs(2), "{longest:?}");
}

#[test]
fn a_burst_reaches_a_slow_reader_whole_and_so_does_what_came_during_a_stall() {
    for (speed, stall, seconds) in [(250_000, ms(0), 4), (1 << 30, secs(9), 15)] {
        let mut world = world();
        let [host, reader] = world.party(steady());
        world.net.route(reader).bytes_per_second = speed;
        world.net.inflict(reader, Fault::Stall { uplink: ms(0), downlink: stall });
        play(&mut world, secs(seconds), &[host], |world, _| {
            assert!(junk(&mut world[host], 36_000))
        });
        let mut heard = Heard::default();
        heard.account_for(&mut world, reader, 50 * seconds);
        assert_eq!(heard.lost.len(), 0);
    }
}

#[test]
fn a_full_room_can_be_joined_over_any_link_that_is_faster_than_its_traffic() {
    for (speed, traffic) in [(1_000_000, 600_000), (150_000, 140_000)] {
        let mut world = world();
        let host = world.join(steady());
        for key in 0..133 {
            world
                .ask(host, |client| client.set_room_property(&key.to_string(), "x".repeat(60_000)))
                .unwrap();
        }
        let late = world.add_via(Route { bytes_per_second: speed, ..Route::default() });
        world[late].join("room").unwrap();
        world.until(|world| world.usage().actors == 2);
        let mut heard = Heard::default();
        play(&mut world, secs(70), &[host], |world, _| {
            assert!(junk(&mut world[host], traffic / 50));
            heard.collect(world, late);
        });
        assert_eq!(world[late].state(), State::InRoom);
        heard.account_for(&mut world, late, 3500);
        assert_eq!(world[late].stats().resyncs, 0);
    }
}

#[test]
fn a_player_who_reclaims_its_seat_days_later_gets_what_was_sent_to_it_meanwhile() {
    let mut world = world();
    let [host, player, other] = world.party(RoomOptions::turn_based());
    world[host].raise(&Note(0)).unwrap();
    world.until(|world| world[player].notes() == [0]);
    let ticket = world[player].mirror().ticket().clone();
    world.remove_keeping_seat(player);
    world[host].raise_to(&Note(1), ActorId(2)).unwrap();
    world[host].raise_cached(&Note(2), Target::Others, Cache::append()).unwrap();
    world[host].raise_to(&Note(99), ActorId(3)).unwrap();
    world.ask(host, |client| client.raise(&Note(3))).unwrap();
    world[other].raise_to(&Note(4), ActorId(2)).unwrap();
    world.ask(other, |client| client.leave()).unwrap();
    world[host].suspend();
    world.restart_relay(secs(1));
    world.run_for(secs(11));
    world.net.skip(secs(2 * 24 * 3600));

    let back = add_at(&mut world, 7);
    assert_eq!(world.ask(back, |client| client.reclaim(ticket)), Ok(()));
    world.settle();
    assert_eq!(world[back].notes(), [1, 2, 3, 4]);
}

#[test]
fn a_seat_that_waits_for_a_few_events_does_not_keep_what_passed_between_others() {
    let mut world = world();
    let [host, guest, away] = world.party(RoomOptions::turn_based());
    world[away].suspend();
    play(&mut world, secs(20), &[host, guest], |world, step| {
        world[host].raise_bytes(JUNK, vec![0; 8000], ActorId(2), None).unwrap();
        world[host].raise_to(&Note(step), ActorId(3)).unwrap();
    });
    world.run_for(secs(1));
    assert!(world.usage().memory < 500_000, "{}", world.usage().memory);
    world[away].reconnect_now();
    world.until(|world| world[away].notes() == (0..1000).collect::<Vec<_>>());
}

#[test]
fn many_seats_do_not_shrink_anothers_share_of_the_rooms_rate() {
    let mut world = World::simulated_with(|limits| limits.room_bytes_per_second = 2_000_000);
    world.net.step = ms(20);
    let host = join_at(&mut world, 1, steady());
    let crowd: Vec<_> = (0..40).map(|_| join_at(&mut world, 9, steady())).collect();
    // To 40 seats that is 400 kB/s: a fifth of the room's rate, and eight seats' even share.
    play(&mut world, secs(5), &crowd, |world, _| {
        assert!(junk(&mut world[host], 190));
        for &id in &crowd {
            junk(&mut world[id], 500);
        }
    });
    assert!(world[host].stats().pending_requests < 20, "{:?}", world[host].stats());
}

#[test]
fn seats_that_only_listen_slow_themselves_and_not_the_sender() {
    let mut world = World::simulated_with(|limits| limits.room_bytes_per_second = 1_000_000);
    world.net.step = ms(20);
    let [host, friend] = [1, 2].map(|address| join_at(&mut world, address, steady()));
    let crowd: Vec<_> = (0..60).map(|_| join_at(&mut world, 9, steady())).collect();
    let (_, before) = world.net.writes();
    // To all 61 that is three times the room's rate.
    play(&mut world, secs(10), &crowd, |world, _| assert!(junk(&mut world[host], 1000)));
    assert!(world[friend].raised().count() >= 498);
    assert!(world.net.writes().1 - before < 16_000_000);
}
