//! Checks a hello's app id and token against the relay's [`Access`].

use std::time::Duration;

use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use roomwire_protocol::{Error, ErrorCode, names};
use serde::{Deserialize, Serialize};

use crate::{Access, StartError};

/// A shorter secret could be found by trying, from any one token.
const SHORTEST_SECRET: usize = 32;

/// How far ahead of the relay's the clock of whoever mints tokens may be, in seconds.
const SKEW: f64 = 60.0;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Claims {
    pub(crate) sub: String,
    #[serde(serialize_with = "whole_seconds")]
    pub(crate) exp: f64,
    #[serde(skip_serializing)]
    pub(crate) nbf: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) app: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) room: Option<String>,
}

fn whole_seconds<S: serde::Serializer>(time: &f64, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_u64(time.ceil() as u64)
}

pub(crate) fn check_secret(secret: &str) -> Result<(), String> {
    match secret.len() {
        SHORTEST_SECRET.. => Ok(()),
        len => Err(format!(
            "a secret of {len} bytes can be guessed; use at least {SHORTEST_SECRET}, \
             as from `openssl rand -hex 32`"
        )),
    }
}

pub(crate) fn unauthorized(why: impl Into<String>) -> Error {
    Error::new(ErrorCode::Unauthorized, why)
}

impl Claims {
    /// How long the token is still good for at `wall`, which is nothing once it has expired.
    pub(crate) fn time_left(&self, wall: Duration) -> Duration {
        let seconds = (self.exp - wall.as_secs_f64()).max(0.0);
        Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX)
    }
}

/// Judges hellos.
#[derive(Default)]
pub(crate) struct Gate {
    apps: Vec<String>,
    keys: Vec<DecodingKey>,
}

impl Gate {
    pub(crate) fn new(access: &Access) -> Result<Self, StartError> {
        let key = |secret: &String| {
            check_secret(secret).map_err(|why| StartError::setting("access.token_secrets", why))?;
            Ok(DecodingKey::from_secret(secret.as_bytes()))
        };
        let keys = access.token_secrets.iter().map(key).collect::<Result<_, _>>()?;
        Ok(Self { apps: access.apps.clone(), keys })
    }

    /// Returns what the token says, if the relay asks for one. Its expiry is left to the caller.
    pub(crate) fn check(
        &self,
        wall: Duration,
        app: &str,
        token: Option<&str>,
        longest_name: usize,
    ) -> Result<Option<Claims>, Error> {
        if !self.apps.is_empty() && !self.apps.iter().any(|known| names::same(known, app)) {
            return Err(unauthorized(format!("this relay does not serve the app id {app:?}")));
        }
        if self.keys.is_empty() {
            return Ok(None);
        }
        let token =
            token.ok_or_else(|| unauthorized("this relay needs a token; ask its operator"))?;
        let claims = self.verify(token.trim())?;
        let why = if !(1..=longest_name).contains(&claims.sub.len()) {
            format!("the token's `sub` must have 1 to {longest_name} bytes")
        } else if claims.app.as_ref().is_some_and(|only| !names::same(only, app)) {
            format!("the token is not for the app id {app:?}")
        } else if claims.nbf.is_some_and(|start| start > wall.as_secs_f64() + SKEW) {
            "the token is not valid yet".into()
        } else {
            return Ok(Some(claims));
        };
        Err(unauthorized(why))
    }

    fn verify(&self, token: &str) -> Result<Claims, Error> {
        let mut validation = Validation::new(Algorithm::HS256);
        validation.required_spec_claims.clear();
        (validation.validate_exp, validation.validate_aud) = (false, false);
        for key in &self.keys {
            return match jsonwebtoken::decode(token, key, &validation).map_err(|e| e.into_kind()) {
                Ok(token) => Ok(token.claims),
                Err(ErrorKind::InvalidSignature) => continue,
                Err(_) => Err(unauthorized(
                    "the token is no JWT signed with HS256, with the text `sub` and the number `exp`",
                )),
            };
        }
        Err(unauthorized("the token was not signed with this relay's secret"))
    }
}
