//! Honest players who share an address with each other's mistakes, and with a guesser.

use roomwire::{ErrorCode, Join};
use roomwire_tests::{Network, PlayerId, Virtual, World};

use crate::{add_at, ms, secs, steady};

/// The one address of all but the host.
const SCHOOL: u8 = 1;

/// Makes `"room"` and a room with a code, both with the password `"pw"`, and returns the code.
fn host(world: &mut World<Virtual>) -> String {
    world.net.step = ms(10);
    world.join(steady().password("pw"));
    let id = world.add();
    assert_eq!(world.enter(id, Join::with_code().options(steady()).password("pw")), Ok(()));
    world[id].mirror().name().to_owned()
}

/// One of 512 codes that no room has.
fn wrong_code(number: usize) -> Join {
    Join::existing(format!("K7W{}{}{}", 2 + number % 8, 2 + number / 8 % 8, 2 + number / 64))
}

/// Has all ask at once, and checks that each is answered without a wait.
#[track_caller]
fn at_once(
    world: &mut World<Virtual>,
    players: &[PlayerId],
    join: impl Fn(usize) -> Join,
    expected: Result<(), ErrorCode>,
) {
    let start = world.net.elapsed();
    let requests: Vec<_> =
        players.iter().enumerate().map(|(n, &id)| world[id].enter(join(n)).unwrap()).collect();
    for (&id, request) in players.iter().zip(requests) {
        assert_eq!(world.result(id, request), expected);
    }
    assert!(world.net.elapsed() - start < ms(300), "{:?}", world.net.elapsed() - start);
}

#[test]
fn a_class_in_which_everyone_mistypes_three_times_never_waits() {
    let mut world = World::simulated();
    let code = host(&mut world);
    let class = [(); 30].map(|()| add_at(&mut world, SCHOOL));
    at_once(&mut world, &class, wrong_code, Err(ErrorCode::NoSuchRoom));
    at_once(&mut world, &class, |_| Join::existing(&code), Err(ErrorCode::WrongPassword));
    let mistyped = |n: usize| Join::existing(&code).password(n.to_string());
    at_once(&mut world, &class, mistyped, Err(ErrorCode::WrongPassword));
    at_once(&mut world, &class, |_| Join::existing(&code).password("pw"), Ok(()));
}

#[test]
fn a_stale_code_that_everyone_tries_is_one_mistake() {
    let mut world = World::simulated();
    let code = host(&mut world);
    let crowd = [(); 200].map(|()| add_at(&mut world, SCHOOL));
    at_once(&mut world, &crowd, |_| wrong_code(0), Err(ErrorCode::NoSuchRoom));
    at_once(&mut world, &crowd[..5], |_| Join::existing(&code).password("pw"), Ok(()));
}

#[test]
fn a_few_who_guess_without_end_get_one_try_a_second_and_hold_nobody_up() {
    let mut world = World::simulated();
    let code = host(&mut world);
    let guessers = [(); 3].map(|()| add_at(&mut world, SCHOOL));
    let mut requests = guessers.map(|_| None);
    let mut asked = 0;
    while world.net.elapsed() < secs(90) {
        for (&id, request) in guessers.iter().zip(&mut requests) {
            if request.is_none_or(|request| !world[id].results(request).is_empty()) {
                *request = Some(world[id].enter(wrong_code(asked)).unwrap());
                asked += 1;
            }
        }
        world.step();
    }
    assert!(asked - guessers.len() <= 120 + 90, "{asked}");

    let class = [(); 30].map(|()| add_at(&mut world, SCHOOL));
    at_once(&mut world, &class, |n| wrong_code(400 + n), Err(ErrorCode::NoSuchRoom));
    at_once(&mut world, &class, |_| Join::existing(&code).password("pw"), Ok(()));
}

#[test]
fn wrong_codes_hold_up_neither_a_password_nor_a_new_room() {
    let mut world = World::simulated();
    host(&mut world);
    for number in 0..150 {
        let id = add_at(&mut world, SCHOOL);
        world[id].enter(wrong_code(number)).unwrap();
    }
    world.run_for(ms(500));
    for join in [Join::existing("room"), Join::create("new"), Join::with_code()] {
        let id = add_at(&mut world, SCHOOL);
        at_once(&mut world, &[id], |_| join.clone().password("pw"), Ok(()));
    }
}
