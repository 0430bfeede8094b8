//! From a soldier's stance to the places of its joints. It needs no window.
//!
//! A [`Clip`] gives a pose for any moment, the [`Animator`] fades between clips and adds what the
//! hands are doing, and the [`Skeleton`] bends limbs to fit. The animator is told nothing of who
//! runs the soldier, so local, remote and AI soldiers cannot differ.

mod animator;
mod clip;
mod pose;
mod skeleton;

pub use animator::{Animator, Gesture};
pub use clip::{Clip, Gait};
pub use skeleton::{Limb, Skeleton};

/// Eases from 0 at `from` to 1 at `to`.
fn ease(from: f32, to: f32, value: f32) -> f32 {
    let t = ((value - from) / (to - from)).clamp(0.0, 1.0);
    t * t * (3.0 - 2.0 * t)
}
