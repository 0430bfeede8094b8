//! The cost of a bare write, which no server that writes once for each delivery can be below.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use rustix::buffer::spare_capacity;
use rustix::event::epoll::{self, CreateFlags, EventData, EventFlags};

use crate::machine::{Cores, Machine, own_time};

const BYTES: usize = 64;

/// As in `scattered`: 160 sockets, written 15 at a time, 1,600 times a second.
const SOCKETS: usize = 160;
const BURST: usize = 15;
const PAUSE: Duration = Duration::from_micros(625);
const BURSTS: usize = 1600;

/// The microseconds of one write from the server's core to a reader on the generator's.
pub(crate) fn measure(machine: &Machine) -> Result<f64> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let epoll = epoll::create(CreateFlags::CLOEXEC)?;
    let mut writers = Vec::new();
    let mut readers = Vec::new();
    for index in 0..SOCKETS {
        let reader = TcpStream::connect(listener.local_addr()?)?;
        let (writer, _) = listener.accept()?;
        writer.set_nodelay(true)?;
        epoll::add(&epoll, &reader, EventData::new_u64(index as u64), EventFlags::IN)?;
        writers.push(writer);
        readers.push(reader);
    }
    let write = move || -> Result<Duration> {
        let start = Instant::now();
        let mut spent = Duration::ZERO;
        let mut writers = writers.iter().cycle();
        for burst in 0..BURSTS {
            thread::sleep((PAUSE * burst as u32).saturating_sub(start.elapsed()));
            let before = own_time();
            for mut writer in writers.by_ref().take(BURST) {
                writer.write_all(&[0; BYTES])?;
            }
            spent += own_time() - before;
        }
        Ok(spent)
    };
    let writing = machine.on(Cores::One, || thread::spawn(write))?;
    let mut events = Vec::with_capacity(64);
    let mut buffer = [0; 4096];
    let mut open = SOCKETS;
    while open > 0 {
        epoll::wait(&epoll, spare_capacity(&mut events), None)?;
        for event in events.drain(..) {
            let reader = &mut readers[event.data.u64() as usize];
            if reader.read(&mut buffer)? == 0 {
                epoll::delete(&epoll, reader)?;
                open -= 1;
            }
        }
    }
    let spent = writing.join().map_err(|_| anyhow!("the writer panicked"))??;
    Ok(spent.as_secs_f64() * 1e6 / (BURSTS * BURST) as f64)
}
