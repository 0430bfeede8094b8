//! The two cores, and what Linux says of a process.

use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity, set_current_timer_slack};
use rustix::time::{ClockId, clock_gettime};

pub(crate) struct Machine {
    cores: Vec<usize>,
}

/// Where a server runs.
#[derive(Clone, Copy)]
pub(crate) enum Cores {
    /// On one that the generator leaves alone.
    One,
    All,
}

impl Machine {
    /// Pins this thread to the first core, and readies it for many sockets and exact timers.
    pub(crate) fn claim() -> Result<Self> {
        let allowed = sched_getaffinity(None)?;
        let cores: Vec<_> = (0..CpuSet::MAX_CPU).filter(|&core| allowed.is_set(core)).collect();
        if cores.len() < 2 {
            bail!("the server and the generator each need a core, and this process has one");
        }
        let maximum = getrlimit(Resource::Nofile).maximum;
        setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum })?;
        pin(&cores[..1])?;
        Ok(Self { cores })
    }

    /// Runs `work` on the server's cores, which a process or thread that it starts inherits.
    pub(crate) fn on<T>(&self, cores: Cores, work: impl FnOnce() -> T) -> Result<T> {
        // The server gets the system's usual slack, and the generator none.
        set_current_timer_slack(None)?;
        pin(match cores {
            Cores::One => &self.cores[self.cores.len() - 1..],
            Cores::All => &self.cores,
        })?;
        let result = work();
        pin(&self.cores[..1])?;
        set_current_timer_slack(Some(1.try_into()?))?;
        Ok(result)
    }

    pub(crate) fn core_count(&self) -> usize {
        self.cores.len()
    }

    pub(crate) fn describe(&self) -> String {
        let processor = field("/proc/cpuinfo", "model name");
        let kernel = fs::read_to_string("/proc/sys/kernel/osrelease").unwrap_or_default();
        let processor = processor.as_deref().unwrap_or("an unknown processor");
        format!("{} cores of {processor}, Linux {}", self.cores.len(), kernel.trim())
    }
}

/// Fails if `folder` is in memory, where a sync costs nothing.
pub(crate) fn check_disk(folder: &Path) -> Result<()> {
    const TMPFS: rustix::fs::FsWord = 0x0102_1994;
    let system = rustix::fs::statfs(folder).with_context(|| format!("cannot use {folder:?}"))?;
    ensure!(system.f_type != TMPFS, "{folder:?} is in memory; name a real disk with --disk");
    Ok(())
}

fn pin(cores: &[usize]) -> Result<()> {
    let mut set = CpuSet::new();
    for &core in cores.iter() {
        set.set(core);
    }
    Ok(sched_setaffinity(None, &set)?)
}

/// The value of a line `name: value`.
fn field(file: &str, name: &str) -> Result<String> {
    let text = fs::read_to_string(file)?;
    let line = text.lines().find(|line| line.starts_with(name));
    let (_, value) = line.and_then(|line| line.split_once(':')).context("no such field")?;
    Ok(value.trim().into())
}

/// How long a process has run, with the kernel's part and the threads that have ended.
pub(crate) fn process_time(process: u32) -> Result<Duration> {
    let clock = nix::time::clock_getcpuclockid(nix::unistd::Pid::from_raw(process.try_into()?))?;
    Ok(clock.now()?.into())
}

/// The same for each of its threads.
pub(crate) fn thread_times(process: u32) -> Result<Vec<Duration>> {
    let mut times = Vec::new();
    for thread in fs::read_dir(format!("/proc/{process}/task"))? {
        // A thread may end between the listing and the read.
        let Ok(text) = fs::read_to_string(thread?.path().join("schedstat")) else { continue };
        times.push(Duration::from_nanos(text.split(' ').next().unwrap_or_default().parse()?));
    }
    Ok(times)
}

pub(crate) fn resident_kib(process: u32) -> Result<f64> {
    Ok(field(&format!("/proc/{process}/status"), "VmRSS")?.trim_end_matches(" kB").parse()?)
}

/// How long this thread has run.
pub(crate) fn own_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().expect("a thread's time is not negative")
}
