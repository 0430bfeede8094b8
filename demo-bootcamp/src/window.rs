//! The window and its frame loop.

use std::panic::{self, AssertUnwindSafe};
use std::process::ExitCode;

use macroquad::prelude::{Conf, get_frame_time, is_quit_requested, next_frame, prevent_quit};

use crate::input::Devices;
use crate::launch::Started;
use crate::options::Options;
use crate::scene::Scenes;

/// A longer frame counts as this many seconds, so that a hitch does not fling the soldier.
const LONGEST_FRAME: f32 = 0.25;

/// Opens the window, in the game if one has been started or else in the menu, until it is closed.
pub fn run(options: Options, started: Option<Started>) -> ExitCode {
    // macroquad reports a missing display or OpenGL driver only by panicking.
    let usual_hook = panic::take_hook();
    panic::set_hook(Box::new(|panic| {
        let cause = panic.payload_as_str().unwrap_or("no cause was given");
        eprintln!("bootcamp: cannot open a window: {cause}");
        eprintln!("It needs a display with OpenGL. On Linux, set DISPLAY or run it in xvfb-run.");
    }));
    let game = async move {
        panic::set_hook(usual_hook);
        frames(Scenes::new(&options, started)).await;
    };
    let conf = Conf {
        window_title: "Bootcamp".into(),
        window_width: 960,
        window_height: 600,
        ..Conf::default()
    };
    let ran = panic::catch_unwind(AssertUnwindSafe(|| macroquad::Window::from_config(conf, game)));
    if ran.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

async fn frames(mut scenes: Scenes) {
    // Closing the window ends this loop instead, so that dropping the client frees its seat.
    prevent_quit();
    let mut devices = Devices::new();
    while !is_quit_requested() {
        // macroquad's clock is a wall clock, which can also step backwards.
        let dt = get_frame_time().clamp(0.0, LONGEST_FRAME);
        scenes.frame(&devices.poll(), dt);
        devices.capture_mouse(scenes.wants_mouse());
        next_frame().await;
    }
}
