//! The menu: a name, a room, and whether to host or to join.

use macroquad::prelude::{KeyCode, MouseButton, Rect, Vec2, mouse_position, vec2};
use macroquad::window::{screen_height, screen_width};
use roomwire::LinkConditions;

use crate::draw::{self, text, widgets};
use crate::input::{Button, Input, TextField};
use crate::launch::{DEFAULT_ROOM, Launch, Role, Started};
use crate::net::text::LONGEST_NAME;
use crate::options::Options;

const NAME: usize = 0;
const ROOM: usize = 1;
const HOST: usize = 2;
const JOIN: usize = 3;

/// Each row's label, what shows while it is blank, and its button.
const ROWS: [(&str, &str, Option<&str>); 4] = [
    ("Your name", "Player N", None),
    ("Room", DEFAULT_ROOM, None),
    ("Host a game on this address (0.0.0.0 lets others in)", "", Some("Host")),
    ("Or join a game at this address", "host:port", Some("Join")),
];

const SIZE: Vec2 = vec2(460.0, 460.0);
const MARGIN: f32 = 24.0;

pub struct Menu {
    fields: [TextField; 4],
    focus: usize,
    link: Option<LinkConditions>,
    problem: Option<String>,
    /// How long it has been shown, which turns the view behind it.
    age: f32,
}

impl Menu {
    pub fn new(options: &Options) -> Self {
        let Launch { name, room, link } = options.launch();
        let fields = [
            TextField::new(&name, LONGEST_NAME),
            TextField::new(&room, 64),
            TextField::new(&options.listen, 200),
            TextField::new(options.join.as_deref().unwrap_or("localhost"), 200),
        ];
        let focus = match options.role() {
            None => NAME,
            Some(Role::Host { .. }) => HOST,
            Some(Role::Guest { .. }) => JOIN,
        };
        Self { fields, focus, link, problem: None, age: 0.0 }
    }

    /// Says why the last game failed or ended.
    pub fn set_problem(&mut self, problem: Option<String>) {
        if let Some(problem) = &problem {
            eprintln!("bootcamp: {problem}");
        }
        self.problem = problem;
    }

    /// Runs a frame, and returns a game if the player has started one.
    pub fn frame(&mut self, inputs: &[Input], dt: f32) -> Option<Started> {
        self.age += dt;
        let role = inputs.iter().find_map(|&input| self.handle(input));
        self.draw();
        let (name, room) = (self.text(NAME), self.text(ROOM));
        let started = Launch { name, room, link: self.link }.start(role?);
        started.map_err(|error| self.set_problem(Some(format!("Could not start: {error}")))).ok()
    }

    fn handle(&mut self, input: Input) -> Option<Role> {
        match input {
            Input::Pressed(Button::Key(KeyCode::Enter | KeyCode::KpEnter)) => match self.role() {
                Some(role) => return Some(role),
                None => self.focus += 1,
            },
            Input::Pressed(Button::Key(KeyCode::Tab | KeyCode::Down)) => {
                self.focus = (self.focus + 1) % ROWS.len();
            }
            Input::Pressed(Button::Key(KeyCode::Up)) => {
                self.focus = (self.focus + ROWS.len() - 1) % ROWS.len();
            }
            Input::Pressed(Button::Mouse(MouseButton::Left)) => {
                let pointer = mouse_position().into();
                self.focus = (0..ROWS.len()).find(|&row| row_area(row).contains(pointer))?;
                return self.role().filter(|_| button_area(self.focus).contains(pointer));
            }
            _ => self.fields[self.focus].edit(input),
        }
        None
    }

    /// What the button of the focused row starts.
    fn role(&self) -> Option<Role> {
        match self.focus {
            HOST => Some(Role::Host { listen: self.text(HOST) }),
            JOIN => Some(Role::Guest { url: self.text(JOIN) }),
            _ => None,
        }
    }

    fn text(&self, row: usize) -> String {
        self.fields[row].text().to_owned()
    }

    fn draw(&self) {
        draw::backdrop(self.age);
        let corner = corner();
        widgets::panel(Rect::new(corner.x, corner.y, SIZE.x, SIZE.y));
        text::title("BOOTCAMP", corner + vec2(SIZE.x / 2.0, 58.0));
        for (row, (label, blank, button)) in ROWS.into_iter().enumerate() {
            let (mut area, focused) = (row_area(row), row == self.focus);
            text::line(label, area.point() - vec2(0.0, text::LINE + 2.0), text::PLAIN);
            if let Some(button) = button {
                widgets::button(button_area(row), button, focused);
                area.w -= button_area(row).w + 8.0;
            }
            widgets::field(area, self.fields[row].text(), blank, focused);
        }
        let mut at = vec2(corner.x + MARGIN, row_area(JOIN).bottom() + 16.0);
        let problem = self.problem.as_deref().unwrap_or_default();
        for line in text::wrap(problem, SIZE.x - 2.0 * MARGIN).iter().take(5) {
            text::line(line, at, text::ALERT);
            at.y += text::LINE;
        }
        let hint = match (self.role(), &self.problem) {
            (None, _) => "Tab or Enter: next field",
            (Some(_), Some(_)) => "Tab: next field   Enter: try again",
            (Some(_), None) => "Tab: next field   Enter: start",
        };
        text::centred(hint, corner + vec2(SIZE.x / 2.0, SIZE.y - 34.0), text::FAINT);
    }
}

fn corner() -> Vec2 {
    ((vec2(screen_width(), screen_height()) - SIZE) / 2.0).max(Vec2::ZERO).round()
}

fn row_area(row: usize) -> Rect {
    let at = corner() + vec2(MARGIN, 110.0 + 62.0 * row as f32);
    Rect::new(at.x, at.y, SIZE.x - 2.0 * MARGIN, 30.0)
}

fn button_area(row: usize) -> Rect {
    let row = row_area(row);
    Rect { x: row.right() - 100.0, w: 100.0, ..row }
}
