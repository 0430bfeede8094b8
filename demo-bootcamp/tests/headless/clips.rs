//! Every state has the clip that it should.

use roomwire_bootcamp::sim::{KeyState, Stance};

/// Where each set of direction keys leads, written out: Forward, Back, Left, Right.
const HEADINGS: [(&str, Option<&str>); 16] = [
    ("", None),
    ("FB", None),
    ("LR", None),
    ("FBLR", None),
    ("F", Some("forward")),
    ("FLR", Some("forward")),
    ("B", Some("back")),
    ("BLR", Some("back")),
    ("L", Some("left")),
    ("FBL", Some("left")),
    ("R", Some("right")),
    ("FBR", Some("right")),
    ("FL", Some("forward-left")),
    ("FR", Some("forward-right")),
    ("BL", Some("back-left")),
    ("BR", Some("back-right")),
];

/// In the air, crouching and walking; then the clip when still and when moving, with `*` for the
/// heading.
const GAITS: [(bool, bool, bool, &str, &str); 8] = [
    (false, false, false, "stand", "run-*"),
    (false, false, true, "stand", "walk-*"),
    (false, true, false, "crouch", "sneak-*"),
    (false, true, true, "crouch", "sneak-*"),
    (true, false, false, "jump", "jump"),
    (true, false, true, "jump", "jump"),
    (true, true, false, "jump", "jump"),
    (true, true, true, "jump", "jump"),
];

const LETTERS: [(char, KeyState); 4] = [
    ('F', KeyState::FORWARD),
    ('B', KeyState::BACK),
    ('L', KeyState::LEFT),
    ('R', KeyState::RIGHT),
];

#[test]
fn all_512_states_have_the_clip_in_the_tables() {
    for (bits, flags) in (0..64).flat_map(|bits| (0..8).map(move |flags| (bits, flags))) {
        let keys = KeyState::from_bits(bits).expect("six bits are six keys");
        let [aim, crouch, in_air] = [1, 2, 4].map(|flag| flags & flag != 0);
        let held: String =
            LETTERS.iter().filter(|(_, key)| keys.contains(*key)).map(|row| row.0).collect();
        let (_, heading) = HEADINGS.iter().find(|row| row.0 == held).unwrap();
        let manner = (in_air, crouch, keys.contains(KeyState::WALK));
        let (.., still, moving) = GAITS.iter().find(|row| (row.0, row.1, row.2) == manner).unwrap();
        let plain = heading.map_or(still.to_string(), |heading| moving.replace('*', heading));
        let expected = if aim { format!("aim-{plain}") } else { plain };

        let stance = Stance { keys, aim, crouch, in_air };
        assert_eq!(stance.clip().to_string(), expected, "{stance:?}");
    }
}

#[test]
fn each_key_has_one_bit_of_its_own() {
    let bits: Vec<_> = KeyState::all().iter_names().map(|(name, key)| (name, key.bits())).collect();
    assert_eq!(
        bits,
        [("FORWARD", 1), ("BACK", 2), ("LEFT", 4), ("RIGHT", 8), ("WALK", 16), ("JUMP", 32)]
    );
}
