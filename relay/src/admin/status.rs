//! The relay as a whole.

use serde_json::json;

use super::answer::{Answer, json};
use crate::hub::Hub;

pub(super) fn status(hub: &Hub) -> Answer {
    let (usage, traffic, limits) = (hub.usage(), hub.traffic(), &hub.limits);
    json(&json!({
        "version": env!("CARGO_PKG_VERSION"),
        "uptime_s": hub.now().elapsed().as_secs(),
        "ready": hub.readiness().is_ok(),
        "usage": {
            "connections": usage.connections,
            "rooms": usage.rooms,
            "actors": usage.actors,
            "memory": usage.memory,
        },
        "limits": {
            "connections": limits.connections,
            "rooms": limits.rooms,
            "memory": limits.memory,
            "outgoing_bytes_per_second": limits.outgoing_bytes_per_second,
        },
        "traffic": {
            "messages_in": traffic.messages_in,
            "messages_out": traffic.messages_out,
            "bytes_in": traffic.bytes_in,
            "bytes_out": traffic.bytes_out,
            "writes": traffic.writes,
        },
        // The dashboard shows each field of a node as a column.
        "nodes": [],
    }))
}
