//! Buttons and fields, one under another. The mouse, the keyboard and a gamepad all work them.

use glam::{Vec2, vec2};
use macroquad::color::{Color, WHITE};
use macroquad::input::{KeyCode, MouseButton, mouse_position};
use macroquad::math::Rect;
use macroquad::miniquad::window::clipboard_get;

use super::{ACCENT, Align, Canvas, FAINT, PLAIN, Style, faded};
use crate::input::{Button, Input, Pad};

const ROW: f32 = 38.0;
const GAP: f32 = 8.0;
/// The width of the label before a field.
const LABEL: f32 = 130.0;

const ACTIVATE: [Button; 3] =
    [Button::Key(KeyCode::Enter), Button::Key(KeyCode::KpEnter), Button::Pad(Pad::South)];
const NEXT: [Button; 3] =
    [Button::Key(KeyCode::Tab), Button::Key(KeyCode::Down), Button::Pad(Pad::Down)];
const PREVIOUS: [Button; 2] = [Button::Key(KeyCode::Up), Button::Pad(Pad::Up)];
const LESS: [Button; 2] = [Button::Key(KeyCode::Left), Button::Pad(Pad::Left)];
const MORE: [Button; 2] = [Button::Key(KeyCode::Right), Button::Pad(Pad::Right)];

/// Which of a scene's widgets has the keyboard. They count in the order that they are drawn.
#[derive(Clone, Copy, Debug, Default)]
pub struct Focus {
    index: usize,
    count: usize,
}

/// One frame of a scene's widgets.
pub struct Form<'a> {
    /// What it draws on.
    pub canvas: &'a mut Canvas,
    /// Each input, with the widget that had the focus when it came.
    inputs: Vec<(usize, Input)>,
    focus: &'a mut Focus,
    pointer: Vec2,
    has_click: bool,
    /// Where the next row goes.
    next: Rect,
}

impl<'a> Form<'a> {
    /// Starts the frame.
    pub fn new(canvas: &'a mut Canvas, focus: &'a mut Focus, inputs: &[Input]) -> Self {
        // Until a scene has been drawn once, nobody knows how many widgets it has.
        let count = Some(std::mem::take(&mut focus.count)).filter(|&count| count > 0).unwrap_or(99);
        focus.index = focus.index.min(count - 1);
        let direct = |&input: &Input| {
            let step = usize::from(is_any(input, &NEXT))
                + usize::from(is_any(input, &PREVIOUS)) * (count - 1);
            focus.index = (focus.index + step) % count;
            (focus.index, input)
        };
        let has_click = inputs.contains(&Input::Pressed(Button::Mouse(MouseButton::Left)));
        let inputs = inputs.iter().map(direct).collect();
        let pointer = canvas.from_window(mouse_position().into());
        Self { canvas, inputs, focus, pointer, has_click, next: Rect::default() }
    }

    /// Puts the next rows in a column that starts here.
    pub fn column(&mut self, at: Vec2, width: f32) {
        self.next = Rect::new(at.x, at.y, width, 0.0);
    }

    /// Takes the next row.
    pub fn row(&mut self, height: f32) -> Rect {
        let row = Rect { h: height, ..self.next };
        self.next.y += height + GAP;
        row
    }

    /// Whether the last widget has the focus.
    pub fn is_focused(&self) -> bool {
        self.focus.index + 1 == self.focus.count
    }

    /// Adds a widget. Returns whether it was clicked, and the inputs that are for it.
    fn widget(&mut self, rect: Rect) -> (bool, Vec<Input>) {
        let index = self.focus.count;
        let is_clicked = self.has_click && rect.contains(self.pointer);
        self.focus.count += 1;
        if is_clicked {
            self.focus.index = index;
        }
        let glow = if self.is_focused() {
            0.2
        } else if rect.contains(self.pointer) {
            0.15
        } else {
            0.08
        };
        self.canvas.rect(rect, faded(WHITE, glow));
        if self.is_focused() {
            self.canvas.rect(Rect { w: 4.0, ..rect }, ACCENT);
        }
        (
            is_clicked,
            self.inputs.iter().filter(|&&(to, _)| to == index).map(|&(_, input)| input).collect(),
        )
    }

    fn labelled(&mut self, label: &str) -> Rect {
        let row = self.row(ROW);
        self.canvas.text(label, vec2(row.x, row.center().y), Style::BODY.colour(FAINT));
        Rect { x: row.x + LABEL, w: row.w - LABEL, ..row }
    }

    /// A heading.
    pub fn heading(&mut self, text: &str) {
        let row = self.row(36.0);
        let text = self.canvas.shortened(text, row.w, Style::LARGE);
        self.canvas.text(&text, vec2(row.x, row.y + 12.0), Style::LARGE);
    }

    /// A paragraph.
    pub fn note(&mut self, text: &str, colour: Color) {
        let style = Style::BODY.colour(colour);
        let lines = self.canvas.wrap(text, self.next.w, style);
        let row = self.row(lines.len() as f32 * style.leading());
        for (index, line) in lines.iter().enumerate() {
            self.canvas.text(
                line,
                row.point() + vec2(0.0, (index as f32 + 0.5) * style.leading()),
                style,
            );
        }
    }

    /// A button. Returns whether it was pressed.
    pub fn button(&mut self, label: &str) -> bool {
        self.item(label, "", PLAIN)
    }

    /// A button in a colour, with a remark at its far end.
    pub fn item(&mut self, label: &str, remark: &str, colour: Color) -> bool {
        let row = self.row(ROW);
        let (is_clicked, inputs) = self.widget(row);
        let style = Style::SMALL.colour(FAINT).align(Align::Right);
        let taken = self.canvas.text(remark, vec2(row.right() - 14.0, row.center().y), style);
        let label = self.canvas.shortened(label, row.w - taken - 36.0, Style::BODY);
        self.canvas.text(&label, vec2(row.x + 16.0, row.center().y), Style::BODY.colour(colour));
        is_clicked || inputs.iter().any(|&input| is_activation(input))
    }

    /// A line to type, with a hint while it is empty. Returns whether Enter was pressed in it.
    pub fn field(&mut self, label: &str, text: &mut String, hint: &str, longest: usize) -> bool {
        let rect = self.labelled(label);
        let (_, inputs) = self.widget(rect);
        for &input in inputs.iter() {
            edit(text, input, longest);
        }
        let at = vec2(rect.x + 16.0, rect.center().y);
        let space = rect.w - 30.0;
        let shown = self.canvas.tail(text, space, Style::BODY);
        let width = self.canvas.text(shown, at, Style::BODY);
        if text.is_empty() {
            let hint = self.canvas.shortened(hint, space, Style::BODY);
            self.canvas.text(&hint, at + vec2(5.0, 0.0), Style::BODY.colour(faded(FAINT, 0.6)));
        }
        if self.is_focused() {
            self.canvas.rect(Rect::new(at.x + width, at.y - 10.0, 2.0, 20.0), ACCENT);
        }
        inputs.into_iter().any(is_activation)
    }

    /// A value between two arrows. Returns by how many steps it was changed.
    pub fn stepper(&mut self, label: &str, value: &str) -> i8 {
        let rect = self.labelled(label);
        let (is_clicked, inputs) = self.widget(rect);
        let style = Style::BODY.align(Align::Centre);
        self.canvas.text(value, rect.center(), style);
        self.canvas.text("<", vec2(rect.x + 22.0, rect.center().y), style.colour(ACCENT));
        self.canvas.text(">", vec2(rect.right() - 22.0, rect.center().y), style.colour(ACCENT));
        let clicked = i8::from(is_clicked) * if self.pointer.x < rect.center().x { -1 } else { 1 };
        let step = |input| i8::from(is_any(input, &MORE)) - i8::from(is_any(input, &LESS));
        inputs.into_iter().map(step).fold(clicked, i8::saturating_add)
    }
}

fn is_any(input: Input, buttons: &[Button]) -> bool {
    matches!(input, Input::Pressed(button) | Input::Repeated(button) if buttons.contains(&button))
}

fn is_activation(input: Input) -> bool {
    matches!(input, Input::Pressed(button) if ACTIVATE.contains(&button))
}

/// Applies typing, pasting and Backspace to the end of a line of at most `longest` characters.
pub fn edit(text: &mut String, input: Input, longest: usize) {
    let added = match input {
        Input::Typed(character) => character.into(),
        Input::Paste => clipboard_get().unwrap_or_default().trim().replace(char::is_control, " "),
        _ if is_any(input, &[Button::Key(KeyCode::Backspace)]) => {
            text.pop();
            return;
        }
        _ => return,
    };
    text.extend(added.chars().take(longest.saturating_sub(text.chars().count())));
}
