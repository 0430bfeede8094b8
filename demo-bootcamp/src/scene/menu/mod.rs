//! The first screen: a name, and the ways into a room.

mod host;
mod join;
mod listing;

use glam::vec2;
use macroquad::math::Rect;

use super::connecting::Connecting;
use super::{Context, Next, Scene, go};
use crate::app::App;
use crate::net::text::LONGEST_NAME;
use crate::platform::{self, Seat};
use crate::session::{self, Plan};
use crate::ui::{ACCENT, ALERT, FAINT, Focus, Form, GOOD, PANEL, PLAIN, Style};
use host::HostPage;
use join::JoinPage;

#[derive(Default)]
enum MenuPage {
    #[default]
    Front,
    Host(HostPage),
    Join(Box<JoinPage>),
}

/// What the player has done on a page.
enum Outcome {
    Back,
    Enter(Box<Plan>),
    Fault(String),
}

impl From<Plan> for Outcome {
    fn from(plan: Plan) -> Self {
        Self::Enter(Box::new(plan))
    }
}

#[derive(Default)]
pub(super) struct Menu {
    page: MenuPage,
    focus: Focus,
    held_seat: Option<Seat>,
    fault: Option<String>,
}

impl Scene for Menu {
    fn name(&self) -> &'static str {
        match self.page {
            MenuPage::Front => "menu",
            MenuPage::Host(_) => "menu-host",
            MenuPage::Join(_) => "menu-join",
        }
    }

    fn enter(&mut self, context: &mut Context) {
        self.held_seat = session::held_seat();
        self.fault = context.app.settings_fault.take();
    }

    fn frame(&mut self, context: &mut Context) -> Next {
        context.draw_backdrop();
        let is_cancelled = context.is_cancelled();
        let was_on = self.name();
        let Context { app, canvas, inputs, dt, is_done, .. } = context;
        canvas.rect(Rect::new(0.0, 0.0, 540.0, canvas.size().y), PANEL);
        canvas.text("BOOTCAMP", vec2(48.0, 76.0), Style::sized(54.0).colour(ACCENT));
        canvas.text(
            "A small shooter, built on Roomwire",
            vec2(50.0, 126.0),
            Style::BODY.colour(FAINT),
        );

        let mut focus = self.focus;
        let mut form = Form::new(canvas, &mut focus, inputs);
        form.column(vec2(48.0, 172.0), 444.0);
        let outcome = match &mut self.page {
            MenuPage::Front => self.front(&mut form, app, is_done),
            MenuPage::Host(page) => page.show(&mut form, app),
            MenuPage::Join(page) => page.show(&mut form, app, *dt),
        };
        if let Some(fault) = &self.fault {
            form.note(fault, ALERT);
        }

        match outcome.or(is_cancelled.then_some(Outcome::Back)) {
            Some(Outcome::Back) => {
                self.page = MenuPage::Front;
                self.fault = None;
            }
            Some(Outcome::Fault(fault)) => self.fault = Some(fault),
            Some(Outcome::Enter(plan)) => match app.enter(*plan) {
                Ok(()) => return go(Connecting::default()),
                Err(error) => self.fault = Some(error.message),
            },
            None => {}
        }
        self.focus = if self.name() == was_on { focus } else { Focus::default() };
        None
    }

    fn exit(&mut self, context: &mut Context) {
        if let Some((error, session)) =
            context.app.choices.remember().err().zip(context.app.session.as_mut())
        {
            session.game.net.chat.notice(&format!("Your choices are not remembered: {error}"));
        }
    }
}

impl Menu {
    fn front(&mut self, form: &mut Form<'_>, app: &mut App, is_done: &mut bool) -> Option<Outcome> {
        form.field("Your name", &mut app.choices.name, "Player N", LONGEST_NAME);
        form.row(8.0);
        if let Some(Seat { relay, room, name, .. }) = &self.held_seat
            && form.item(&format!("Return to {room}"), "where you last played", GOOD)
        {
            return Some(Plan::visit(relay, room, name).into());
        }
        if form.item("Host a game", "alone with bots, or with friends", PLAIN) {
            self.page = MenuPage::Host(HostPage::default());
            self.fault = None;
        }
        if form.item("Join a game", "by link, code or list", PLAIN) {
            self.page = MenuPage::Join(Box::default());
            self.fault = None;
        }
        // A page is closed with its tab.
        *is_done = platform::page().is_none() && form.button("Quit");
        if let Some(url) = app.host.as_ref().map(|host| host.url()) {
            form.row(8.0);
            form.note(
                &format!("Your relay is still running at {url}, until you stop it or quit."),
                FAINT,
            );
            app.host.take_if(|_| form.item("Stop the relay", "ends its games", ALERT));
        }
        None
    }
}
