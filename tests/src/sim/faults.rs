//! What goes wrong.

use fastrand::Rng;
use roomwire::LinkConditions;

use super::{Simulation, ms};
use crate::{Fault, Route, Udp};

pub(super) fn route(rng: &mut Rng) -> Route {
    Route {
        delay: ms([0, 10, 90][rng.usize(..3)]),
        bytes_per_second: [8 * 1024, 64 * 1024, 1 << 30, 1 << 30][rng.usize(..4)],
        conditions: [None, None, None, Some(LinkConditions::LOSSY_WIFI)][rng.usize(..4)],
        udp: (rng.u8(..3) > 0).then(|| Udp {
            loss: [0.0, 0.05, 0.3][rng.usize(..3)],
            duplication: [0.0, 0.2][rng.usize(..2)],
            jitter: ms([0, 60, 500][rng.usize(..3)]),
            ..Udp::default()
        }),
        ..Route::default()
    }
}

impl Simulation {
    pub(super) fn disturb(&mut self, index: usize) {
        let rng = &mut self.rng;
        let game = &mut self.games[index];
        // Mostly short, and sometimes past every timeout.
        let longest = [300, 300, 4000, 14_000][rng.usize(..4)];
        let time = ms(rng.u64(..longest));
        match rng.u8(..if self.net.disk().is_some() { 19 } else { 15 }) {
            0..=3 => {
                let uplink = rng.bool();
                let most = [1, 60, 3000][rng.usize(..3)];
                let client_notices = rng.u8(..5) > 0;
                let relay_notices = rng.bool();
                self.net.inflict(
                    game.id,
                    Fault::Break {
                        uplink,
                        after: rng.usize(..most),
                        client_notices,
                        relay_notices,
                    },
                );
            }
            4 => self.net.inflict(game.id, Fault::Stall { uplink: time, downlink: time }),
            5 => self.net.inflict(game.id, Fault::Stall { uplink: time, downlink: ms(0) }),
            6 => self.net.inflict(game.id, Fault::Stall { uplink: ms(0), downlink: time }),
            7 => self.net.outage(game.id, time),
            8 | 9 => game.frozen_until = self.net.now() + time,
            10 => {
                // The reply to the resume is lost too, and the old socket is still open.
                self.net.inflict(game.id, Fault::Stall { uplink: time, downlink: time });
                game.client.reconnect_now();
                let fault = Fault::Break {
                    uplink: false,
                    after: rng.usize(150..400),
                    client_notices: true,
                    relay_notices: false,
                };
                self.net.inflict(game.id, fault);
            }
            11 | 15.. => self.disturb_relay(time),
            12 | 13 => {
                let now = self.net.now();
                let end = self.net.now() + time;
                let until = [(end, end), (end, now), (now, end)][rng.usize(..3)];
                for udp in self.net.route(game.id).udp.iter_mut() {
                    udp.blocked_until = until;
                }
            }
            _ => self.restart(index),
        }
    }

    /// The game is killed and started again with its stored ticket. Now and then the old one
    /// lives on, as when a player opens a second window.
    fn restart(&mut self, index: usize) {
        let mut fresh = self.start_game();
        let id = self.games[index].id;
        let ticket = self.games[index].ticket.clone();
        if let Some(ticket) = ticket {
            fresh.reclaim(ticket, &mut self.history);
        }
        if self.games.len() < 6 && self.rng.u8(..4) == 0 {
            self.games.push(fresh);
        } else {
            let relay_notices = self.rng.bool();
            self.net.inflict(
                id,
                Fault::Break { uplink: true, after: 0, client_notices: true, relay_notices },
            );
            self.games[index] = fresh;
        }
    }
}
