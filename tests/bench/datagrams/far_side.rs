//! The relay, in a process and a network namespace of its own, at the end of a virtual cable.

use std::env;
use std::io::{self, BufRead, BufReader, Write};
use std::num::NonZeroUsize;
use std::process::{Child, Command, Stdio};

use roomwire_relay::{Config, Relay};

pub const URL: &str = "192.0.2.1:4585";

/// The child's side. It listens after a line of input, and ends with its input.
pub fn serve() {
    println!("ready for the cable");
    let mut lines = io::stdin().lines().map_while(Result::ok);
    lines.next();
    let mut config = Config::default().listen(URL);
    config.threads = NonZeroUsize::new(1);
    let _relay = Relay::start_with(config).unwrap();
    println!("listening");
    lines.for_each(drop);
}

fn run(line: &str) {
    let mut words = line.split(' ');
    let status = Command::new(words.next().unwrap()).args(words).status();
    assert!(status.is_ok_and(|status| status.success()), "`{line}` failed");
}

pub struct FarSide(Child);

impl FarSide {
    pub fn start() -> Self {
        let mut command = Command::new("unshare");
        command.arg("--net").arg(env::current_exe().unwrap()).arg("--relay");
        let mut far = Self(command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap());
        far.answer();
        run(&format!("ip link add name near type veth peer name far netns {}", far.0.id()));
        for (prefix, (end, host)) in far.sides().iter().zip([("near", 2), ("far", 1)]) {
            run(&format!("{prefix}ip address add 192.0.2.{host}/24 dev {end}"));
            run(&format!("{prefix}ip link set {end} up"));
        }
        far.ask();
        far
    }

    /// What runs a command in this namespace, and in the relay's.
    fn sides(&self) -> [String; 2] {
        [String::new(), format!("nsenter --net --target {} ", self.0.id())]
    }

    /// Drops packets as they come in at each end, so that no sender is told.
    pub fn lose_packets(&self, percent: u32) {
        for prefix in self.sides() {
            run(&format!("{prefix}nft add table ip loss"));
            run(&format!(
                "{prefix}nft add chain ip loss in {{ type filter hook input priority 0 ; }}"
            ));
            run(&format!("{prefix}nft add rule ip loss in numgen random mod 100 < {percent} drop"));
        }
    }

    fn ask(&mut self) -> String {
        self.0.stdin.as_mut().unwrap().write_all(b"\n").unwrap();
        self.answer()
    }

    fn answer(&mut self) -> String {
        let mut line = String::new();
        BufReader::new(self.0.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        line
    }
}

impl Drop for FarSide {
    fn drop(&mut self) {
        run("ip link delete near");
        // Adding a table that exists does nothing, and deleting one that does not would fail.
        run("nft add table ip loss ; delete table ip loss");
        // Waiting closes the child's input.
        let _ = self.0.wait();
    }
}
