//! Events that belong to a tick. The football example and the seeded faults test them further.

use roomwire::Properties;
use roomwire::prediction::TickEvent;
use roomwire_tests::prediction::Party;
use roomwire_tests::prediction::race::{Bang, Race};

use crate::spectators::watched_race;
use crate::{CELLULAR, ms, secs, world};

fn emit(party: &mut Party<Race>, count: u32) {
    let mut world = world(&mut party[0]);
    for number in 0..count {
        world.emit(&Bang(number));
    }
}

fn has_each_once(events: &[TickEvent], count: u32) -> bool {
    events.iter().map(|event| event.decode::<Bang>().unwrap().0).eq(0..count)
}

#[test]
fn a_burst_is_confirmed_whole_by_the_checkpoint_of_its_tick() {
    let mut party = Race::default().party(None, 2);
    emit(&mut party, 3000);
    party.until(|party| !party[1].events.is_empty());
    party[0].frozen_until = party.net.now() + secs(60);
    party.wait(secs(2));
    assert!(party[1].game.is_host());
    assert!(has_each_once(&party[1].events, 3000), "{}", party[1].events.len());
}

#[test]
fn a_burst_that_fits_no_checkpoint_comes_in_order_with_the_next() {
    let mut party = Race::default().party(CELLULAR, 2);
    emit(&mut party, 12_000);
    party.wait(secs(3));
    assert!(party.members.iter().all(|member| has_each_once(&member.events, 12_000)));
}

#[test]
fn an_event_outlasts_the_level_that_it_ends() {
    for wait in [0, 20, 40] {
        let mut party = Race::default().party(CELLULAR, 2);
        emit(&mut party, 1);
        party.wait(ms(wait));
        party[0].client.change_level(Properties::new()).unwrap();
        party.wait(secs(1));
        assert!(party.members.iter().all(|it| has_each_once(&it.events, 1)), "after {wait} ms");
    }
}

#[test]
fn a_spectator_gets_each_event_once_through_a_change_of_host() {
    for delay in [secs(0), secs(2)] {
        let mut party = watched_race(delay);
        emit(&mut party, 2);
        party.until(|party| !party[1].events.is_empty());
        party[0].frozen_until = party.net.now() + secs(60);
        party.until(|party| party[1].game.is_host());
        world(&mut party[1]).emit(&Bang(2));
        party.wait(secs(1) + delay);
        assert!(has_each_once(&party[2].events, 3), "{delay:?}: {:?}", party[2].events);
    }
}
