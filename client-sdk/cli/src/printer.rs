//! Standard output and standard error, either of which may have lost its reader.

use std::io::{self, BufWriter, ErrorKind, StdoutLock, Write};

use roomwire::Error;

use crate::printable;

/// Writes lines, and keeps the first failure for the end.
///
/// A slow reader blocks the caller. What the room sends meanwhile waits in the SDK and the relay,
/// within their bounds.
pub struct Printer {
    out: BufWriter<StdoutLock<'static>>,
    status: io::Result<()>,
}

impl Printer {
    pub fn new() -> Self {
        Self { out: BufWriter::new(io::stdout().lock()), status: Ok(()) }
    }

    pub fn line(&mut self, line: &str) {
        if self.is_open() {
            self.status = writeln!(self.out, "{line}");
        }
    }

    pub fn flush(&mut self) {
        if self.is_open() {
            self.status = self.out.flush();
        }
    }

    pub fn is_open(&self) -> bool {
        self.status.is_ok()
    }

    /// A reader that has had enough, such as `head`, is no error.
    pub fn finish(mut self) -> Result<(), Error> {
        self.flush();
        match self.status {
            Err(error) if error.kind() != ErrorKind::BrokenPipe => {
                Err(Error::new("output".into(), format!("cannot write the output: {error}")))
            }
            _ => Ok(()),
        }
    }
}

/// Prints all of a command's output.
pub fn print(text: &str) -> Result<(), Error> {
    let mut printer = Printer::new();
    printer.line(text);
    printer.finish()
}

/// Says something on standard error. It may quote a relay or a player.
pub fn log(message: &str) {
    _ = writeln!(io::stderr(), "roomwire: {}", printable::text(message));
}
