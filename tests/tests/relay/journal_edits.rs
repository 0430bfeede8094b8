//! The journal's fuzz target, on seeded scripts.

#[path = "../../fuzz/targets/journal/edits.rs"]
pub(crate) mod edits;
#[path = "../../fuzz/targets/journal/memory_disk.rs"]
mod memory_disk;
#[path = "../../fuzz/targets/journal/recovery.rs"]
mod recovery;

use std::panic::catch_unwind;

/// `ROOMWIRE_EDITS` sets the number of scripts.
#[test]
fn no_edit_of_a_journal_panics_or_stops_a_start() {
    let all = recovery::check(&[]);
    assert_eq!(all, 2);
    let count = std::env::var("ROOMWIRE_EDITS").map_or(1000, |count| count.parse().unwrap());
    let mut failed = Vec::new();
    let mut with_losses = 0;
    for seed in 0..count {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut script = vec![0; edits::EDIT * rng.usize(1..4)];
        rng.fill(&mut script);
        match catch_unwind(|| recovery::check(&script)) {
            Ok(rooms) => with_losses += u64::from(rooms < all),
            Err(_) => failed.push(seed),
        }
    }
    assert!(failed.is_empty(), "the seeds {failed:?} failed");
    assert!(0 < with_losses && with_losses < count, "{with_losses} scripts cost a room");
}
