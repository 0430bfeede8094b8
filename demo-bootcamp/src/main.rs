//! The `bootcamp` command.

use std::process::ExitCode;

use clap::Parser;
use roomwire_bootcamp::options::Options;
use roomwire_bootcamp::window;

fn main() -> ExitCode {
    let options = Options::parse();
    // Started before the window, so that a taken port or a bad address fails like any bad flag.
    match options.role().map(|role| options.launch().start(role)).transpose() {
        Ok(started) => window::run(options, started),
        Err(error) => {
            eprintln!("bootcamp: {error}");
            ExitCode::FAILURE
        }
    }
}
