//! The SDK's browser transport and Bootcamp's page, in a real Chromium. The programs that it runs
//! are in `tests/pages`.

mod datagrams;
mod driver;
mod fixture;
mod hidden;
mod links;
mod outages;
mod platform;
mod secure;
