//! Keys and the mouse, as trusted events that a page cannot tell from a player's.

use serde_json::{Value, json};

use super::Browser;

/// The name under which WebDriver passes an element.
const ELEMENT: &str = "element-6066-11e4-a52e-4f735466cecf";

/// A mouse button.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Button {
    /// The main one.
    Left = 0,
    /// The one for the context menu.
    Right = 2,
}

/// A key is one character, such as `"w"` or `" "`, or one of `Backspace`, `Tab`, `Enter`, `Shift`,
/// `Control`, `Alt`, `Escape`, `Left`, `Up`, `Right`, `Down`, and `F1` to `F12`.
impl Browser {
    /// Presses a key and holds it.
    #[track_caller]
    pub fn key_down(&self, key: &str) {
        self.keyboard([key_action("keyDown", key)]);
    }

    /// Lets a key go.
    #[track_caller]
    pub fn key_up(&self, key: &str) {
        self.keyboard([key_action("keyUp", key)]);
    }

    /// Presses a key and lets it go.
    #[track_caller]
    pub fn press(&self, key: &str) {
        self.keyboard([key_action("keyDown", key), key_action("keyUp", key)]);
    }

    /// Types into whatever has the focus.
    #[track_caller]
    pub fn type_text(&self, text: &str) {
        let keys = text.chars().map(String::from);
        self.keyboard(keys.flat_map(|key| ["keyDown", "keyUp"].map(|kind| key_action(kind, &key))));
    }

    /// Moves the mouse to a point of the page, in CSS pixels.
    #[track_caller]
    pub fn move_mouse(&self, x: i32, y: i32) {
        self.mouse(json!({"type": "pointerMove", "x": x, "y": y, "duration": 0}));
    }

    /// Presses a button and holds it.
    #[track_caller]
    pub fn mouse_down(&self, button: Button) {
        self.mouse(json!({"type": "pointerDown", "button": button as u8}));
    }

    /// Lets a button go.
    #[track_caller]
    pub fn mouse_up(&self, button: Button) {
        self.mouse(json!({"type": "pointerUp", "button": button as u8}));
    }

    /// Clicks on a point of the page.
    #[track_caller]
    pub fn click_at(&self, x: i32, y: i32) {
        self.move_mouse(x, y);
        self.mouse_down(Button::Left);
        self.mouse_up(Button::Left);
    }

    /// Clicks on the first element that a CSS selector finds, which must be there and uncovered.
    #[track_caller]
    pub fn click(&self, selector: &str) {
        let found =
            self.driver.post("/element", json!({"using": "css selector", "value": selector}));
        let element = found[ELEMENT].as_str().expect("an element's id");
        self.driver.post(&format!("/element/{element}/click"), json!({}));
    }

    #[track_caller]
    fn keyboard(&self, actions: impl IntoIterator<Item = Value>) {
        self.perform("key", actions.into_iter().collect());
    }

    #[track_caller]
    fn mouse(&self, action: Value) {
        self.perform("pointer", vec![action]);
    }

    #[track_caller]
    fn perform(&self, device: &str, actions: Vec<Value>) {
        let source = json!({"type": device, "id": device, "actions": actions});
        self.driver.post("/actions", json!({"actions": [source]}));
    }
}

/// WebDriver gives named keys characters of the private use area.
fn key_action(kind: &str, key: &str) -> Value {
    let function_key = key.strip_prefix('F').and_then(|number| number.parse::<u32>().ok());
    let code = match (key, function_key) {
        (_, Some(number @ 1..=12)) => 0xE030 + number,
        ("Backspace", _) => 0xE003,
        ("Tab", _) => 0xE004,
        ("Enter", _) => 0xE006,
        ("Shift", _) => 0xE008,
        ("Control", _) => 0xE009,
        ("Alt", _) => 0xE00A,
        ("Escape", _) => 0xE00C,
        ("Left", _) => 0xE012,
        ("Up", _) => 0xE013,
        ("Right", _) => 0xE014,
        ("Down", _) => 0xE015,
        _ => key.parse::<char>().unwrap_or_else(|_| panic!("{key:?} is not a key")).into(),
    };
    json!({"type": kind, "value": char::from_u32(code)})
}
