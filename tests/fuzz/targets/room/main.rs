//! The real hub, fed by a few clients that say anything at any time.
//!
//! The hub catches a room's panic, but libFuzzer's panic hook aborts before anything unwinds.

#![no_main]

mod choices;
mod messages;
mod peer;
mod world;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let mut choices = choices::Choices::new(data);
    let mut world = world::World::new(&mut choices);
    while !choices.is_spent() {
        world.step(&mut choices);
    }
    world.finish();
});
