//! From input to intent.

use macroquad::input::{KeyCode, MouseButton};
use macroquad::math::{Vec2, vec2};
use roomwire_bootcamp::input::{Button, Controls, Input};
use roomwire_bootcamp::sim::{Intent, KeyState};

use crate::table::{press, release};

#[test]
fn a_tap_within_one_frame_counts_for_that_frame() {
    let mut controls = Controls::default();
    let tapped = controls.read(&[press(KeyCode::Space), release(KeyCode::Space)], 0.2);
    assert_eq!(tapped.keys, KeyState::JUMP);
    assert_eq!(controls.read(&[], 0.2).keys, KeyState::empty());
}

#[test]
fn a_whole_line_typed_within_one_frame_is_said_and_moves_nothing() {
    let mut inputs = vec![press(KeyCode::Enter), release(KeyCode::Enter)];
    for (letter, key) in [('w', KeyCode::W), ('c', KeyCode::C), ('f', KeyCode::F)] {
        inputs.extend([Input::Typed(letter), press(key), release(key)]);
    }
    inputs.extend([press(KeyCode::Backspace), Input::Typed('\r'), press(KeyCode::Enter)]);
    let said = Intent { say: vec!["wc".into()], ..Intent::default() };
    assert_eq!(Controls::default().read(&inputs, 0.2), said);
}

#[test]
fn escape_closes_the_chat_box_and_says_nothing() {
    let mut controls = Controls::default();
    let inputs = [press(KeyCode::Enter), Input::Typed('x'), press(KeyCode::Escape)];
    assert!(controls.read(&inputs, 0.2).say.is_empty());
    assert_eq!(controls.chat_box(), None);
}

#[test]
fn the_mouse_turns_and_fires_only_between_a_click_and_escape() {
    let mut controls = Controls::default();
    let moved = Input::Moved(vec2(50.0, 0.0));
    let click =
        [Input::Pressed, Input::Released].map(|edge| edge(Button::Mouse(MouseButton::Left)));
    assert_eq!(controls.read(&[moved], 0.2).turn, Vec2::ZERO);
    assert!(!controls.read(&click, 0.2).fire);
    assert!(controls.read(&[moved], 0.2).turn.x < 0.0);
    assert!(controls.read(&click, 0.2).fire);
    assert_eq!(controls.read(&[press(KeyCode::Escape), moved], 0.2).turn, Vec2::ZERO);
}

#[test]
fn losing_the_focus_lets_go_of_the_keys() {
    let mut controls = Controls::default();
    controls.read(&[press(KeyCode::W)], 0.2);
    assert_eq!(controls.read(&[], 0.2).keys, KeyState::FORWARD);
    assert_eq!(controls.read(&[Input::FocusLost], 0.2).keys, KeyState::empty());
}
