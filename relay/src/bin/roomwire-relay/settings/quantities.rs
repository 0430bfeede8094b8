//! Counts, sizes and durations, as people type them.

use std::num::NonZeroUsize;
use std::time::Duration;

use super::kinds::{Kind, RawValue, ValueType, quoted};

/// A larger value is refused: it is surely a typo, and sums of such values could overflow.
const MOST_COUNT: u64 = u32::MAX as u64;
const MOST_BYTES: u64 = 1 << 44;
const MOST_THREADS: u64 = 1024;
const LONGEST: Duration = Duration::from_secs(3653 * 24 * 60 * 60);

const COUNT: &str = "a whole number, such as 1000";
const SIZE: &str = r#"a size, such as "64KiB", "1.5 MB" or a number of bytes"#;
const TIME: &str = r#"a duration with its unit, such as "500ms", "30s" or "2h""#;

pub(super) trait Integer: Copy + TryFrom<u64> + TryInto<u64> + ToString {}
impl Integer for u32 {}
impl Integer for u64 {}
impl Integer for usize {}

pub(super) fn count<T: Integer>() -> Kind<T> {
    let parse = |raw: &RawValue| parse_count(&scalar(raw, COUNT)?, MOST_COUNT);
    Kind::new("N", parse, |count| Some(count.to_string()))
}

pub(super) fn threads() -> Kind<Option<NonZeroUsize>> {
    let parse = |raw: &RawValue| {
        let threads = NonZeroUsize::new(parse_count(&scalar(raw, COUNT)?, MOST_THREADS)?);
        threads.map(Some).ok_or_else(|| "must be more than zero".into())
    };
    Kind::new("N", parse, |threads| threads.map(|threads| threads.to_string()))
}

pub(super) fn size<T: Integer>() -> Kind<T> {
    Kind::new("SIZE", |raw| parse_size(&scalar(raw, SIZE)?), show_size)
}

/// Bytes a second.
pub(super) fn rate<T: Integer>() -> Kind<T> {
    Kind::new("SIZE", |raw| parse_rate(&scalar(raw, SIZE)?), show_size)
}

/// A rate, or none.
pub(super) fn cap() -> Kind<Option<usize>> {
    let parse = |raw: &RawValue| match &scalar(raw, SIZE)? {
        text if text.eq_ignore_ascii_case("off") => Ok(None),
        text => parse_rate(text).map(Some),
    };
    Kind::new("SIZE", parse, |cap| cap.as_ref().map_or_else(|| Some(quoted("off")), show_size))
}

pub(super) fn duration() -> Kind<Duration> {
    let show = |time: &Duration| Some(quoted(humantime::format_duration(*time).to_string()));
    Kind::new("TIME", |raw| parse_duration(&scalar(raw, TIME)?), show)
}

/// The value's text, with plain spaces: text copied from a web page may have a no-break space before
/// its unit.
fn scalar(raw: &RawValue, expected: &str) -> Result<String, String> {
    match (raw.value_type, raw.items.last()) {
        (ValueType::Text | ValueType::Number, Some(text)) => {
            Ok(text.trim().replace(char::is_whitespace, " "))
        }
        _ => Err(raw.wrong_type(expected)),
    }
}

fn fit<T: Integer>(text: &str, value: u64, most: u64) -> Result<T, String> {
    let most = if T::try_from(most).is_ok() { most } else { u32::MAX.into() };
    let fitted = T::try_from(value).ok().filter(|_| value <= most);
    fitted.ok_or_else(|| format!("{text} is too much; the most is {most}"))
}

fn parse_count<T: Integer>(text: &str, most: u64) -> Result<T, String> {
    let count = text.replace('_', "").parse().map_err(|_| format!("{text:?} is not {COUNT}"))?;
    fit(text, count, most)
}

fn parse_size<T: Integer>(text: &str) -> Result<T, String> {
    // Refuse `64.000`: a number of bytes has no fraction, so the point is a thousands separator.
    let is_in_bytes = !text.contains(|c: char| c.is_alphabetic() && !matches!(c, 'b' | 'B'));
    let bytes = parse_size::parse_size(text).ok().filter(|_| !(is_in_bytes && text.contains('.')));
    fit(text, bytes.ok_or_else(|| format!("{text:?} is not {SIZE}"))?, MOST_BYTES)
}

fn parse_rate<T: Integer>(text: &str) -> Result<T, String> {
    let size = text.strip_suffix("/s").unwrap_or(text).trim_end();
    // Hosting providers quote bandwidth in bits, and reading that as bytes would be eight times off.
    if ["Kb", "Mb", "Gb", "bit", "bps"].iter().any(|bits| size.ends_with(bits)) {
        return Err(format!(
            r#"{text:?} looks like bits; give an eighth of it in bytes, as "10 MB""#
        ));
    }
    parse_size(size)
}

pub fn parse_duration(text: &str) -> Result<Duration, String> {
    // In lower case, or `5M` would be five months.
    match humantime::parse_duration(&text.to_lowercase()) {
        Ok(time) if time <= LONGEST => Ok(time),
        Ok(_) => Err(format!("{text} is too long; the most is 10 years")),
        Err(_) => Err(format!("{text:?} is not {TIME}")),
    }
}

fn show_size<T: Integer>(size: &T) -> Option<String> {
    const UNITS: [(&str, u64); 6] = [
        ("GiB", 1 << 30),
        ("GB", 1_000_000_000),
        ("MiB", 1 << 20),
        ("MB", 1_000_000),
        ("KiB", 1 << 10),
        ("kB", 1000),
    ];
    let bytes: u64 = (*size).try_into().ok()?;
    let unit = UNITS.iter().find(|(_, unit)| bytes >= *unit && bytes.is_multiple_of(*unit));
    Some(unit.map_or(bytes.to_string(), |(name, unit)| quoted(format!("{}{name}", bytes / unit))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_read_as_people_type_them() {
        for (text, bytes) in [
            ("64KiB", 65_536),
            ("64 kib", 65_536),
            ("64 kb", 64_000),
            ("64K", 64_000),
            ("1.5 MiB", 1_572_864),
            ("65_536", 65_536),
            ("128 B", 128),
        ] {
            assert_eq!(parse_size::<u64>(text), Ok(bytes), "{text}");
        }
        assert_eq!(parse_rate::<u64>("2 MB/s"), Ok(2_000_000));
    }

    #[test]
    fn a_size_that_could_be_misread_is_refused() {
        for text in ["", "-1", "64.000", "1,5 MB", "64,000", "lots", "64 KiB/s", "9 EB"] {
            assert!(parse_size::<u64>(text).is_err(), "{text}");
        }
        for text in ["100Mb", "100 Mbit/s", "100Mbps"] {
            assert!(parse_rate::<u64>(text).unwrap_err().contains("bits"), "{text}");
        }
        assert!(parse_size::<u32>("4GiB").unwrap_err().contains("the most is 4294967295"));
    }

    #[test]
    fn durations_read_as_people_type_them_and_need_a_unit() {
        for (text, millis) in [
            ("30s", 30_000),
            ("30 S", 30_000),
            ("1.5s", 1500),
            ("5M", 300_000),
            ("1m 30s", 90_000),
            ("2 minutes", 120_000),
            ("0", 0),
        ] {
            assert_eq!(parse_duration(text), Ok(Duration::from_millis(millis)), "{text}");
        }
        for text in ["", "30", "-1s", "1,5s", "0:30", "100 years"] {
            assert!(parse_duration(text).is_err(), "{text}");
        }
    }
}
