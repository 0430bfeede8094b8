//! The sound card, through macroquad.

use macroquad::audio::{self, PlaySoundParams, load_sound_from_bytes, play_sound};

use crate::platform::SAMPLE_RATE;

#[derive(Debug)]
pub(in crate::platform) struct Sound(audio::Sound);

impl Sound {
    pub async fn load(samples: &[f32]) -> Option<Self> {
        // Without its audio feature macroquad prints a warning at every use.
        if cfg!(sound) { load_sound_from_bytes(&wav(samples)).await.ok().map(Self) } else { None }
    }

    pub fn play(&self, volume: f32) {
        play_sound(&self.0, PlaySoundParams { looped: false, volume });
    }
}

/// A WAV file of one 16-bit channel, which is the plainest thing that macroquad loads.
fn wav(samples: &[f32]) -> Vec<u8> {
    let length = 2 * samples.len() as u32;
    let format =
        [16, 0x0001_0001, SAMPLE_RATE, 2 * SAMPLE_RATE, 0x0010_0002].map(u32::to_le_bytes).concat();
    let mut file = [
        b"RIFF",
        &(36 + length).to_le_bytes()[..],
        b"WAVEfmt ",
        &format,
        b"data",
        &length.to_le_bytes(),
    ]
    .concat();
    file.extend(samples.iter().flat_map(|sample| ((sample * 30_000.0) as i16).to_le_bytes()));
    file
}
