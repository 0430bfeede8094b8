//! Sounds, made of noise and sine waves when the game starts.

use std::f32::consts::TAU;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::platform::{SAMPLE_RATE, Sound};
use crate::sim::events::{Fired, Hurt};
use crate::sim::{Sim, Weapon, scatter};

#[derive(Clone, Copy)]
enum SoundEffect {
    Rifle,
    Pistol,
    Hit,
    Kill,
    Hurt,
}

impl SoundEffect {
    const ALL: [Self; 5] = [Self::Rifle, Self::Pistol, Self::Hit, Self::Kill, Self::Hurt];

    /// A tone that slides from one pitch to another, mixed with noise, and dying away.
    fn samples(self) -> Vec<f32> {
        let (seconds, pitches, noise) = match self {
            Self::Rifle => (0.2, (170.0, 50.0), 0.7),
            Self::Pistol => (0.3, (240.0, 60.0), 0.6),
            Self::Hit => (0.07, (1500.0, 1300.0), 0.0),
            Self::Kill => (0.35, (700.0, 1400.0), 0.0),
            Self::Hurt => (0.18, (120.0, 60.0), 0.15),
        };
        let count = (seconds * SAMPLE_RATE as f32) as usize;
        let mut rng = fastrand::Rng::with_seed(1);
        let mut phase = 0.0;
        let mut hiss = 0.0;
        let sample = |index| {
            let t = index as f32 / count as f32;
            phase += (pitches.0 + (pitches.1 - pitches.0) * t) * TAU / SAMPLE_RATE as f32;
            // The noise grows duller as it fades, as a shot's does.
            hiss += (scatter(&mut rng) - hiss) * (0.05 + 0.7 * (1.0 - t).powi(4));
            (f32::sin(phase) * (1.0 - noise) + hiss * noise) * (1.0 - t).powi(3)
        };
        (0..count).map(sample).collect()
    }
}

/// Without a sound card, macroquad would print a line for every sound.
static HAS_SOUND_CARD: AtomicBool = AtomicBool::new(true);

/// Plays what happens.
pub struct Speaker {
    sounds: Vec<Sound>,
    /// From 0 to 1.
    pub volume: f32,
}

impl Speaker {
    /// Needs the window to be open.
    pub async fn open(volume: f32) -> Self {
        let mut sounds = Vec::new();
        for effect in SoundEffect::ALL.into_iter().take_while(|_| HAS_SOUND_CARD.load(Relaxed)) {
            sounds.extend(Sound::load(&effect.samples()).await);
        }
        Self { sounds, volume }
    }

    /// Notes that the sound card has failed.
    pub fn fall_silent() {
        HAS_SOUND_CARD.store(false, Relaxed);
    }

    /// Plays the events of the frame that has just run.
    pub fn play(&self, sim: &Sim) {
        let me = sim.steered();
        for shot in sim.events.read::<Fired>() {
            let effect =
                if shot.weapon == Weapon::Rifle { SoundEffect::Rifle } else { SoundEffect::Pistol };
            self.effect(effect, 4.0 / (4.0 + shot.from.distance(sim.view.eye)));
            if Some(shot.shooter) == me && shot.victim.is_some() {
                self.effect(SoundEffect::Hit, 0.3);
            }
        }
        for hurt in sim.events.read::<Hurt>() {
            if Some(hurt.victim) == me {
                self.effect(SoundEffect::Hurt, 0.9);
            } else if Some(hurt.shooter) == me && hurt.is_fatal {
                self.effect(SoundEffect::Kill, 0.4);
            }
        }
    }

    fn effect(&self, effect: SoundEffect, loudness: f32) {
        if let Some(sound) = self.sounds.get(effect as usize)
            && HAS_SOUND_CARD.load(Relaxed)
        {
            sound.play(loudness * self.volume);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_sound_starts_loud_ends_silent_and_never_clips() {
        for samples in SoundEffect::ALL.map(SoundEffect::samples) {
            let peak =
                |samples: &[f32]| samples.iter().fold(0.0, |peak, sample| sample.abs().max(peak));
            assert!((0.3..=1.0).contains(&peak(&samples)), "{}", peak(&samples));
            assert!(peak(&samples[samples.len() - 100..]) < 0.001);
        }
    }
}
