//! A cap on the process's memory.
#![cfg(target_os = "linux")]

use std::net::IpAddr;
use std::time::Duration;

use roomwire_protocol::{Cache, ClientMessage, ErrorCode, RelayMessage, RoomOptions, Target};
use roomwire_tests::greedy::{Gang, Vice};
use roomwire_tests::{APP, RawClient};

use crate::process::{BINARY, FREE_PORT, Process, command};

/// Has a new room store 3.6 MB, and returns the first refusal.
fn fill_a_room(mut client: RawClient, name: String) -> Option<ErrorCode> {
    let mut join = client.join_request(RoomOptions::turn_based(), 1);
    if let ClientMessage::Join { room, .. } = &mut join {
        *room = Some(name);
    }
    client.send(&join);
    let store = ClientMessage::Raise {
        code: 1,
        target: Target::Others,
        time: None,
        payload: vec![1; 60_000].into(),
        cache: Some(Cache::append()),
        epoch: None,
        level: None,
    };
    for _ in 0..60 {
        client.send(&store);
    }
    client.find(|message| match message {
        RelayMessage::Ack { count: 60 } => Some(None),
        RelayMessage::Refused { error, .. } | RelayMessage::Failed { error, .. } => {
            Some(Some(error.code))
        }
        _ => None,
    })
}

#[test]
fn under_512_mib_the_default_limits_refuse_work_and_the_relay_lives() {
    let script = format!("ulimit -v {} && exec \"$0\" --listen {FREE_PORT}", 512 * 1024);
    let mut relay = Process::spawn(command("sh").args(["-c", &script, BINARY]));
    let address = relay.address();
    assert!(relay.log_with("limits.memory is lowered").contains("memory_mib=256"));

    let pile = |host| (IpAddr::from([203, 0, 113, host]), Vice::PilesUpRooms, String::new());
    let gang = Gang::start(address, APP, (1..=4).map(pile).collect(), Duration::from_millis(5));
    relay.log_with("shedding");
    let fill = |number: usize| fill_a_room(RawClient::open(address).greeted(), number.to_string());
    assert_eq!((0..150).find_map(fill), Some(ErrorCode::ServerFull));
    gang.stop();

    relay.signal("TERM");
    assert_eq!(relay.finish().code, Some(0));
}
