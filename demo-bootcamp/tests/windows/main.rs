//! Real windows, real keys and a real relay: `cargo test -p roomwire-bootcamp -- --ignored`.

mod window;

use window::Window;

/// What is done in Ada's window, and the line that Bob's then prints. Each input lasts until its
/// effect is seen, so the frame rate does not matter.
const DRILL: [(&str, &str); 19] = [
    ("keydown w", "clip 1 run-forward"),
    ("keydown Shift_L", "clip 1 walk-forward"),
    ("keyup w keydown s", "clip 1 walk-back"),
    ("keyup Shift_L", "clip 1 run-back"),
    ("keyup s keydown a", "clip 1 run-left"),
    ("keyup a keydown d", "clip 1 run-right"),
    ("keydown w", "clip 1 run-forward-right"),
    ("keydown a keydown s", "clip 1 stand"),
    ("keyup w keyup a keyup s keyup d keydown q", "clip 1 aim-stand"),
    ("key --delay 0 c", "clip 1 aim-crouch"),
    ("keyup q", "clip 1 crouch"),
    ("keydown s", "clip 1 sneak-back"),
    ("keyup s key --delay 0 c", "clip 1 stand"),
    ("keydown space", "clip 1 jump"),
    ("keyup space mousedown 3", "clip 1 aim-stand"),
    ("click 1", "shot 1"),
    ("mouseup 3 key --delay 0 2", "weapon 1 pistol"),
    ("keydown w", "clip 1 run-forward"),
    ("key Return", "clip 1 stand"),
];

#[test]
#[ignore = "needs Xvfb and xdotool"]
fn keys_in_one_window_play_the_matching_clips_in_the_other() {
    let mut ada = Window::open(&["--host", "--listen", "127.0.0.1:0", "--name", "Ada"]);
    let url = ada.url();
    ada.shows("clip 1 stand");
    let mut bob = Window::open(&["--join", &url, "--name", "Bob"]);
    bob.shows("clip 1 stand");
    ada.shows("clip 2 stand");

    for (input, line) in DRILL {
        ada.input(input);
        // Bob would also draw `stand` if Ada's game merely hung for a second.
        ada.shows(line);
        bob.shows(line);
    }

    // The chat box is open. Its line travels behind all that Ada did before.
    ada.input("keyup w type hello");
    ada.input("key Return");
    bob.shows("chat Ada: hello");

    // Outside the box, every one of these letters is a control.
    ada.input("key Return type wasdcqf");
    ada.input("key Return");
    for window in [&mut ada, &mut bob] {
        let meanwhile = window.lines_until("chat Ada: wasdcqf");
        let moved = |line: &String| line.starts_with("clip 1") && line != "clip 1 stand";
        assert!(!meanwhile.iter().any(|line| moved(line) || line == "shot 1"), "{meanwhile:?}");
    }

    bob.input("keydown a");
    ada.shows("clip 2 run-left");
    bob.input("keyup a key F10");
    ada.shows("gone 2");
    // Bob is in the menu, which still holds the address.
    bob.input("key Return");
    ada.shows("clip 3 stand");
}
