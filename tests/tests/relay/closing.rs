//! What becomes of a seat when its game's window is closed.

use roomwire::{Event, Join, RoomOptions};
use roomwire_tests::{Fault, World};

use crate::{ms, secs, steady};

/// Whether a guest's seat outlasts its client. The guest knows nothing of the room's options.
fn is_kept(options: RoomOptions, own_choice: Option<bool>, leaves: bool) -> bool {
    let mut world = World::simulated();
    let host = world.join(options);
    let config = match own_choice {
        Some(keep) => world.config().keep_seat_on_drop(keep),
        None => world.config(),
    };
    let guest = world.add_with(config);
    assert_eq!(world.enter(guest, Join::existing("room")), Ok(()));
    world.settle();
    if leaves {
        world[guest].leave().unwrap();
    }
    world.remove(guest);
    world.until_event(host, |event| {
        matches!(event, Event::ActorLeft { .. } | Event::ActorInactive { .. })
    });
    world.run_for(secs(1));
    world[host].mirror().actors().len() == 2
}

#[test]
fn a_turn_based_seat_is_kept_until_its_player_leaves() {
    assert!(is_kept(RoomOptions::turn_based(), None, false));
    assert!(is_kept(RoomOptions::turn_based().stall_after(secs(3)), None, false));
    assert!(!is_kept(RoomOptions::turn_based(), None, true));
    assert!(!is_kept(steady(), None, false));
}

#[test]
fn a_clients_own_choice_decides() {
    assert!(!is_kept(RoomOptions::turn_based(), Some(false), false));
    assert!(is_kept(steady(), Some(true), false));
}

#[test]
fn a_window_that_is_closed_during_a_reclaim_keeps_the_seat() {
    let mut world = World::simulated();
    let [host, guest] = world.party(RoomOptions::turn_based());
    let ticket = world[guest].mirror().ticket().clone();
    world.remove(guest);
    let again = world.add();
    world.until_event(again, |event| *event == Event::Connected);
    world.net.inflict(again, Fault::Stall { uplink: ms(0), downlink: secs(1) });
    world[again].reclaim(ticket).unwrap();
    world.until_event(host, |event| matches!(event, Event::ActorReturned { .. }));
    world.remove(again);
    world.run_for(secs(3));
    assert_eq!(world[host].mirror().actors().len(), 2);
}
