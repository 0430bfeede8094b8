//! The window and its frame loop.

use std::panic::{self, AssertUnwindSafe};
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use macroquad::prelude::{Conf, is_quit_requested, next_frame, prevent_quit};

use crate::app::App;
use crate::input::Devices;
use crate::platform::{self, Typesetter};
use crate::scene::SceneRunner;
use crate::sound::Speaker;
use crate::ui::Canvas;

/// A longer frame counts as this many seconds, so that a hitch does not fling anyone.
const LONGEST_FRAME: f32 = 0.25;

static IS_OPEN: AtomicBool = AtomicBool::new(false);

/// Opens the window, in the game if one has been started or else in the menu, until it is closed.
pub fn run(app: App) -> ExitCode {
    explain_panics();
    let conf = configuration("Bootcamp", app.options.window, app.settings.antialias);
    let game = async move {
        IS_OPEN.store(true, Relaxed);
        match Typesetter::open() {
            Ok(typesetter) => frames(app, Canvas::open(typesetter)).await,
            Err(error) => {
                platform::complain(error);
                app.close();
                std::process::exit(1);
            }
        }
    };
    let ran = panic::catch_unwind(AssertUnwindSafe(|| macroquad::Window::from_config(conf, game)));
    if ran.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// macroquad reports a missing display, OpenGL driver or sound card only by panicking.
fn explain_panics() {
    let usual_hook = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        let cause = panic.payload_as_str().unwrap_or("no cause was given");
        // That library has a thread of its own, so the game goes on.
        if panic.location().is_some_and(|place| place.file().contains("quad-snd")) {
            Speaker::fall_silent();
            platform::complain(format_args!("cannot use a sound card, so it is silent: {cause}"));
        } else if IS_OPEN.load(Relaxed) {
            usual_hook(panic);
        } else {
            platform::complain(format_args!(
                "cannot open a window: {cause}\n\
                 It needs a display with OpenGL. On Linux, set DISPLAY or run it in xvfb-run."
            ));
        }
    }));
}

/// A window that the game's meshes can be drawn in.
pub fn configuration(
    title: &str,
    (width, height): (u16, u16),
    antialias: bool,
) -> macroquad::conf::Conf {
    let miniquad_conf = Conf {
        window_title: title.into(),
        window_width: width.into(),
        window_height: height.into(),
        high_dpi: true,
        sample_count: if antialias { 4 } else { 1 },
        ..Conf::default()
    };
    macroquad::conf::Conf { miniquad_conf, draw_call_index_capacity: 20_000, ..Default::default() }
}

async fn frames(app: App, canvas: Canvas) {
    // Closing the window ends this loop instead, so that the game can put its seat away.
    prevent_quit();
    let shortest_frame = app.options.fps.map_or(Duration::ZERO, |fps| Duration::from_secs(1) / fps);
    let speaker = Speaker::open(app.settings.volume).await;
    let mut scenes = SceneRunner::new(app, canvas, speaker);
    let mut devices = Devices::open();
    let mut last = platform::now();
    while !is_quit_requested() && !scenes.is_done() {
        let now = platform::now();
        let dt = (now - std::mem::replace(&mut last, now)).as_secs_f32();
        scenes.frame(devices.poll(Canvas::unit(), dt), dt.min(LONGEST_FRAME));
        devices.capture_mouse(scenes.wants_mouse());
        next_frame().await;
        // A page cannot sleep, and its browser paces it.
        if !cfg!(target_arch = "wasm32") {
            std::thread::sleep(shortest_frame.saturating_sub(platform::now() - now));
        }
    }
    scenes.close();
}
