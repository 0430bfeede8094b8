//! The `bootcamp` command.

use std::process::ExitCode;

use roomwire_bootcamp::options::Options;
use roomwire_bootcamp::{platform, window};

fn main() -> ExitCode {
    let mut options: Options = match platform::arguments() {
        Ok(options) => options,
        Err(error) if platform::page().is_none() => error.exit(),
        Err(error) => {
            platform::complain(error);
            return ExitCode::FAILURE;
        }
    };
    options.join = options.join.or(platform::page().map(|page| page.relay));
    // Started before the window, so that a taken port or a bad address fails like any bad flag.
    match options.role().map(|role| options.launch().start(role)).transpose() {
        Ok(started) => window::run(options, started),
        Err(error) => {
            platform::complain(error);
            ExitCode::FAILURE
        }
    }
}
