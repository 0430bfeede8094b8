//! A game that ends, by choice or not, and comes back with its ticket.

use roomwire::{
    ActorId, Client, ErrorCode, Event, Filter, Join, Presence, RoomOptions, Spawn, State, Ticket,
    TicketFile,
};
use roomwire_tests::{Network, Note, PlayerId, Virtual, World, wait_until};

use crate::{spawn, steady};

fn coming_back(ticket: Option<Ticket>) -> Join {
    Join::or_create("room").reclaiming(ticket)
}

/// What each `Joined` said of being reclaimed.
fn reclaims(world: &World<Virtual>, id: PlayerId) -> Vec<bool> {
    let reclaimed = |event: &Event| match *event {
        Event::Joined { reclaimed, .. } => Some(reclaimed),
        _ => None,
    };
    world[id].log.iter().filter_map(reclaimed).collect()
}

fn is_inactive(world: &World<impl Network>, actor: u32) -> bool {
    world.report().actors.get(&ActorId(actor)).is_some_and(|it| it.presence == Presence::Inactive)
}

#[test]
fn a_client_that_keeps_its_seat_sends_what_it_had_queued_and_comes_back_to_its_object() {
    let mut world = World::simulated();
    let host = world.join(RoomOptions::turn_based());
    let first = world.add_with(world.config().keep_seat_on_drop(true));
    assert_eq!(world.enter(first, coming_back(None)), Ok(()));
    assert_eq!(reclaims(&world, first), [false]);
    let ship = spawn(&mut world, first, Spawn::new("ship", &0));
    let ticket = world[first].mirror().ticket().clone();
    world[first].raise(&Note(1)).unwrap();
    world.remove(first);
    world.until(|world| is_inactive(world, 2) && world[host].has_state_authority(ship));
    assert_eq!(world[host].notes(), [1]);
    assert!(!world[host].owns(ship) && world[host].mirror().owned_object("ship").is_none());

    let second = world.add();
    assert_eq!(world.enter(second, coming_back(Some(ticket))), Ok(()));
    assert_eq!((world[second].me(), reclaims(&world, second)), (Some(ActorId(2)), vec![true]));
    assert!(world[second].owns(ship));
    assert_eq!(world[second].mirror().owned_object("ship").map(|it| it.id()), Some(ship));
}

#[test]
fn a_leave_frees_even_a_seat_that_a_drop_would_keep() {
    let mut world = World::simulated();
    world.join(RoomOptions::turn_based());
    let id = world.add_with(world.config().keep_seat_on_drop(true));
    world.enter(id, Join::existing("room")).unwrap();
    world[id].leave().unwrap();
    world.remove(id);
    world.until(|world| world.report().actors.len() == 1);
}

#[test]
fn a_panic_keeps_the_seat() {
    let mut world = World::real();
    world.join(RoomOptions::turn_based());
    let mut client = Client::connect(world.config()).unwrap();
    client.join("room").unwrap();
    wait_until("the client has joined", || {
        client.update();
        client.state() == State::InRoom && client.stats().pending_requests == 0
    });
    let game = std::thread::spawn(move || {
        let _held = client;
        panic!("the game has a bug");
    });
    assert!(game.join().is_err());
    world.until(|world| is_inactive(world, 2));
}

#[test]
fn a_ticket_whose_seat_is_gone_gives_way_to_the_join_and_what_waited_is_sent() {
    let mut world = World::simulated();
    let [host, old] = world.party(steady());
    let ticket = world[old].mirror().ticket().clone();
    world.ask(old, |client| client.leave()).unwrap();

    let new = world.add();
    world[new].set_property("name", "Ada").unwrap();
    let join = world[new].enter(coming_back(Some(ticket))).unwrap();
    world[new].raise(&Note(1)).unwrap();
    assert_eq!(world.result(new, join), Ok(()));
    world.settle();
    assert_eq!((world[new].actor(), reclaims(&world, new)), (ActorId(3), vec![false]));
    assert_eq!(world[host].notes(), [1]);
    let name = world[host].mirror().actor(ActorId(3)).unwrap().property::<String>("name");
    assert_eq!(name.as_deref(), Some("Ada"));
}

#[test]
fn a_join_goes_to_the_room_that_it_names_and_the_file_keeps_the_seat_in_each() {
    let mut world = World::simulated();
    let folder = tempfile::tempdir().unwrap();
    let mut run = |typed: &str, ticket: fn(&TicketFile, &str) -> Option<Ticket>| {
        let mut file = TicketFile::open(folder.path().join("seat")).unwrap();
        let id = world.add();
        let join = Join::or_create(typed).options(RoomOptions::turn_based());
        assert_eq!(world.enter(id, join.reclaiming(ticket(&file, typed))), Ok(()));
        file.store(world[id].mirror().ticket()).unwrap();
        world.settle();
        let seat = (world[id].mirror().name().to_owned(), reclaims(&world, id)[0]);
        world.remove_keeping_seat(id);
        seat
    };
    let newest = |file: &TicketFile, _: &str| file.ticket().cloned();
    let named = |file: &TicketFile, room: &str| file.ticket_for(room).cloned();
    assert_eq!(run("café", newest), ("café".into(), false));
    assert_eq!(run("den", newest), ("den".into(), false));
    assert_eq!(run("den ", newest), ("den".into(), true));
    assert_eq!(run("cafe\u{301}", named), ("café".into(), true));
    assert_eq!(run("den", named), ("den".into(), true));
    for room in ["ROOM1", "K7WQ4M"] {
        run(room, named);
    }
    let file = TicketFile::open(folder.path().join("seat")).unwrap();
    assert!(file.ticket_for("room-1").is_none() && file.ticket_for("k7w-q4m").is_some());
}

#[test]
#[cfg(unix)]
fn games_that_share_a_ticket_file_lose_none_of_each_others() {
    let mut world = World::simulated();
    let folder = tempfile::tempdir().unwrap();
    let path = &folder.path().join("seat");
    let rooms = ["a", "b", "c", "d", "e", "f"];
    let tickets = rooms.map(|room| {
        let id = world.add();
        assert_eq!(world.enter(id, Join::or_create(room)), Ok(()));
        world[id].mirror().ticket().clone()
    });
    let start = &std::sync::Barrier::new(rooms.len());
    std::thread::scope(|scope| {
        for ticket in &tickets {
            scope.spawn(move || {
                let mut file = TicketFile::open(path).unwrap();
                start.wait();
                file.store(ticket).unwrap();
            });
        }
    });
    let file = TicketFile::open(path).unwrap();
    assert_eq!(rooms.map(|room| file.ticket_for(room).cloned()), tickets.map(Some));
}

#[test]
fn a_ticket_is_reclaimed_by_its_rooms_code_and_by_a_join_that_names_no_room() {
    let mut world = World::simulated();
    let host = world.add();
    assert_eq!(world.enter(host, Join::with_code()), Ok(()));
    let code = world[host].mirror().name().to_lowercase();
    let ticket = world[host].mirror().ticket().clone();
    for join in [Join::existing(code), Join::random_or_create(Filter::default())] {
        let id = world.add();
        assert_eq!(world.enter(id, join.reclaiming(Some(ticket.clone()))), Ok(()));
        assert_eq!(reclaims(&world, id), [true]);
    }
}

#[test]
fn ticket_files_of_every_format_open_however_an_editor_has_saved_them() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("seat");
    let [first, second, third] = [1, 2, 3].map(|byte| Ticket::from_bytes(&[byte; 32]));
    let edits: [fn(&str) -> String; 4] = [
        str::to_owned,
        |text| text.replace('\n', "\r"),
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")),
        |text| format!("\n{}", text.replace(' ', "\t").replace('\n', " \n\n")),
    ];
    for edit in edits {
        std::fs::write(&path, edit(include_str!("../../fixtures/tickets/2.txt"))).unwrap();
        let file = TicketFile::open(&path).unwrap();
        assert_eq!(file.ticket(), Some(&third));
        assert_eq!(file.ticket_for("k7w q4m"), Some(&third));
        assert_eq!(file.ticket_for("café corner"), Some(&second));
        assert_eq!(file.ticket_for("café"), None);

        std::fs::write(&path, edit(include_str!("../../fixtures/tickets/1.txt"))).unwrap();
        let mut file = TicketFile::open(&path).unwrap();
        assert_eq!(file.ticket(), Some(&first));
        file.store(&second.clone().in_room("den")).unwrap();
        assert_eq!(TicketFile::open(&path).unwrap().ticket_for("any other"), Some(&first));
    }
    std::fs::write(&path, "roomwire tickets 3\n").unwrap();
    assert!(TicketFile::open(&path).unwrap_err().message.contains("format"));
}

#[test]
fn a_failed_join_is_told_from_the_requests_that_fail_with_it() {
    let mut world = World::simulated();
    let id = world.add();
    let join = world[id].join("nowhere").unwrap();
    let note = world[id].raise(&Note(1)).unwrap();
    assert_eq!(world.result(id, note), Err(ErrorCode::NotInRoom));
    let failure = |event: &Event| match *event {
        Event::Failed { request, is_join, .. } => Some((request, is_join)),
        _ => None,
    };
    let failures: Vec<_> = world[id].log.iter().filter_map(failure).collect();
    assert_eq!(failures, [(join, true), (note, false)]);
    assert_eq!((world[id].me(), world[id].is_master()), (None, false));
}

#[test]
fn a_ticket_file_is_read_back_and_is_removed_only_by_whoever_wrote_it_last() {
    let folder = tempfile::tempdir().unwrap();
    let open = || TicketFile::open(folder.path().join("seat")).unwrap();
    let [older, newer] = [1, 2].map(|byte| Ticket::from_bytes(&[byte; 32]));
    let mut first = open();
    assert_eq!(first.ticket(), None);
    first.store(&older).unwrap();
    let mut second = open();
    assert_eq!(second.ticket(), Some(&older));
    second.store(&newer).unwrap();
    assert_eq!((first.remove(), second.remove()), (Ok(false), Ok(true)));
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[test]
fn a_path_that_cannot_hold_a_ticket_is_refused_before_there_is_a_seat_to_lose() {
    let folder = tempfile::tempdir().unwrap();
    let error = TicketFile::open(folder.path().join("missing/seat")).unwrap_err();
    assert_eq!(error.code, ErrorCode::TicketFile);
    assert!(error.message.contains("its folder does not exist"), "{error}");
}
