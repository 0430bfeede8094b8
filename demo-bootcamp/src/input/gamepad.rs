//! Gamepads, through gilrs. All that are plugged in act as one.

use gilrs::{Axis, EventType, Gilrs};

use super::{Button, Input, Pad};

/// A stick that leans this far also counts as a button that is down.
const PRESSES_AT: f32 = 0.4;

/// Adds what has happened since the last call. A stick repeats its presses, as a key does.
pub(super) fn poll(gilrs: &mut Gilrs, inputs: &mut Vec<Input>) {
    while let Some(event) = gilrs.next_event() {
        match event.event {
            EventType::ButtonPressed(button, _) => inputs.extend(named(button).map(Input::Pressed)),
            EventType::ButtonReleased(button, _) => {
                inputs.extend(named(button).map(Input::Released))
            }
            EventType::AxisChanged(axis, value, _) => inputs.extend(leaning(axis, value)),
            EventType::Disconnected => inputs.push(Input::FocusLost),
            _ => {}
        }
    }
}

fn leaning(axis: Axis, value: f32) -> Vec<Input> {
    let (minus, plus) = match axis {
        Axis::LeftStickX => (Pad::LeftStickLeft, Pad::LeftStickRight),
        Axis::LeftStickY => (Pad::LeftStickDown, Pad::LeftStickUp),
        Axis::RightStickX => (Pad::RightStickLeft, Pad::RightStickRight),
        Axis::RightStickY => (Pad::RightStickDown, Pad::RightStickUp),
        _ => return Vec::new(),
    };
    let inputs = |(way, amount): (Pad, f32)| {
        let edge = if amount >= PRESSES_AT { Input::Pressed } else { Input::Released };
        [Input::Leaned(way, amount.max(0.0)), edge(Button::Pad(way))]
    };
    [(minus, -value), (plus, value)].into_iter().flat_map(inputs).collect()
}

fn named(button: gilrs::Button) -> Option<Button> {
    use gilrs::Button as Theirs;
    Some(Button::Pad(match button {
        Theirs::South => Pad::South,
        Theirs::East => Pad::East,
        Theirs::West => Pad::West,
        Theirs::North => Pad::North,
        Theirs::LeftTrigger => Pad::LeftBumper,
        Theirs::RightTrigger => Pad::RightBumper,
        Theirs::LeftTrigger2 => Pad::LeftTrigger,
        Theirs::RightTrigger2 => Pad::RightTrigger,
        Theirs::Select => Pad::Select,
        Theirs::Start => Pad::Start,
        Theirs::LeftThumb => Pad::LeftStick,
        Theirs::RightThumb => Pad::RightStick,
        Theirs::DPadUp => Pad::Up,
        Theirs::DPadDown => Pad::Down,
        Theirs::DPadLeft => Pad::Left,
        Theirs::DPadRight => Pad::Right,
        _ => return None,
    }))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::input::Controls;
    use crate::settings::Settings;
    use crate::sim::KeyState;

    #[test]
    fn a_stick_moves_once_it_leans_far_enough_and_turns_by_how_far() {
        let intent = |axis, value| {
            let mut controls = Controls::new(Settings::default());
            controls.take_in(&leaning(axis, value));
            controls.intent(1.0)
        };
        assert_eq!(intent(Axis::LeftStickY, 0.2).keys, KeyState::empty());
        assert_eq!(intent(Axis::LeftStickY, 0.9).keys, KeyState::FORWARD);
        assert_eq!(intent(Axis::LeftStickX, -0.9).keys, KeyState::LEFT);
        let turns = [0.3, 1.0].map(|value| intent(Axis::RightStickX, value).turn.x);
        assert!(0.0 < turns[0] && turns[0] < turns[1] / 3.0, "{turns:?}");
    }
}
