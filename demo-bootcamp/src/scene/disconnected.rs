//! Why the game has ended or never began, and the way back in.

use glam::vec2;
use roomwire::{Error, ErrorCode};

use super::connecting::Connecting;
use super::menu::Menu;
use super::{Context, Next, Scene, go};
use crate::platform;
use crate::session::{Plan, Session};
use crate::ui::{FAINT, Focus, Form, PLAIN};

pub(super) struct Disconnected {
    error: Error,
    plan: Plan,
    password: String,
    focus: Focus,
}

impl Disconnected {
    /// The scene for a session that has ended.
    pub fn from(session: &Session) -> Option<Self> {
        let error = session.game.net.ended()?.clone();
        let plan = session.plan.clone();
        Some(Self { error, plan, password: String::new(), focus: Focus::default() })
    }

    /// A heading, and what the player can do.
    fn explain(&self) -> (&'static str, &'static str) {
        use ErrorCode::*;
        match self.error.code {
            Shutdown => ("The host ended the game", "You can try again once they host another."),
            WrongPassword => ("This room needs its password", "Ask its host for it."),
            RoomFull => ("This room is full", "A seat is free again when someone leaves."),
            NoSuchRoom => (
                "There is no such game",
                "It may have ended. Check the link, or the code and the relay.",
            ),
            RoomExists => {
                ("That name is taken", "Join that room from the menu, or choose another name.")
            }
            RoomGone | SeatExpired => ("Your seat is gone", "Trying again takes a new one."),
            Kicked | Banned => ("You were removed", "The room's master did that."),
            Replaced => ("You are playing elsewhere", "Another window or tab has taken your seat."),
            ConnectionRefused | NameNotFound | Timeout | LinkLost => (
                "The relay cannot be reached",
                "Check its address, and that its host has let others in.",
            ),
            _ => ("Disconnected", "Trying again may help."),
        }
    }
}

impl Scene for Disconnected {
    fn name(&self) -> &'static str {
        "disconnected"
    }

    fn enter(&mut self, context: &mut Context) {
        context.app.session = None;
        if context.app.options.trace {
            platform::trace(format_args!("reason {}", self.explain().0));
        }
    }

    fn frame(&mut self, context: &mut Context) -> Next {
        context.draw_backdrop();
        let panel = context.panel(640.0, 360.0);
        let (heading, advice) = self.explain();
        let is_cancelled = context.is_cancelled();
        let mut form = Form::new(&mut context.canvas, &mut self.focus, &context.inputs);
        form.column(panel.point(), panel.w);
        form.heading(heading);
        form.note(advice, PLAIN);
        form.note(&self.error.to_string(), FAINT);

        let is_locked = self.error.code == ErrorCode::WrongPassword;
        form.column(vec2(panel.x, panel.bottom() - if is_locked { 130.0 } else { 84.0 }), panel.w);
        let has_password = is_locked && form.field("Password", &mut self.password, "", 64);
        if form.button("Try again") || has_password {
            let plan = self.plan.clone().with_password(&self.password);
            match context.app.enter(plan) {
                Ok(()) => return go(Connecting::default()),
                Err(error) => self.error = error,
            }
        }
        (form.button("Back to the menu") || is_cancelled).then(Menu::default).and_then(go)
    }
}
