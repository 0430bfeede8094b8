//! Standard input as lines, read on a thread that stays only a little ahead of their use.

use std::io::{self, BufRead, Read};
use std::sync::mpsc::{Receiver, TryRecvError, sync_channel};
use std::thread;

use roomwire::{Error, ErrorCode};

/// Holds a patch and its expected values at the default limit, with every character escaped.
const LONGEST_LINE: usize = 1024 * 1024;

const LINES_AHEAD: usize = 32;

pub(super) enum Next {
    /// A line that is not blank, without its ending. Lines count from 1.
    Line {
        number: u64,
        text: Result<String, Error>,
    },
    /// Nothing yet.
    Nothing,
    End,
}

pub(super) struct Input(Receiver<Next>);

impl Input {
    /// Calls `wake` whenever there is something new.
    pub(super) fn from_stdin(wake: impl Fn() + Send + 'static) -> Self {
        let (sender, lines) = sync_channel(LINES_AHEAD);
        thread::spawn(move || {
            let mut stdin = io::stdin().lock();
            for number in 1.. {
                let line = read_line(&mut stdin);
                let is_last = line.is_err();
                let text = match line {
                    Ok(None) => break,
                    Ok(Some(Ok(text))) if text.trim().is_empty() => continue,
                    Ok(Some(text)) => text,
                    Err(error) => Err(Error::invalid(format!("cannot read the input: {error}"))),
                };
                if sender.send(Next::Line { number, text }).is_err() || is_last {
                    break;
                }
                wake();
            }
            drop(sender);
            wake();
        });
        Self(lines)
    }

    pub(super) fn next(&self) -> Next {
        self.0.try_recv().unwrap_or_else(|error| match error {
            TryRecvError::Empty => Next::Nothing,
            TryRecvError::Disconnected => Next::End,
        })
    }
}

/// The next line or what is wrong with it; `None` at the end.
fn read_line(source: &mut impl BufRead) -> io::Result<Option<Result<String, Error>>> {
    let mut bytes = Vec::new();
    if source.take(LONGEST_LINE as u64 + 1).read_until(b'\n', &mut bytes)? == 0 {
        return Ok(None);
    }
    bytes.pop_if(|last| *last == b'\n');
    if bytes.len() > LONGEST_LINE {
        source.skip_until(b'\n')?;
        let why = format!("the line is over the limit of {LONGEST_LINE} bytes; split it");
        return Ok(Some(Err(Error::new(ErrorCode::TooLarge, why))));
    }
    // Windows tools end their lines with CRLF, and start their files with a byte-order mark.
    bytes.pop_if(|last| *last == b'\r');
    Ok(Some(match str::from_utf8(&bytes) {
        Ok(text) => Ok(text.trim_start_matches('\u{feff}').to_owned()),
        Err(error) => Err(Error::invalid(format!(
            "the line is not UTF-8 at byte {}; convert the input to UTF-8",
            error.valid_up_to() + 1
        ))),
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_may_reach_the_limit_and_one_past_it_costs_only_itself() {
        let longest = "x".repeat(LONGEST_LINE);
        let input = format!("{longest}\n{longest}x\nlast");
        let mut source = input.as_bytes();
        let mut next = || read_line(&mut source).unwrap();
        assert_eq!(next().unwrap().unwrap().len(), LONGEST_LINE);
        assert_eq!(next().unwrap().unwrap_err().code, ErrorCode::TooLarge);
        assert_eq!(next(), Some(Ok("last".into())));
        assert_eq!(next(), None);
    }
}
