//! Checks a hello's app id and token against the relay's [`Access`].

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use roomwire_protocol::{Error, ErrorCode, names};
use serde_json::Value;

use crate::{Access, StartError};

/// A shorter secret could be found by trying, from any one token.
const SHORTEST_SECRET: usize = 32;

/// How far ahead of the relay's the clock of whoever mints tokens may be, in seconds.
const SKEW: f64 = 60.0;

/// The latest time that a token may name, in seconds. It is some 30,000 years away, and every time
/// since 2001 is a larger number when it is counted in milliseconds.
pub(crate) const LATEST: u64 = 999_999_999_999;

/// How many characters of a token's field a refusal quotes.
const QUOTED: usize = 80;

/// What an accepted token says.
#[derive(Clone, Debug)]
pub(crate) struct Claims {
    pub(crate) sub: String,
    pub(crate) exp: f64,
    pub(crate) room: Option<String>,
}

impl Claims {
    /// How long the token is still good for at `wall`, which is nothing once it has expired.
    pub(crate) fn time_left(&self, wall: Duration) -> Duration {
        let seconds = (self.exp - wall.as_secs_f64()).max(0.0);
        Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX)
    }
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

/// jsonwebtoken panics if a program links both of its backends and has chosen neither.
pub(crate) fn choose_crypto_provider() {
    let _ = jsonwebtoken::crypto::rust_crypto::DEFAULT_PROVIDER.install_default();
}

/// The error for a failed access check. It also logs the cause, for the operator.
pub(crate) fn unauthorized(why: impl Into<String>) -> Error {
    let why = why.into();
    tracing::info!(%why, "an access check failed");
    Error::new(ErrorCode::Unauthorized, why)
}

/// Judges hellos.
#[derive(Default)]
pub(crate) struct Authenticator {
    apps: Vec<String>,
    keys: Vec<DecodingKey>,
    audience: Option<String>,
    issuer: Option<String>,
}

impl Authenticator {
    pub(crate) fn new(access: &Access) -> Result<Self, StartError> {
        let mut keys = Vec::new();
        for secret in &access.token_secrets {
            let bad = |why| StartError::setting("access.token_secrets", why);
            check_secret(secret).map_err(bad)?;
            choose_crypto_provider();
            let key = DecodingKey::from_secret(secret.as_bytes());
            keys.push(key.map_err(|error| bad(error.to_string()))?);
        }
        for (name, value) in [
            ("access.token_audience", &access.token_audience),
            ("access.token_issuer", &access.token_issuer),
        ] {
            if value.is_some() && keys.is_empty() {
                let why = "with no secret the relay asks for no token; set access.token_secrets \
                           too (--token-secret-file)";
                return Err(StartError::setting(name, why));
            }
        }
        Ok(Self {
            apps: access.apps.clone(),
            keys,
            audience: access.token_audience.clone(),
            issuer: access.token_issuer.clone(),
        })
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
        let token = token.map(without_scheme).filter(|token| !token.is_empty());
        let token =
            token.ok_or_else(|| unauthorized("this relay needs a token; ask its operator"))?;
        let payload = self.verify(token).map_err(unauthorized)?;
        self.check_parties(&payload).map_err(unauthorized)?;
        read_claims(&payload, wall, app, longest_name).map(Some).map_err(unauthorized)
    }

    /// Checks the signature, and returns the payload.
    fn verify(&self, token: &str) -> Result<Value, String> {
        let algorithm = algorithm_of(token).ok_or(
            "the token is no JWT: that is three parts in base64url, with dots between them",
        )?;
        if algorithm != "HS256" {
            return Err(format!(
                "the token's algorithm is {}, and this relay takes only HS256",
                quote(&algorithm)
            ));
        }
        // The claims are checked in this file, by the relay's clock and with a cause for each.
        let mut validation = Validation::new(Algorithm::HS256);
        validation.required_spec_claims.clear();
        validation.validate_exp = false;
        validation.validate_aud = false;
        for key in &self.keys {
            let why = match jsonwebtoken::decode(token, key, &validation) {
                Ok(token) => return Ok(token.claims),
                Err(error) => match error.kind() {
                    ErrorKind::InvalidSignature => continue,
                    ErrorKind::Base64(_) => "the token is cut short, or not in unpadded base64url",
                    _ => "the token's header or payload is not the JSON that a JWT has",
                },
            };
            return Err(why.into());
        }
        Err("the token was not signed with this relay's secret".into())
    }

    /// Checks whom the token is for and from. A login service may sign for other services too.
    fn check_parties(&self, payload: &Value) -> Result<(), String> {
        let audience = &payload["aud"];
        match &self.audience {
            None if !audience.is_null() => {
                return Err(format!(
                    "the token's `aud` is {}, and this relay has no audience; if the token is \
                     meant for it, name that with --token-audience",
                    quote(audience)
                ));
            }
            Some(own) if !is_among(audience, own) => return Err(mismatch("aud", audience, own)),
            _ => {}
        }
        match &self.issuer {
            Some(own) if payload["iss"] != *own => Err(mismatch("iss", &payload["iss"], own)),
            _ => Ok(()),
        }
    }
}

/// Login services hand a token out as the value of an `Authorization` header.
fn without_scheme(token: &str) -> &str {
    match token.trim().split_once(char::is_whitespace) {
        Some((scheme, rest)) if scheme.eq_ignore_ascii_case("bearer") => rest.trim_start(),
        _ => token.trim(),
    }
}

/// The header's `alg`. jsonwebtoken cannot name one that it does not know, such as `none`.
fn algorithm_of(token: &str) -> Option<Value> {
    let [header, _, _] = token.splitn(4, '.').collect::<Vec<_>>()[..] else { return None };
    let header = BASE64_URL_SAFE_NO_PAD.decode(header.trim_end_matches('=')).ok()?;
    serde_json::from_slice::<Value>(&header).ok()?.get("alg").cloned()
}

fn read_claims(
    payload: &Value,
    wall: Duration,
    app: &str,
    longest_name: usize,
) -> Result<Claims, String> {
    let sub = name_in(payload, "sub")?.ok_or("the token has no `sub`, which names the user")?;
    if !(1..=longest_name).contains(&sub.len()) {
        return Err(format!("the token's `sub` must have 1 to {longest_name} bytes"));
    }
    let exp = time_in(payload, "exp")?.ok_or("the token has no `exp`, which says when it ends")?;
    if name_in(payload, "app")?.is_some_and(|only| !names::same(&only, app)) {
        return Err(format!("the token is not for the app id {app:?}"));
    }
    if time_in(payload, "nbf")?.is_some_and(|start| start > wall.as_secs_f64() + SKEW) {
        return Err("the token is not valid yet".into());
    }
    Ok(Claims { sub, exp, room: name_in(payload, "room")? })
}

/// A claim that is text. A whole number, such as a database's id, stands for its digits.
fn name_in(payload: &Value, claim: &str) -> Result<Option<String>, String> {
    /// From here on, two whole numbers can be the same float.
    const INEXACT: f64 = (1u64 << 53) as f64;
    let value = &payload[claim];
    match (value, value.as_f64()) {
        (Value::Null, _) => Ok(None),
        (Value::String(text), _) => Ok(Some(text.clone())),
        _ if value.is_i64() || value.is_u64() => Ok(Some(value.to_string())),
        (_, Some(float)) if float.fract() == 0.0 && float.abs() < INEXACT => {
            Ok(Some((float as i64).to_string()))
        }
        _ => Err(format!("the token's `{claim}` must be text, or a whole number of 64 bits")),
    }
}

fn time_in(payload: &Value, claim: &str) -> Result<Option<f64>, String> {
    match payload[claim].as_f64() {
        Some(time) if time > LATEST as f64 => Err(format!(
            "the token's `{claim}` looks like milliseconds; it must be in seconds since 1970"
        )),
        None if !payload[claim].is_null() => {
            Err(format!("the token's `{claim}` must be a number, of seconds since 1970"))
        }
        time => Ok(time),
    }
}

/// Whether an `aud`, which is one name or an array of them, has this one.
fn is_among(audience: &Value, own: &str) -> bool {
    match audience {
        Value::Array(names) => names.iter().any(|name| name == own),
        name => name == own,
    }
}

fn mismatch(claim: &str, found: &Value, wanted: &str) -> String {
    let found = if found.is_null() { "missing".into() } else { quote(found) };
    format!("the token's `{claim}` is {found}, and this relay needs {wanted:?}")
}

fn quote(value: &Value) -> String {
    value.to_string().chars().take(QUOTED).collect()
}
