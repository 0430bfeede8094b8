//! Bootcamp without a window.

mod clips;
mod command;
mod controls;
mod moving;
mod playing;
mod strangers;
mod table;
