//! Behind nginx, set up as the deployment guide says.

use std::time::Duration;

use roomwire::{Config, ErrorCode, Event, Join};
use roomwire_protocol::RelayMessage;
use roomwire_tests::{APP, Browser, Network, Nginx, RawClient};

use crate::files::{SECRET, blocks_in_the_guide};
use crate::http::{get, send};
use crate::process::{FREE_PORT, own_port};
use crate::stage::{Stage, steady};

fn the_guides_block(stage: &Stage) -> String {
    blocks_in_the_guide("nginx")[0].replace("127.0.0.1:4585", &stage.game.to_string())
}

/// Tests keep to loopback, which no limit by address applies to. So an outer server stands in for
/// the internet: it has the guide's server see a player at the address in `/from/ADDRESS/`, or in
/// the header `From`.
fn proxy_for_the_world(stage: &Stage) -> Nginx {
    rlimit::increase_nofile_limit(4096).unwrap();
    let pass = "proxy_pass http://inner/game/$rest; proxy_http_version 1.1;
                proxy_set_header Upgrade $http_upgrade; proxy_set_header Connection $http_connection;";
    let outer = format!(
        "location ~ ^/from/(?<from>[^/]+)/(?<rest>.*) {{ {pass} proxy_set_header From $from; }}
         location ~ ^/(?<rest>.*) {{ {pass} }}"
    );
    let inner = format!("set_real_ip_from unix:; real_ip_header From; {}", the_guides_block(stage));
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
    let mut stage = Stage::start(&["--limits-connections-per-address", "2"]);
    let nginx = proxy_for_the_world(&stage);
    let players: Vec<_> = (0..300)
        .map(|number| {
            let url = format!("ws://{}/from/192.0.2.{}/", nginx.address, number / 2);
            let player = stage.world.add_with(Config::new(url, APP));
            stage.world[player].join_or_create(&format!("room-{}", number / 10), steady()).unwrap();
            player
        })
        .collect();
    stage.world.until(|world| players.iter().all(|&player| world[player].room().is_some()));
    assert_eq!(get(stage.admin, "/api/status").json()["usage"]["actors"], 300);
    assert_eq!(get(nginx.address, "/readyz").status, 200);

    // A full address cannot pose as another, and a free one is not taken for the one that it names.
    // The refused say no hello: nginx has closed by then, and its reset can discard the reason.
    let forged = |from, claim| [("From", from), ("X-Forwarded-For", claim)];
    for claim in ["203.0.113.1", "127.0.0.1"] {
        let mut client = RawClient::open_with(nginx.address, &forged("192.0.2.7", claim)).unwrap();
        assert_eq!(client.closed().0.code, ErrorCode::AddressLimit);
    }
    assert_eq!(greet(nginx.address, &forged("203.0.113.1", "192.0.2.7")).err(), None);
}

#[test]
#[ignore = "needs nginx"]
fn the_header_of_a_proxy_that_is_not_trusted_counts_for_nothing() {
    let stage =
        Stage::start(&["--trusted-proxies", "10.0.0.0/8", "--limits-connections-per-address", "1"]);
    let nginx = proxy_for_the_world(&stage);
    let clients = [(); 2].map(|()| greet(nginx.address, &[("From", "192.0.2.7")]));
    assert_eq!(clients.map(Result::err), [None, None]);
}

#[test]
#[ignore = "needs nginx"]
fn idle_clients_stay_connected_behind_a_proxy_that_cuts_silent_links() {
    /// A tenth of nginx's own 60 s, and still longer than the default pings take.
    const CUT: Duration = Duration::from_secs(6);
    let mut stage = Stage::start(&[]);
    // A relay that hardly ever pings shows that the proxy does cut.
    let quiet = Stage::start(&["--limits-client-silence", "1h"]);
    let [nginx, quiet_nginx] = [&stage, &quiet].map(|stage| {
        let block = the_guides_block(stage).replace("/game/", "/");
        Nginx::start(&own_port(), &format!("proxy_read_timeout {}s; {block}", CUT.as_secs()), "")
    });
    let mut control = RawClient::open(quiet_nginx.address).greeted();
    let config = Config::new(nginx.address.to_string(), APP);
    let [unseated, seated, frozen] = [(); 3].map(|()| stage.world.add_with(config.clone()));
    for player in [seated, frozen] {
        assert_eq!(stage.world.enter(player, Join::or_create("den").options(steady())), Ok(()));
    }
    stage.world.until_event(unseated, |event| *event == Event::Connected);
    stage.world[frozen].frozen = true;

    // Like a hidden tab, this one does nothing but answer the relay's pings.
    let mut tab = RawClient::open(nginx.address).greeted();
    let end = stage.world.net.elapsed() + CUT * 5 / 2;
    while stage.world.net.elapsed() < end {
        assert!(tab.socket.read().unwrap().is_ping());
        stage.world.step();
    }
    assert!(matches!(control.socket.read(), Err(error) if error.to_string().contains("reset")));
    stage.world[frozen].frozen = false;
    stage.world.settle();
    for player in [unseated, seated, frozen].map(|player| &stage.world[player]) {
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
    let mut guarded = Stage::start(&["--admin-token", SECRET]);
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
