//! The lines that wait for standard error, and the thread that writes them.
//!
//! tracing-appender's queue does not fit: it is bounded in lines and not in bytes, and when full it
//! would drop the line that says why the relay failed.

use std::io::{self, Write};
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{mem, thread};

use parking_lot::{Condvar, Mutex};

use roomwire_protocol::printable;

/// The bytes that may wait. Lines past it are dropped, and counted.
const CAPACITY: usize = 256 * 1024;

/// How long the last lines get when the process ends.
const FLUSH_TIMEOUT: Duration = Duration::from_millis(500);

/// How often dropped lines are reported.
const REPORT_INTERVAL: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(super) struct Queue {
    state: Mutex<QueueState>,
    changed: Condvar,
}

#[derive(Default)]
struct QueueState {
    waiting: String,
    extra_capacity: usize,
    is_writing: bool,
    dropped: u64,
}

impl Queue {
    pub(super) fn start() -> Arc<Self> {
        let queue = Arc::<Self>::default();
        let writer = Arc::clone(&queue);
        thread::spawn(move || writer.write_forever());
        queue
    }

    pub(super) fn push(&self, line: &str) {
        let line = printable(line) + "\n";
        let mut state = self.state.lock();
        if state.waiting.len() + line.len() > CAPACITY + state.extra_capacity {
            state.dropped += 1;
        } else {
            state.waiting += &line;
        }
        self.changed.notify_all();
    }

    pub(super) fn count_dropped(&self) {
        self.state.lock().dropped += 1;
        self.changed.notify_all();
    }

    /// Reports the dropped lines, and makes space for the final ones, however full the queue is.
    pub(super) fn prepare_to_exit(&self) {
        self.state.lock().extra_capacity = CAPACITY;
        self.report_dropped();
    }

    pub(super) fn flush(&self) {
        let is_busy = |state: &mut QueueState| state.is_writing || !state.waiting.is_empty();
        self.changed.wait_while_for(&mut self.state.lock(), is_busy, FLUSH_TIMEOUT);
    }

    fn report_dropped(&self) {
        let lines = mem::take(&mut self.state.lock().dropped);
        if lines > 0 {
            tracing::warn!(lines, "log lines were dropped, as they came too fast");
        }
    }

    fn write_forever(&self) {
        let mut next_report = Instant::now();
        loop {
            let mut state = self.state.lock();
            state.is_writing = false;
            self.changed.notify_all();
            while state.waiting.is_empty() && (state.dropped == 0 || Instant::now() < next_report) {
                if state.dropped == 0 {
                    self.changed.wait(&mut state);
                } else {
                    self.changed.wait_until(&mut state, next_report);
                }
            }
            let lines = mem::take(&mut state.waiting);
            let has_dropped = state.dropped > 0;
            state.is_writing = true;
            drop(state);
            // Now, while the queue has space for the report.
            if has_dropped && Instant::now() >= next_report {
                next_report = Instant::now() + REPORT_INTERVAL;
                self.report_dropped();
            }
            // A log that is closed is no reason not to serve.
            let _ = io::stderr().write_all(lines.as_bytes());
        }
    }
}

/// The formatter writes each line in one call.
impl Write for &Queue {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        self.push(&String::from_utf8_lossy(line.strip_suffix(b"\n").unwrap_or(line)));
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
