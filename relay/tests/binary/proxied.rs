//! Behind nginx, set up as the deployment guide says.

use std::io::Read;
use std::time::{Duration, Instant};

use roomwire::{Config, ErrorCode, Event, Join};
use roomwire_protocol::RelayMessage;
use roomwire_tests::{APP, Browser, Network, Nginx, RawClient};

use crate::files::{SECRET, blocks_in_the_guide};
use crate::harness::{Harness, steady};
use crate::http::{get, send};
use crate::process::{FREE_PORT, own_port};

fn the_guides_block(harness: &Harness) -> String {
    blocks_in_the_guide("nginx")[0].replace("127.0.0.1:4585", &harness.game.to_string())
}

/// Tests keep to loopback, which no limit by address applies to. So an outer server stands in for
/// the internet: it has the guide's server see a player at the address in `/from/ADDRESS/`, or in
/// the header `From`.
fn proxy_for_the_world(harness: &Harness) -> Nginx {
    rlimit::increase_nofile_limit(4096).unwrap();
    let pass = "proxy_pass http://inner/game/$rest; proxy_http_version 1.1;
                proxy_set_header Upgrade $http_upgrade; proxy_set_header Connection $http_connection;";
    let outer = format!(
        "location ~ ^/from/(?<from>[^/]+)/(?<rest>.*) {{ {pass} proxy_set_header From $from; }}
         location ~ ^/(?<rest>.*) {{ {pass} }}"
    );
    let inner =
        format!("set_real_ip_from unix:; real_ip_header From; {}", the_guides_block(harness));
    Nginx::start(&own_port(), &outer, &inner)
}

/// Says hello, and returns the connection if it is welcomed.
fn greet(address: std::net::SocketAddr, headers: &[(&str, &str)]) -> Result<RawClient, ErrorCode> {
    let mut client = RawClient::open_with(address, headers).unwrap();
    client.send(&RawClient::hello());
    let verdict = client.find(|message| match message {
        RelayMessage::Welcome { .. } => Some(Ok(())),
        RelayMessage::Closed { error, .. } => Some(Err(error.code)),
        _ => None,
    });
    verdict.map(|()| client)
}

#[test]
#[ignore = "needs nginx"]
fn three_hundred_players_come_through_one_proxy_under_a_sub_path_and_a_forged_address_is_ignored() {
    let mut harness = Harness::start(&["--limits-connections-per-address", "2"]);
    let nginx = proxy_for_the_world(&harness);
    let players: Vec<_> = (0..300)
        .map(|number| {
            let url = format!("ws://{}/from/192.0.2.{}/", nginx.address, number / 2);
            let player = harness.world.add_with(Config::new(url, APP));
            harness.world[player]
                .join_or_create(&format!("room-{}", number / 10), steady())
                .unwrap();
            player
        })
        .collect();
    harness.world.until(|world| players.iter().all(|&player| world[player].room().is_some()));
    assert_eq!(get(harness.admin, "/api/status").json()["usage"]["actors"], 300);
    assert_eq!(get(nginx.address, "/readyz").status, 200);

    // A full address cannot pose as another, and a free one is not taken for the one that it names.
    let forge =
        |from, claim| greet(nginx.address, &[("From", from), ("X-Forwarded-For", claim)]).err();
    assert_eq!(forge("192.0.2.7", "203.0.113.1"), Some(ErrorCode::AddressLimit));
    assert_eq!(forge("192.0.2.7", "127.0.0.1"), Some(ErrorCode::AddressLimit));
    assert_eq!(forge("203.0.113.1", "192.0.2.7"), None);
}

/// A proxy closes when the relay does, and then answers a late hello with a reset.
#[test]
fn a_refused_connection_stays_open_for_its_hello_but_not_for_long() {
    let harness = Harness::start(&["--limits-connections-per-address", "1"]);
    let headers = [("X-Forwarded-For", "192.0.2.7")];
    let _admitted = greet(harness.game, &headers).unwrap();
    let start = Instant::now();
    let mut silent = RawClient::open_with(harness.game, &headers).unwrap();
    // Read below the WebSocket, which would answer the relay's close frame.
    silent.socket.get_mut().read_to_end(&mut Vec::new()).unwrap();
    assert!(start.elapsed() >= Duration::from_secs(1));
    assert_eq!(greet(harness.game, &headers).err(), Some(ErrorCode::AddressLimit));
}

#[test]
#[ignore = "needs nginx"]
fn the_header_of_a_proxy_that_is_not_trusted_counts_for_nothing() {
    let harness = Harness::start(&[
        "--trusted-proxies",
        "10.0.0.0/8",
        "--limits-connections-per-address",
        "1",
    ]);
    let nginx = proxy_for_the_world(&harness);
    let clients = [(); 2].map(|()| greet(nginx.address, &[("From", "192.0.2.7")]));
    assert_eq!(clients.map(Result::err), [None, None]);
}

#[test]
#[ignore = "needs nginx"]
fn idle_clients_stay_connected_behind_a_proxy_that_cuts_silent_links() {
    /// A tenth of nginx's own 60 s, and still longer than the default pings take.
    const CUT: Duration = Duration::from_secs(6);
    let mut harness = Harness::start(&[]);
    // A relay that hardly ever pings shows that the proxy does cut.
    let quiet = Harness::start(&["--limits-client-silence", "1h"]);
    let [nginx, quiet_nginx] = [&harness, &quiet].map(|harness| {
        let block = the_guides_block(harness).replace("/game/", "/");
        Nginx::start(&own_port(), &format!("proxy_read_timeout {}s; {block}", CUT.as_secs()), "")
    });
    let mut control = RawClient::open(quiet_nginx.address).greeted();
    let config = Config::new(nginx.address.to_string(), APP);
    let [unseated, seated, frozen] = [(); 3].map(|()| harness.world.add_with(config.clone()));
    for player in [seated, frozen] {
        assert_eq!(harness.world.enter(player, Join::or_create("den").options(steady())), Ok(()));
    }
    harness.world.until_event(unseated, |event| *event == Event::Connected);
    harness.world[frozen].frozen = true;

    // Like a hidden tab, this one does nothing but answer the relay's pings.
    let mut tab = RawClient::open(nginx.address).greeted();
    let end = harness.world.net.elapsed() + CUT * 5 / 2;
    while harness.world.net.elapsed() < end {
        assert!(tab.socket.read().unwrap().is_ping());
        harness.world.step();
    }
    assert!(matches!(control.socket.read(), Err(error) if error.to_string().contains("reset")));
    harness.world[frozen].frozen = false;
    harness.world.settle();
    for player in [unseated, seated, frozen].map(|player| &harness.world[player]) {
        let drops = player.count(|event| {
            matches!(event, Event::Reconnecting { .. } | Event::Disconnected { .. })
        });
        assert_eq!(drops, 0, "{:?}", player.log);
    }
}

#[test]
#[ignore = "needs nginx and Chromium"]
fn behind_a_proxy_the_dashboard_works_under_a_sub_path_with_a_token_and_not_without() {
    let (open, _) = crate::admin_access::with_its_own_token(&[]);
    let mut guarded = Harness::start(&["--admin-token", SECRET]);
    guarded.seat("den");
    let locations = format!(
        "location /bare/ {{ proxy_pass http://{0}/; proxy_http_version 1.0; }}
         location /traceless/ {{ proxy_pass http://{0}/; proxy_http_version 1.1; }}
         location /usual/ {{ proxy_pass http://{0}/; proxy_http_version 1.1; {2} }}
         location /guarded/ {{ proxy_pass http://{1}/; {2} }}",
        open.admin, guarded.admin, "proxy_set_header X-Forwarded-For $remote_addr;",
    );
    let nginx = Nginx::start(FREE_PORT, &locations, "");
    for (path, status) in [
        ("/bare/api/rooms", 401),
        ("/traceless/api/rooms", 401),
        ("/usual/api/rooms", 401),
        ("/guarded/metrics", 401),
    ] {
        assert_eq!(
            send(nginx.address, &format!("GET {path} HTTP/1.1"), &[], "").status,
            status,
            "{path}"
        );
    }
    let browser = Browser::start();
    browser.open(&format!("http://admin.test:{}/guarded/", nginx.address.port()));
    crate::dashboard::sign_in(&browser, SECRET);
    crate::dashboard::wait_for_text(&browser, "#rooms", "den");
}
