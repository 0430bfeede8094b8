//! The `roomwire-web` command.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use roomwire_web::{Build, Error};

/// Builds a macroquad game that uses Roomwire into a folder for the browser. The page and its
/// files come from `web` beside the game's Cargo.toml; without one, the game gets a plain page.
#[derive(Parser)]
#[command(version)]
struct Options {
    /// The package to build, in a workspace
    #[arg(short, long)]
    package: Option<String>,

    /// The binary to build, if the package has several
    #[arg(long, value_name = "NAME")]
    bin: Option<String>,

    /// An example to build instead
    #[arg(long, value_name = "NAME", conflicts_with = "bin")]
    example: Option<String>,

    /// Cargo features to turn on, with commas between them
    #[arg(short = 'F', long)]
    features: Option<String>,

    /// The cargo profile
    #[arg(long, default_value = "release")]
    profile: String,

    /// The folder to fill [default: web in cargo's target folder]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

fn main() -> ExitCode {
    match run(Options::parse()) {
        Ok(out) => {
            let out = out.display();
            // The folder is made, whether or not anyone reads this.
            let _ =
                writeln!(io::stdout(), "built {out}\nserve it with: roomwire-relay --web {out}");
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("roomwire-web: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(
    Options { package, bin, example, features, profile, out }: Options,
) -> Result<PathBuf, Error> {
    let flags = [
        ("package", package),
        ("bin", bin),
        ("example", example),
        ("features", features),
        ("profile", Some(profile)),
    ];
    let flags = flags.into_iter().filter_map(|(flag, value)| Some(format!("--{flag}={}", value?)));
    let build = Build::run(flags)?;
    let out = out.unwrap_or_else(|| build.default_out());
    build.write_folder(&out)?;
    Ok(out)
}
