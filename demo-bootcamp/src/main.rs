//! The `bootcamp` command.

use std::process::ExitCode;

use roomwire_bootcamp::app::App;
use roomwire_bootcamp::options::Options;
use roomwire_bootcamp::{platform, window};

fn main() -> ExitCode {
    // All that can fail does so before the window opens, like any bad flag.
    let ran = match platform::arguments::<Options>() {
        Ok(options) if options.check => App::check(&options).map(|report| {
            platform::trace(report);
            ExitCode::SUCCESS
        }),
        Ok(options) => App::start(options).map(window::run),
        Err(error) if cfg!(target_arch = "wasm32") => Err(error.into()),
        Err(error) => error.exit(),
    };
    ran.unwrap_or_else(|error| {
        platform::complain(error);
        ExitCode::FAILURE
    })
}
