//! What must hold when a hub recovers any journal at all.

use std::fs;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::Duration;

use roomwire_protocol::Moment;
use roomwire_relay::engine::{Disk, Driver, HostedRoom, Hub};
use roomwire_relay::{Config, RoomReport};

use super::edits::{self, EDIT};
use super::memory_disk::MemoryDisk;

/// The files of the fixture, which has changes of every kind.
static FILES: LazyLock<Vec<(String, Vec<u8>)>> = LazyLock::new(|| {
    let package = env!("CARGO_MANIFEST_DIR");
    let folder =
        format!("{}/fixtures/journal/1-with-broadcasts", package.trim_end_matches("/fuzz"));
    let mut files = Vec::new();
    for file in fs::read_dir(folder).expect("the fixture is there").map(Result::unwrap) {
        let name = file.file_name().into_string().unwrap();
        if name.ends_with(".base") || name.ends_with(".log") {
            files.push((name, fs::read(file.path()).unwrap()));
        }
    }
    files.sort();
    files
});

/// Its clocks stand still.
#[derive(Clone, Default)]
struct Host {
    secrets: Arc<AtomicU64>,
    rooms: Arc<Mutex<Vec<Arc<HostedRoom>>>>,
}

impl Driver for Host {
    fn now(&self) -> Moment {
        Moment::default()
    }

    fn wall_clock(&self) -> Duration {
        Duration::from_secs(1 << 31)
    }

    fn random(&self) -> [u8; 16] {
        u128::from(self.secrets.fetch_add(1, Relaxed) + 1).to_be_bytes()
    }

    fn run_room(&self, room: Arc<HostedRoom>) {
        self.rooms.lock().unwrap().push(room);
    }
}

/// Edits the fixture as `script` says, and recovers it twice: as it is, and then compacted. Returns
/// how many rooms went on.
pub fn check(script: &[u8]) -> usize {
    let disk = Arc::new(MemoryDisk::default());
    let script = script.as_chunks::<EDIT>().0;
    for (index, (name, file)) in FILES.iter().enumerate() {
        let own = script.iter().filter(|edit| usize::from(edit[0]) % FILES.len() == index);
        disk.write(name, edits::apply(file, own));
    }
    let contents = || disk.list().unwrap().iter().map(|name| disk.read(name).unwrap()).collect();
    let before: Vec<_> = contents();
    let first = match run_relay(&disk) {
        Ok(rooms) => rooms,
        Err(error) => {
            assert!(error.contains("newer"), "only a newer format stops a start: {error}");
            let after: Vec<_> = contents();
            assert!(before.iter().all(|file| after.contains(file)), "a file was changed");
            return 0;
        }
    };
    let second = run_relay(&disk).expect("a relay reads what it wrote");
    let outline = |room: &RoomReport| {
        (
            room.actors.keys().copied().collect::<Vec<_>>(),
            room.properties.clone(),
            room.objects.len(),
        )
    };
    let [first, second] =
        [first, second].map(|rooms| rooms.iter().map(outline).collect::<Vec<_>>());
    assert_eq!(first, second, "a compaction changed the rooms");
    first.len()
}

/// Recovers, compacts and stops. Returns the rooms.
fn run_relay(disk: &Arc<MemoryDisk>) -> Result<Vec<RoomReport>, String> {
    let host = Host::default();
    let hub = Hub::new(&Config::default(), host.clone()).expect("the settings are sound");
    hub.recover(Arc::clone(disk) as _).map_err(|error| error.to_string())?;
    let now = hub.now();
    let rooms = std::mem::take(&mut *host.rooms.lock().unwrap());
    for room in &rooms {
        let comes_to_rest = (0..100).any(|_| {
            hub.sync_journal();
            room.service(now).is_none_or(|due| due > now)
        });
        assert!(comes_to_rest, "a room that is always due would spin its task");
    }
    let listed = hub.rooms(None, usize::MAX);
    let reports = listed.iter().filter_map(|room| hub.room(&room.app, &room.name)).collect();
    hub.compact_journal();
    hub.begin_restart();
    assert_eq!(hub.finish_journal(), Ok(()));
    Ok(reports)
}
