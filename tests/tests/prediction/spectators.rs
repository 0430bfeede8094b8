//! Watching a simulation, live and in a replay.

use std::time::Duration;

use roomwire::prediction::Simulation;
use roomwire::{Event, RoomOptions};
use roomwire_tests::prediction::Party;
use roomwire_tests::prediction::race::{Race, Runner};
use roomwire_tests::recordings::{Memory, paused};

use crate::{CELLULAR, ms, secs, world};

/// A host, a guest, and a spectator as the third member.
pub fn watched_race(delay: Duration) -> Party<Race> {
    let options = RoomOptions::default().max_spectators(1).spectator_delay(delay);
    let mut party = Party::start(1, CELLULAR, 2, options, Race::default);
    let mut fan = party.launch();
    fan.client.spectate("room").unwrap();
    party.members.push(fan);
    party.wait(secs(2) + 2 * delay);
    party
}

#[test]
fn a_spectator_sees_the_public_world_through_a_change_of_host() {
    for delay in [Duration::ZERO, secs(2)] {
        let mut party = watched_race(delay);
        let id = world(&mut party[0]).spawn("crate", Runner::default(), None).unwrap();
        world(&mut party[0]).get_mut(id).unwrap().place = 42.0;
        party.wait(secs(1));
        assert_eq!(party[2].game.object(id).is_some(), delay.is_zero());
        party.wait(delay);
        assert_eq!(party[2].game.object(id), Some(&42.0));

        let next = party[1].actor();
        party[0].client.set_master(next).unwrap();
        party.until(|party| party[1].game.is_host());
        world(&mut party[1]).get_mut(id).unwrap().place = 7.0;
        party.wait(secs(1) + delay);
        let fan = &party[2];
        assert_eq!((fan.game.object(id), fan.game.state(id).is_none()), (Some(&7.0), true));
        assert_eq!(fan.game.objects().len(), party[1].game.objects().len());
        for member in &party.members {
            let is_stray = |event: &Event| matches!(event, Event::Failed { .. } | Event::Raised(_));
            assert!(!member.log.iter().any(is_stray) && member.game.stats().unreadable == 0);
        }
    }
}

#[test]
fn a_spectators_recording_shows_the_world_after_any_seek() {
    let mut party = watched_race(Duration::ZERO);
    let id = world(&mut party[0]).spawn("crate", Runner::default(), None).unwrap();
    let file = Memory::record(&mut party[2].client);
    for second in 0..5 {
        world(&mut party[0]).get_mut(id).unwrap().place = second as _;
        party.wait(secs(1));
    }
    let mut client = paused(&file.finish(&mut party[2].client));
    let mut game = Simulation::new(Race::default());
    for second in [3, 1, 4] {
        client.replay_mut().unwrap().seek(secs(second) + ms(500));
        for _ in 0..20 {
            let mut events = client.update();
            game.update(&mut client, &mut events).unwrap();
            client.replay_mut().unwrap().advance(ms(16));
        }
        assert_eq!(game.object(id), Some(&(second as _)));
    }
}
