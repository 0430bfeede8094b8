//! Prometheus metrics. No label holds anything that a player chose, so the series are always the same.

use std::sync::atomic::Ordering::Relaxed;

use hyper::StatusCode;
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::{ConstCounter, Counter};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::metrics::info::Info;
use prometheus_client::registry::Registry;

use super::response::{Response, response};
use crate::hub::Hub;

pub(super) fn scrape(hub: &Hub) -> Response {
    let usage = hub.usage();
    let traffic = hub.traffic();
    let journal = hub.journal();
    let has_journal = journal.is_some();
    let journal = journal.unwrap_or_default();
    let webhooks = hub.webhooks().unwrap_or_default();
    let queue_limit = hub.notices.as_ref().map_or(0, |queue| queue.limit);
    let limits = &hub.limits;
    let mut registry = Registry::with_prefix("roomwire");
    let version = Info::new([("version", env!("CARGO_PKG_VERSION"))]);
    registry.register("build", "The relay's version", version);
    for (name, help, value) in [
        ("ready", "Whether new players should be sent here", hub.readiness().is_ok().into()),
        ("uptime_seconds", "Time since the start", hub.now().since_start().as_secs() as usize),
        ("nodes", "Relays in its cluster, or 0 outside one", hub.nodes().len()),
        (
            "redis_full",
            "Whether the cluster's Redis is full",
            hub.check_cluster_space().is_err().into(),
        ),
        (
            "certificate_failing",
            "Whether the last attempt to get a certificate has failed",
            hub.is_certificate_failing.load(Relaxed).into(),
        ),
        ("connections", "Open connections", usage.connections),
        ("connections_limit", "The most connections", limits.connections),
        ("rooms", "Live rooms", usage.rooms),
        ("rooms_limit", "The most rooms", limits.rooms),
        ("actors", "Seats taken, by active and inactive actors", usage.actors),
        ("memory_bytes", "Bytes drawn from the memory budget", usage.memory),
        ("memory_limit_bytes", "The memory budget", limits.memory),
        ("journal", "Whether rooms are journalled", has_journal.into()),
        (
            "journal_failing",
            "Whether the journal cannot be written",
            journal.failure.is_some().into(),
        ),
        ("journal_bytes", "The size of the journal's files", journal.bytes as usize),
        ("webhooks_waiting", "Events that wait to be posted", webhooks.waiting),
        ("webhook_queue_bytes", "What those count as against the bound", webhooks.bytes),
        ("webhook_queue_limit_bytes", "That bound, or 0 with no webhooks", queue_limit),
    ] {
        registry.register(name, help, ConstGauge::new(i64::try_from(value).unwrap_or(i64::MAX)));
    }
    for (name, help, received, sent) in [
        ("messages", "Protocol messages", traffic.messages_in, traffic.messages_out),
        ("traffic_bytes", "Bytes, without framing", traffic.bytes_in, traffic.bytes_out),
    ] {
        let family = Family::<[(&str, &str); 1], Counter>::default();
        family.get_or_create(&[("direction", "in")]).inc_by(received);
        family.get_or_create(&[("direction", "out")]).inc_by(sent);
        registry.register(name, help, family);
    }
    for (name, help, value) in [
        ("writes", "WebSocket messages and datagrams to clients", traffic.writes),
        ("datagrams_dropped", "Datagrams from clients not wholly used", traffic.datagrams_dropped),
        ("journal_writes", "Writes to the journal", journal.writes),
        ("journal_syncs", "Syncs of the journal", journal.syncs),
        ("journal_failures", "Writes, syncs and compactions that failed", journal.failures),
        ("webhooks_delivered", "Events that the receiver has taken", webhooks.delivered),
        ("webhook_failures", "Posts that failed", webhooks.failures),
        ("webhooks_dropped", "Events dropped because the queue was full", webhooks.dropped),
    ] {
        registry.register(name, help, ConstCounter::new(value));
    }

    let mut text = String::new();
    encode(&mut text, &registry).expect("a string takes any text");
    response(StatusCode::OK, "application/openmetrics-text; version=1.0.0; charset=utf-8", text)
}
