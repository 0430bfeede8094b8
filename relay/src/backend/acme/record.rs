//! What the state folder keeps of one authority: the account, the certificate and the last failure.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use reqwest::Url;
use ring::digest::{SHA256, digest};
use roomwire_protocol::without_bom;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;
use serde::{Deserialize, Serialize};
use tempfile::Builder;
use x509_parser::extensions::GeneralName;

use crate::journal::sync_folder;
use crate::net::tls_provider;

const DRAFT: &str = "acme-draft";
const VERSION: u32 = 1;

const MINUTE: Duration = Duration::from_secs(60);

/// The waits after failures in a row. Let's Encrypt allows five failures for a name in an hour.
const WAITS: [u32; 5] = [1, 4, 16, 60, 240];

/// An operator who has mended the cause restarts the relay, and then waits no longer than this.
const LONGEST_WAIT_AT_A_START: u32 = 20;

/// Each authority has its own, so that trying one out does not lose another's certificate.
pub(super) fn file_name(directory: &Url) -> String {
    let hash = digest(&SHA256, directory.as_str().as_bytes());
    let hash: String = hash.as_ref()[..4].iter().map(|byte| format!("{byte:02x}")).collect();
    format!("acme-{hash}.json")
}

#[derive(Serialize, Deserialize)]
pub(super) struct Record {
    version: u32,
    pub(super) account: Option<serde_json::Value>,
    /// The chain and then its key, in PEM.
    pub(super) certificate: Option<String>,
    pub(super) failure: Option<Failure>,
}

/// The failed attempts since the last success. Times are in seconds since 1970.
#[derive(Serialize, Deserialize)]
pub(super) struct Failure {
    pub(super) domains: Vec<String>,
    pub(super) cause: String,
    count: usize,
    at: u32,
    /// When the authority said to come back, or zero.
    not_before: u32,
}

fn seconds(time: SystemTime) -> u32 {
    let since = time.duration_since(UNIX_EPOCH).unwrap_or_default();
    since.as_secs().try_into().unwrap_or(u32::MAX)
}

fn time(seconds: impl TryInto<u32>) -> SystemTime {
    UNIX_EPOCH + Duration::from_secs(seconds.try_into().unwrap_or(u32::MAX).into())
}

impl Failure {
    pub(super) fn retry_at(&self, now: SystemTime, is_restart: bool) -> SystemTime {
        let mut minutes = WAITS[self.count.clamp(1, WAITS.len()) - 1];
        if is_restart {
            minutes = minutes.min(LONGEST_WAIT_AT_A_START);
        }
        let asked = Duration::from_secs(self.not_before.saturating_sub(self.at).into());
        // The clock may have been set back since.
        time(self.at).min(now) + asked.max(minutes * MINUTE)
    }
}

impl Record {
    pub(super) fn load(path: &Path) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Head {
            version: u32,
        }
        let file = match fs::read(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                return Ok(Self {
                    version: VERSION,
                    account: None,
                    certificate: None,
                    failure: None,
                });
            }
            read => read.map_err(|error| error.to_string())?,
        };
        // The parser's own error may quote a key, so it is left out.
        let damaged = |_| "it is damaged".to_owned();
        match serde_json::from_slice(without_bom(&file)).map_err(damaged)? {
            Head { version: VERSION } => {
                serde_json::from_slice(without_bom(&file)).map_err(damaged)
            }
            Head { version } => Err(format!("a later relay wrote it, in format {version}")),
        }
    }

    /// Writes the file whole or not at all, for only its owner to read.
    pub(super) fn save(&self, path: &Path) -> io::Result<()> {
        let folder = path.parent().unwrap_or(path);
        // A kill may have left the last one, with keys in it.
        let _ = fs::remove_file(folder.join(DRAFT));
        let mut draft = Builder::new().prefix(DRAFT).rand_bytes(0).tempfile_in(folder)?;
        draft.write_all(&serde_json::to_vec_pretty(self)?)?;
        draft.as_file().sync_all()?;
        draft.persist(path)?;
        sync_folder(folder)
    }

    /// Other names start afresh, as the failure may have been a mistyped one.
    pub(super) fn begin_attempt(&mut self, domains: &[String], now: SystemTime) {
        let earlier = self.failure.as_ref().filter(|it| it.domains == domains);
        self.failure = Some(Failure {
            domains: domains.to_vec(),
            cause: "the relay stopped in the middle of its last attempt".into(),
            count: earlier.map_or(1, |it| it.count.saturating_add(1)),
            at: seconds(now),
            not_before: 0,
        });
    }

    pub(super) fn end_attempt(
        &mut self,
        outcome: Result<(), String>,
        now: SystemTime,
        not_before: Option<SystemTime>,
    ) {
        let not_before = not_before.map_or(0, seconds);
        let attempt = self.failure.take().zip(outcome.err());
        self.failure =
            attempt.map(|(it, cause)| Failure { cause, at: seconds(now), not_before, ..it });
    }
}

pub(super) struct Certificate {
    pub(super) key: Arc<CertifiedKey>,
    names: Vec<String>,
    starts: SystemTime,
    pub(super) expires: SystemTime,
}

impl Certificate {
    pub(super) fn parse(pem: &str) -> Result<Self, String> {
        Self::read(pem.as_bytes())
            .ok_or_else(|| "the certificate is not a chain with its key".into())
    }

    fn read(pem: &[u8]) -> Option<Self> {
        let chain = CertificateDer::pem_slice_iter(pem).collect::<Result<_, _>>().ok()?;
        let private = PrivateKeyDer::from_pem_slice(pem).ok()?;
        let key = Arc::new(CertifiedKey::from_der(chain, private, &tls_provider()).ok()?);
        let (_, leaf) = x509_parser::parse_x509_certificate(key.cert.first()?).ok()?;
        let names = leaf.subject_alternative_name().ok()??.value.general_names.iter();
        let names = names.filter_map(|name| match name {
            GeneralName::DNSName(name) => Some(name.to_ascii_lowercase()),
            _ => None,
        });
        Some(Self {
            names: names.collect(),
            starts: time(leaf.validity.not_before.timestamp().max(0)),
            expires: time(leaf.validity.not_after.timestamp().max(0)),
            key: Arc::clone(&key),
        })
    }

    pub(super) fn covers(&self, domains: &[String]) -> bool {
        domains.iter().all(|domain| self.names.contains(domain))
    }

    /// With a third of its life left, however long the authority has made that.
    pub(super) fn renew_at(&self) -> SystemTime {
        self.expires - self.expires.duration_since(self.starts).unwrap_or_default() / 3
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The minutes at which a relay tries, if each attempt fails at once.
    fn attempts(is_restart: bool, not_before: Option<SystemTime>) -> Vec<u32> {
        let mut record =
            Record { version: VERSION, account: None, certificate: None, failure: None };
        let mut now = UNIX_EPOCH;
        let attempt = |_| {
            let began = seconds(now) / 60;
            record.begin_attempt(&["relay.test".into()], now);
            record.end_attempt(Err("no".into()), now, not_before);
            now = record.failure.as_ref().unwrap().retry_at(now, is_restart);
            began
        };
        (0..7).map(attempt).collect()
    }

    #[test]
    fn a_name_fails_at_most_five_times_in_an_hour_however_often_the_relay_restarts() {
        assert_eq!(attempts(false, None), [0, 1, 5, 21, 81, 321, 561]);
        assert_eq!(attempts(true, None), [0, 1, 5, 21, 41, 61, 81]);
    }

    #[test]
    fn no_restart_shortens_the_wait_that_the_authority_asked_for() {
        assert_eq!(attempts(true, Some(UNIX_EPOCH + 600 * MINUTE))[..3], [0, 600, 604]);
    }

    #[test]
    fn a_file_of_each_format_opens() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/acme/1.json");
        let record = Record::load(Path::new(path)).unwrap();
        let account =
            serde_json::from_value::<instant_acme::AccountCredentials>(record.account.unwrap());
        assert!(account.is_ok());
        let certificate = Certificate::parse(&record.certificate.unwrap()).unwrap();
        assert!(
            certificate.covers(&["localhost".into()]) && !certificate.covers(&["a.test".into()])
        );
        let life = certificate.expires.duration_since(certificate.starts).unwrap();
        assert_eq!(certificate.renew_at(), certificate.expires - life / 3);
        assert_eq!(record.failure.unwrap().count, 1);
    }
}
