//! A ban holds, or whoever asked for it is told why it may not.

use roomwire::{ActorId, Ban, ErrorCode, Event, Join, Party, RoomOptions};
use roomwire_relay::Token;
use roomwire_tests::{APP, Network, PlayerId, Virtual, World};

use crate::{add_at, join_at, secs, steady};

/// Has `master` ban `whom`, and returns what it is told.
#[track_caller]
fn ban(world: &mut World<Virtual>, master: PlayerId, whom: PlayerId) -> Ban {
    let actor = world[whom].actor();
    world.ask(master, |client| client.ban(actor)).unwrap();
    assert_eq!(world.until_disconnect(whom), ErrorCode::Kicked);
    let told = world[master].log.iter().find_map(|event| match event {
        Event::Banned { ban, .. } if ban.actor == actor => Some(ban.clone()),
        _ => None,
    });
    told.expect("the master is told")
}

fn knock(world: &mut World<Virtual>, address: u8) -> Result<(), ErrorCode> {
    let id = add_at(world, address);
    world.enter(id, Join::existing("room"))
}

#[test]
fn it_takes_every_seat_at_the_address_be_it_live_or_dropped() {
    let mut world = World::simulated();
    let [master, older, pest, second, bystander] =
        [1, 9, 9, 9, 2].map(|at| join_at(&mut world, at, steady()));
    world[older].suspend();
    let told = ban(&mut world, master, pest);
    assert_eq!((told.also_removed, told.caveat), (vec![ActorId(2), ActorId(4)], None));
    world[older].reconnect_now();
    assert_eq!(
        [older, second].map(|id| world.until_disconnect(id)),
        [ErrorCode::Kicked, ErrorCode::Kicked]
    );
    assert_eq!(world.enter(pest, Join::existing("room")), Err(ErrorCode::Banned));
    assert_eq!((knock(&mut world, 9), knock(&mut world, 3)), (Err(ErrorCode::Banned), Ok(())));
    assert_eq!(world[bystander].disconnect(), None);
}

#[test]
fn on_loopback_it_follows_only_the_client_and_says_so() {
    let mut world = World::simulated();
    let [master, pest, _] = world.party(steady());
    let told = ban(&mut world, master, pest);
    assert!(told.caveat.unwrap().contains("no address to ban") && told.also_removed.is_empty());
    assert_eq!(world.enter(pest, Join::existing("room")), Err(ErrorCode::Banned));
    world.join(steady());
}

#[test]
fn at_the_masters_own_address_it_spares_those_who_are_seated_and_says_so() {
    let mut world = World::simulated();
    let [master, pest, friend] = [1; 3].map(|at| join_at(&mut world, at, steady()));
    assert!(ban(&mut world, master, pest).caveat.unwrap().contains("master's address"));
    assert_eq!((world.report().actors.len(), knock(&mut world, 1)), (2, Err(ErrorCode::Banned)));
    assert_eq!(ban(&mut world, master, friend).caveat, None, "nobody is left to doubt");
}

#[test]
fn the_operator_is_told_when_the_room_ends_with_its_last_player() {
    let mut world = World::simulated();
    join_at(&mut world, 9, steady());
    let told = world.net.hub().operate(APP, "room").unwrap().ban(ActorId(1)).unwrap();
    assert!(told.caveat.unwrap().contains("the room closes"));
}

#[test]
fn it_frees_the_seats_that_the_player_has_reserved() {
    for friend_at in [9, 2] {
        let mut world = World::simulated();
        let master = join_at(&mut world, 1, steady().max_actors(5));
        let [leader, _] = [9, friend_at].map(|at| {
            let id = add_at(&mut world, at);
            world.enter(id, Join::existing("room").party(Party::new("gang", 4))).unwrap();
            id
        });
        assert_eq!(knock(&mut world, 3), Err(ErrorCode::RoomFull));
        ban(&mut world, master, leader);
        assert_eq!([3, 4, 5].map(|at| knock(&mut world, at)), [Ok(()), Ok(()), Ok(())]);
    }
}

#[test]
fn each_master_has_the_list_and_can_lift_one() {
    let mut world = World::simulated();
    let [master, heir, first, second] = [1, 2, 8, 9].map(|at| join_at(&mut world, at, steady()));
    let bans = [first, second].map(|pest| ban(&mut world, master, pest));
    assert_eq!((world[master].mirror().bans(), world[heir].mirror().bans()), (&bans[..], &[][..]));
    assert_eq!(world.ask(heir, |client| client.unban(ActorId(3))), Err(ErrorCode::Forbidden));

    world.restart_relay(secs(1));
    world.ask(master, |client| client.set_master(ActorId(2))).unwrap();
    world.until(|world| world[heir].is_master());
    assert_eq!((world[master].mirror().bans(), world[heir].mirror().bans()), (&[][..], &bans[..]));
    assert_eq!(world.ask(heir, |client| client.unban(ActorId(3))), Ok(()));
    assert_eq!(world.ask(heir, |client| client.unban(ActorId(3))), Err(ErrorCode::NoSuchActor));
    assert_eq!((world[heir].mirror().bans(), &world.report().bans[..]), (&bans[1..], &bans[1..]));
    assert_eq!((knock(&mut world, 8), knock(&mut world, 9)), (Ok(()), Err(ErrorCode::Banned)));
}

const SECRET: &str = "0123456789abcdef0123456789abcdef";

fn with_tokens() -> World<roomwire_tests::Real> {
    let mut config = roomwire_relay::Config::default();
    config.access.token_secrets = vec![SECRET.into()];
    World::new(roomwire_tests::Real::start(config))
}

fn enter_as(
    world: &mut World<impl Network>,
    user: &str,
    join: Join,
) -> (PlayerId, Result<(), ErrorCode>) {
    let id =
        world.add_with(world.config().token(Token::new(user, secs(600)).sign(SECRET).unwrap()));
    (id, world.enter(id, join))
}

#[test]
fn a_seated_user_cannot_bring_a_party_into_a_closed_room() {
    let mut world = with_tokens();
    let (master, _) = enter_as(&mut world, "ada", Join::create("room").options(steady()));
    enter_as(&mut world, "bo", Join::existing("room")).1.unwrap();
    world.ask(master, |client| client.set_options(RoomOptions::default().open(false))).unwrap();
    let with_party = || Join::existing("room").party(Party::new("gang", 4));
    assert_eq!(enter_as(&mut world, "bo", with_party()).1, Ok(()), "the seat is still its own");
    assert_eq!(enter_as(&mut world, "cy", with_party()).1, Err(ErrorCode::RoomClosed));
}

#[test]
fn a_user_who_joins_with_another_party_gives_up_the_seats_of_the_first() {
    let mut world = with_tokens();
    enter_as(&mut world, "ada", Join::create("room").options(steady().max_actors(6))).1.unwrap();
    for (party, size) in [("first", 4), ("second", 2)] {
        enter_as(&mut world, "bo", Join::existing("room").party(Party::new(party, size)))
            .1
            .unwrap();
    }
    assert_eq!(
        ["cy", "di", "ed"].map(|user| enter_as(&mut world, user, Join::existing("room")).1),
        [Ok(()), Ok(()), Ok(())]
    );
}
