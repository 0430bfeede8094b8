//! The screens, and the way from one to the next.
//!
//! ```text
//! menu -> connecting -> playing <-> pause
//!   ^         |            |
//!   +---- disconnected <---+
//! ```

mod backdrop;
mod connecting;
mod disconnected;
mod invite;
mod menu;
mod pause;
mod playing;
#[cfg(test)]
mod recipe;

use glam::vec2;
use macroquad::input::KeyCode;
use macroquad::math::Rect;

use crate::app::App;
use crate::draw::{Renderer, Viewpoint};
use crate::hud::Hud;
use crate::input::{Button, Controls, Input, Pad};
use crate::sim::Intent;
use crate::sound::Speaker;
use crate::trace::Trace;
use crate::ui::{Canvas, PANEL};
use backdrop::Backdrop;
use connecting::Connecting;
use disconnected::Disconnected;
use menu::Menu;

/// One screen.
trait Scene {
    /// What `--trace` calls it.
    fn name(&self) -> &'static str;

    /// Runs before its first frame.
    fn enter(&mut self, _: &mut Context) {}

    /// Runs and draws one frame. Returns the scene to change to, if any.
    fn frame(&mut self, context: &mut Context) -> Next;

    /// Runs after its last frame.
    fn exit(&mut self, _: &mut Context) {}
}

type Next = Option<Box<dyn Scene>>;

fn go(scene: impl Scene + 'static) -> Next {
    Some(Box::new(scene))
}

/// What every scene works with.
struct Context {
    app: App,
    inputs: Vec<Input>,
    dt: f32,
    controls: Controls,
    canvas: Canvas,
    renderer: Renderer,
    backdrop: Backdrop,
    speaker: Speaker,
    hud: Hud,
    has_mouse: bool,
    is_done: bool,
}

impl Context {
    /// Runs and draws a frame of the match. Returns where to go if it has ended.
    fn play(&mut self, intent: Intent) -> Next {
        let Some(session) = &mut self.app.session else { return go(Menu::default()) };
        session.update(intent, self.dt);
        let viewpoint = Viewpoint::from(&session.game.sim.view);
        self.renderer.draw(&mut session.game.sim, viewpoint);
        self.speaker.play(&session.game.sim);
        self.hud.follow(&session.game, self.dt);
        go(Disconnected::from(session)?)
    }

    fn draw_backdrop(&mut self) {
        self.backdrop.draw(&mut self.renderer, self.dt);
    }

    /// Draws a panel in the middle of the window, and returns the space inside it.
    fn panel(&mut self, width: f32, height: f32) -> Rect {
        let corner = (self.canvas.size() - vec2(width, height)) / 2.0;
        self.canvas.rect(Rect::new(corner.x, corner.y, width, height), PANEL);
        Rect::new(corner.x + 32.0, corner.y + 32.0, width - 64.0, height - 64.0)
    }

    /// Whether the player has asked to go back.
    fn is_cancelled(&self) -> bool {
        let buttons =
            [Button::Key(KeyCode::Escape), Button::Pad(Pad::East), Button::Pad(Pad::Start)];
        buttons.into_iter().any(|button| self.inputs.contains(&Input::Pressed(button)))
    }
}

/// Runs the present scene, and changes to the next.
pub struct SceneRunner {
    scene: Box<dyn Scene>,
    context: Context,
    trace: Option<Trace>,
}

impl SceneRunner {
    pub fn new(app: App, speaker: Speaker) -> Self {
        let mut scene: Box<dyn Scene> = match app.session {
            Some(_) => Box::new(Connecting::default()),
            None => Box::new(Menu::default()),
        };
        let trace = app.options.trace.then(Trace::default);
        let mut context = Context {
            inputs: Vec::new(),
            dt: 0.0,
            controls: Controls::new(app.settings.clone()),
            canvas: Canvas::open(),
            renderer: Renderer::new(),
            backdrop: Backdrop::new(&app.catalog),
            speaker,
            hud: Hud::default(),
            has_mouse: false,
            is_done: false,
            app,
        };
        scene.enter(&mut context);
        Self { scene, context, trace }
    }

    pub fn frame(&mut self, inputs: Vec<Input>, dt: f32) {
        let context = &mut self.context;
        context.inputs = inputs;
        context.dt = dt;
        let next = self.scene.frame(context);
        context.canvas.flush();
        if let Some(trace) = &mut self.trace {
            trace.report(
                self.scene.name(),
                context.app.session.as_ref().map(|session| &session.game),
            );
        }
        if let Some(next) = next {
            self.scene.exit(context);
            self.scene = next;
            self.scene.enter(context);
        }
    }

    pub fn wants_mouse(&self) -> bool {
        self.context.has_mouse
    }

    pub fn is_done(&self) -> bool {
        self.context.is_done
    }

    pub fn close(mut self) {
        self.scene.exit(&mut self.context);
        self.context.app.close();
    }
}
