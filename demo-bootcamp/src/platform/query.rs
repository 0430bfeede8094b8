//! A page's query string, as a command line.

/// Parses decoded pairs of key and value. A key that is given twice has its last value.
pub(super) fn parse<T: clap::Parser>(pairs: &[(String, String)]) -> Result<T, clap::Error> {
    // Or an error would send the player to a `--help` that a page does not have.
    let command = T::command().disable_help_flag(true);
    let flags = command.get_arguments().filter_map(|argument| {
        let flag = argument.get_long()?;
        let (_, value) = pairs.iter().rfind(|(key, _)| key == flag)?;
        match (argument.get_action().takes_values(), value.as_str()) {
            // What a form sends for a field left blank.
            (true, "") | (false, "0" | "false") => None,
            (true, _) => Some(format!("--{flag}={value}")),
            (false, _) => Some(format!("--{flag}")),
        }
    });
    let words: Vec<_> = [command.get_name().to_owned()].into_iter().chain(flags).collect();
    T::from_arg_matches(&command.try_get_matches_from(words)?)
}

#[cfg(test)]
mod tests {
    #[derive(Debug, Default, PartialEq, clap::Parser)]
    struct Options {
        #[arg(long)]
        name: Option<String>,
        #[arg(long)]
        bots: Option<u8>,
        #[arg(long)]
        trace: bool,
    }

    fn parse(pairs: &[(&str, &str)]) -> Result<Options, clap::Error> {
        super::parse(
            &pairs.iter().map(|&(key, value)| (key.into(), value.into())).collect::<Vec<_>>(),
        )
    }

    #[test]
    fn keys_are_flags_and_a_value_never_is() {
        let options = parse(&[("bots", "1"), ("name", "--bots=9"), ("trace", ""), ("bots", "3")]);
        let meant = Options { name: Some("--bots=9".into()), bots: Some(3), trace: true };
        assert_eq!(options.unwrap(), meant);
    }

    #[test]
    fn strange_keys_and_blank_values_are_ignored() {
        let pairs = [("utm_source", "chat"), ("help", ""), ("bots", ""), ("trace", "0")];
        assert_eq!(parse(&pairs).unwrap(), Options::default());
    }

    #[test]
    fn a_bad_value_is_named() {
        let error = parse(&[("bots", "many")]).unwrap_err().to_string();
        assert!(error.contains("'many'") && !error.contains("--help"), "{error}");
    }
}
