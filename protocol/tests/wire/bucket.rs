//! The token bucket that limits and paces senders.

use std::time::Duration;

use proptest::collection::vec;
use proptest::prelude::*;
use roomwire_protocol::{Bucket, Moment};

use crate::strategies::seeded;

fn at(seconds: u64) -> Moment {
    Moment::from_start(Duration::from_secs(seconds))
}

/// Holds 200, and refills by 100 a second.
fn bucket() -> Bucket {
    Bucket::new(at(10), 100.0, Duration::from_secs(2))
}

#[test]
fn a_burst_passes_and_an_overdraft_is_waited_out() {
    let mut bucket = bucket();
    bucket.spend(at(10), 200);
    assert!(bucket.ready_at() <= at(10));
    bucket.spend(at(10), 300);
    assert_eq!(bucket.ready_at(), at(13));
}

#[test]
fn idling_saves_up_no_more_than_a_burst() {
    let mut bucket = bucket();
    bucket.spend(at(1000), 300);
    assert_eq!(bucket.ready_at(), at(1001));
}

#[test]
fn a_clock_reading_out_of_order_refills_nothing() {
    let mut bucket = bucket();
    bucket.spend(at(5), 300);
    bucket.spend(at(10), 0);
    assert_eq!(bucket.ready_at(), at(11));
}

#[test]
fn forgiving_only_ever_shortens_the_wait() {
    let mut bucket = bucket();
    bucket.spend(at(10), 10_000);
    for most in [3, 60] {
        bucket.forgive_beyond(Duration::from_secs(most));
        assert_eq!(bucket.ready_at(), at(13));
    }
}

#[test]
fn a_rate_of_zero_is_taken_as_one() {
    let mut bucket = Bucket::new(at(0), 0.0, Duration::ZERO);
    bucket.spend(at(0), 5);
    assert_eq!(bucket.ready_at(), at(5));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_sender_that_always_waits_gets_its_burst_and_then_its_rate(
        amounts in vec(0..500usize, 1..50),
    ) {
let mut bucket = bucket();
let mut now = at(10);
        for &amount in &amounts {
            bucket.spend(now, amount);
            now = now.max(bucket.ready_at());
        }
        let expected = amounts.iter().sum::<usize>().saturating_sub(200) as f64 / 100.0;
        prop_assert!(((now - at(10)).as_secs_f64() - expected).abs() < 1e-3);
    }
}
