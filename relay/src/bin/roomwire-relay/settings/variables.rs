//! Tells a mistyped variable, which could leave the relay open, from another program's.

use super::suggest::{nearest, typos};
use super::{SPELLINGS, Spelling};

/// Names the settings file.
pub const CONFIG: &str = "ROOMWIRE_CONFIG";

/// Whoever puts one of these words in a variable's name means to restrict the relay.
const RESTRICTING: [&str; 12] = [
    "ACCESS", "APP", "APPS", "AUTH", "JWT", "ORIGIN", "ORIGINS", "PASSWORD", "SECRET", "SECRETS",
    "TLS", "TOKEN",
];

/// The setting that has this variable.
pub(super) fn find(name: &str) -> Option<&'static Spelling> {
    SPELLINGS.iter().find(|spelling| spelling.variables().any(|own| own == name))
}

/// For a variable that is no setting: the advice, if it seems to be meant as one.
pub(super) fn mistake(name: &str) -> Option<String> {
    let upper = name.to_uppercase().replace('-', "_");
    let (prefix, rest) = upper.split_once('_')?;
    if name == CONFIG || strsim::osa_distance(prefix, "ROOMWIRE") > 1 || is_service_link(rest) {
        return None;
    }
    if typos(rest.trim_end_matches("_FILE").trim_end_matches("_PATH"), "CONFIG").is_some() {
        return Some(format!("did you mean {CONFIG}?"));
    }
    if let Some(meant) = nearest(rest) {
        return Some(format!("did you mean {}?", meant.variable()));
    }
    let restricts = rest.split('_').any(|word| RESTRICTING.contains(&word));
    restricts.then(|| "`roomwire-relay --help` lists them all".into())
}

/// Kubernetes sets `NAME_SERVICE_HOST`, `NAME_SERVICE_PORT...` and `NAME_PORT...` for every service,
/// which may be called `roomwire` or `roomwire-auth`.
fn is_service_link(name: &str) -> bool {
    name.ends_with("SERVICE_HOST") || name.split('_').any(|word| word == "PORT")
}
