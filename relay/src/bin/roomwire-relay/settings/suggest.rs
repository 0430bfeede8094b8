//! What a name that is no setting may have been meant as.

use super::{SPELLINGS, Spelling};

/// `name` is a dotted key, or a variable without its prefix.
pub(super) fn nearest(name: &str) -> Option<&'static Spelling> {
    let name = name.to_lowercase().replace('_', "-");
    let (whole, last) = (name.replace('.', "-"), name.rsplit('.').next()?);
    let distance = |spelling: &Spelling| {
        let misspelt = spelling.flags.iter().filter_map(|flag| typos(&whole, flag));
        // The right name in the wrong table, or in none.
        let own = spelling.key.rsplit('.').next()?.replace('_', "-");
        let misplaced = typos(last, &own).map(|typos| typos + 2);
        let cut_short = whole.len() > 4 && spelling.flags[0].starts_with(&whole);
        misspelt.chain(misplaced).chain(cut_short.then_some(5)).min()
    };
    let candidates = SPELLINGS.iter().filter_map(|spelling| Some((distance(spelling)?, spelling)));
    candidates.min_by_key(|&(distance, _)| distance).map(|(_, spelling)| spelling)
}

/// How many slips turn `meant` into `typed`, if that is few for its length.
pub(super) fn typos(typed: &str, meant: &str) -> Option<usize> {
    let most = (meant.len() / 4).clamp(1, 3);
    Some(strsim::osa_distance(typed, meant)).filter(|&typos| typos <= most)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn typos_and_misplaced_keys_find_their_setting() {
        for (typed, meant) in [
            ("lisen", "listen"),
            ("state-dir", "state_dir"),
            ("limit.rooms", "limits.rooms"),
            ("limits.payload", "limits.client.payload"),
            ("tls.state_dir", "state_dir"),
            ("tls.cert", "tls.certificate"),
            ("admin", "admin.listen"),
            ("TOKEN_SECRETS", "access.token_secrets"),
            ("CONNECTIONS", "limits.connections"),
        ] {
            assert_eq!(nearest(typed).map(|spelling| &*spelling.key), Some(meant), "{typed}");
        }
    }

    #[test]
    fn other_programs_variables_are_like_no_setting() {
        for name in ["SEED", "SEEDS", "BLESS", "WASM_TOOLCHAIN", "PORT", "SERVICE_HOST", ""] {
            assert!(nearest(name).is_none(), "{name}");
        }
    }
}
