//! The menu over a match. The match goes on, as others are in it.

use glam::vec2;

use super::invite::Invite;
use super::menu::Menu;
use super::playing::Playing;
use super::{Context, Next, Scene, go};
use crate::input::Action;
use crate::net::{MOST_BOTS, roster};
use crate::sim::Intent;
use crate::ui::{ALERT, FAINT, Focus, Form};
use crate::{platform, settings};

#[derive(Default)]
pub(super) struct Pause {
    focus: Focus,
    invite: Invite,
    /// The bots that this player has asked for, which the room shows only after a round trip.
    bots: Option<u8>,
}

impl Scene for Pause {
    fn name(&self) -> &'static str {
        "pause"
    }

    fn frame(&mut self, context: &mut Context) -> Next {
        if let Some(ended) = context.play(Intent::default()) {
            return Some(ended);
        }
        context.controls.take_in(&context.inputs);
        let is_toggled = context.controls.pressed(Action::Pause) && !self.invite.is_typing;
        let panel = context.panel(1080.0, 520.0);
        let is_cancelled = context.is_cancelled() || is_toggled;
        let Context { app, canvas, inputs, .. } = context;
        let is_host = app.own_relay().is_some();
        let net = &mut app.session.as_mut()?.game.net;

        let mut form = Form::new(canvas, &mut self.focus, inputs);
        form.column(panel.point(), 380.0);
        form.heading("Paused");
        form.note("The match goes on, and you can still be shot.", FAINT);
        let resumes = form.button("Resume") || is_cancelled;
        let bots = self.bots.or(net.client.room().map(roster::bots_wanted)).unwrap_or_default();
        let wanted =
            bots.saturating_add_signed(form.stepper("Bots", &bots.to_string())).min(MOST_BOTS);
        if wanted != bots {
            self.bots = Some(wanted);
            net.ask_for_bots(wanted);
        }
        let leaves =
            form.button(if is_host { "Leave, and keep the relay running" } else { "Leave" });
        let ends = is_host && form.item("End the game for everyone", "", ALERT);
        form.row(8.0);
        form.note(
            &format!("Controls and volume are in {}", platform::place(settings::FILE)),
            FAINT,
        );

        form.column(panel.point() + vec2(430.0, 0.0), panel.w - 430.0);
        self.invite.show(&mut form, app);

        if leaves || ends {
            app.leave();
            app.host.take_if(|_| ends);
            return go(Menu::default());
        }
        resumes.then(Playing::default).and_then(go)
    }

    fn exit(&mut self, context: &mut Context) {
        // The button that chose Resume must not also jump or fire.
        context.controls.let_go();
    }
}
