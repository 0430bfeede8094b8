//! The match, with the player at the controls.

use macroquad::input::{KeyCode, MouseButton};

use super::pause::Pause;
use super::{Context, Next, Scene, go};
use crate::input::{Action, Button, Input};
use crate::net::text::LONGEST_LINE;
use crate::ui::edit;

#[derive(Default)]
pub(super) struct Playing {
    /// The chat line that is being typed.
    typing: Option<String>,
    /// Whether the chat box has only just opened, so that its key may still be about to type itself.
    is_opening: bool,
}

impl Scene for Playing {
    fn name(&self) -> &'static str {
        "playing"
    }

    fn enter(&mut self, context: &mut Context) {
        if let Some((fault, session)) =
            context.app.settings_fault.take().zip(context.app.session.as_mut())
        {
            session.game.net.chat.notice(&fault);
        }
    }

    fn frame(&mut self, context: &mut Context) -> Next {
        let inputs = std::mem::take(&mut context.inputs);
        let for_play: Vec<_> =
            inputs.into_iter().filter(|&input| self.passes_on(input, context)).collect();
        context.controls.take_in(&for_play);
        if self.typing.is_some() {
            context.controls.let_go();
        }
        if let Some(ended) = context.play(context.controls.intent(context.dt)) {
            return Some(ended);
        }

        let Context { app, controls, hud, canvas, has_mouse, .. } = context;
        let session = app.session.as_mut()?;
        if controls.pressed(Action::CycleLink) {
            session.cycle_link();
        }
        hud.obey(controls);
        hud.draw(canvas, session, controls, self.typing.as_deref(), *has_mouse);
        controls.pressed(Action::Pause).then(Pause::default).and_then(go)
    }

    fn exit(&mut self, context: &mut Context) {
        context.has_mouse = false;
        context.controls.let_go();
    }
}

impl Playing {
    /// Takes what is for the chat box or captures the mouse. Returns whether it is for play instead.
    fn passes_on(&mut self, input: Input, context: &mut Context) -> bool {
        let was_opening = std::mem::take(&mut self.is_opening);
        match (input, &mut self.typing) {
            (Input::FocusLost, _) => {
                context.has_mouse = false;
                return true;
            }
            (Input::Moved(_), _) => return context.has_mouse,
            // The click that captures the mouse is not a shot.
            (Input::Pressed(Button::Mouse(MouseButton::Left)), _) if !context.has_mouse => {
                context.has_mouse = true
            }
            (Input::Pressed(button), None)
                if context.controls.buttons(Action::Chat).contains(&button) =>
            {
                self.typing = Some(String::new());
                self.is_opening = true;
            }
            (_, None) => return true,
            (Input::Pressed(Button::Key(KeyCode::Escape)), Some(_)) => self.typing = None,
            (Input::Pressed(Button::Key(KeyCode::Enter | KeyCode::KpEnter)), Some(line)) => {
                if let Some(session) = &mut context.app.session {
                    session.game.net.say(line);
                }
                self.typing = None;
            }
            (Input::Typed(_), Some(_)) if was_opening => {}
            (_, Some(line)) => edit(line, input, LONGEST_LINE),
        }
        false
    }
}
