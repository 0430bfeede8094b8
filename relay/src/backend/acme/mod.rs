//! Gets the game port's certificate from an ACME authority, and renews it.
//!
//! | File | Job |
//! |---|---|
//! | `settings` | The names and the authority, checked |
//! | `order` | One attempt to get a certificate |
//! | `transport` | Its HTTP requests |
//! | `record` | What the state folder keeps, and when the next attempt is due |

#![allow(clippy::disallowed_types, reason = "a certificate and its authority go by the date")]

mod order;
mod record;
mod settings;
mod transport;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, SystemTime};

use humantime::format_rfc3339_seconds as date;
use tokio::time::{sleep, timeout};

use self::record::{Certificate, Record};
use self::settings::Settings;
pub(crate) use self::settings::choose_addresses;
use self::transport::Transport;
use crate::hub::Hub;
use crate::net::{Issued, PortConfig};
use crate::{Config, StartError};

/// How long one attempt may take.
const ATTEMPT_TIME: Duration = Duration::from_secs(300);

/// The machine may sleep or have its clock set, so a long wait is made of these.
const LONGEST_SLEEP: Duration = Duration::from_secs(60);

/// Checks the settings. This opens no connection.
pub(super) fn check(config: &Config) -> Result<(), StartError> {
    Settings::new(config).map(drop)
}

pub(super) struct Renewal {
    settings: Settings,
    transport: Transport,
    issued: Arc<Issued>,
    path: PathBuf,
    record: Record,
    /// The record's, parsed.
    certificate: Option<Certificate>,
    is_saved: bool,
}

impl Renewal {
    /// Gives the port the certificate that the state folder has.
    pub(super) fn new(config: &Config, port: &PortConfig) -> Result<Option<Self>, StartError> {
        let (Some(settings), Some(issued)) = (Settings::new(config)?, port.issued.clone()) else {
            return Ok(None);
        };
        let Some(folder) = &config.state_dir else {
            let why = "the certificate needs a state folder, or each start would ask the authority \
                       for a new one; name one with state_dir";
            return Err(StartError::setting("acme.domains", why));
        };
        let path = folder.join(record::file_name(&settings.directory));
        let unusable = |why: String| {
            let why = format!("cannot use {path:?}: {why}. Move it away for a new certificate");
            StartError::setting("state_dir", why)
        };
        let record = Record::load(&path).map_err(unusable)?;
        let certificate = record.certificate.as_deref().map(Certificate::parse);
        let certificate = certificate.transpose().map_err(unusable)?;
        *issued.certificate.write() = certificate.as_ref().map(|it| Arc::clone(&it.key));
        let transport =
            Transport::new(&settings).map_err(|why| StartError::setting("acme.directory", why))?;
        Ok(Some(Self { settings, transport, issued, path, record, certificate, is_saved: true }))
    }

    pub(super) async fn run(mut self, hub: Arc<Hub>) {
        let domains = self.settings.domains.join(" ");
        let mut is_restart = true;
        loop {
            let now = SystemTime::now();
            let certificate =
                self.certificate.as_ref().filter(|it| it.covers(&self.settings.domains));
            let due = certificate.map_or(now, Certificate::renew_at);
            let failure =
                self.record.failure.as_ref().filter(|it| it.domains == self.settings.domains);
            hub.is_certificate_failing.store(failure.is_some(), Relaxed);
            let next = failure.map_or(due, |it| it.retry_at(now, is_restart).max(due));
            let expires = self.certificate.as_ref().map(|it| date(it.expires).to_string());
            match (failure, certificate) {
                (Some(failure), _) if !is_restart || next > now => {
                    let (cause, retry) = (&failure.cause, date(next));
                    tracing::error!(domains, cause, %retry, expires, "cannot get a certificate");
                }
                (_, Some(_)) if next > now => {
                    tracing::info!(domains, expires, renewal = %date(next), "the certificate is in use");
                }
                _ => {}
            }
            is_restart = false;
            while let Ok(left) = next.duration_since(SystemTime::now()) {
                sleep(left.min(LONGEST_SLEEP)).await;
                if !self.is_saved {
                    self.is_saved = self.record.save(&self.path).is_ok();
                }
            }
            let authority = super::http::origin(&self.settings.directory);
            tracing::info!(
                domains,
                authority,
                "asking for a certificate, under the authority's terms"
            );
            self.attempt().await;
        }
    }

    async fn attempt(&mut self) {
        // It counts as failed until it has succeeded, so that a relay that keeps crashing waits too.
        self.record.begin_attempt(&self.settings.domains, SystemTime::now());
        self.save();
        let ordering =
            order::place(&self.settings, &self.transport, &mut self.record.account, &self.issued);
        let ordered = timeout(ATTEMPT_TIME, ordering).await;
        self.issued.proofs.write().clear();
        let ordered =
            ordered.unwrap_or_else(|_| Err("the authority did not finish in time".into()));
        let outcome = ordered.and_then(|pem| self.take(pem));
        self.record.end_attempt(outcome, SystemTime::now(), self.transport.take_retry_after());
        self.save();
    }

    fn take(&mut self, pem: String) -> Result<(), String> {
        let certificate = Certificate::parse(&pem)?;
        if !certificate.covers(&self.settings.domains) {
            return Err("the authority's certificate is for other names".into());
        }
        let is_due = certificate.renew_at() <= SystemTime::now();
        *self.issued.certificate.write() = Some(Arc::clone(&certificate.key));
        self.certificate = Some(certificate);
        self.record.certificate = Some(pem);
        if is_due {
            return Err(
                "the new certificate is nearly over already; check this machine's clock".into()
            );
        }
        Ok(())
    }

    /// A full disk is no reason to let the certificate expire, so the relay goes on without the file.
    fn save(&mut self) {
        let saved = self.record.save(&self.path);
        self.is_saved = saved.is_ok();
        if let Err(error) = saved {
            tracing::error!(path = ?self.path, %error, "cannot store the certificate, so a restart would ask for another");
        }
    }
}
