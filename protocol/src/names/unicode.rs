//! When two names, codes or passwords are the same. Keyboards, input methods and chat programs
//! spell one text in many ways that a reader cannot tell apart.

use icu_normalizer::ComposingNormalizerBorrowed;
use icu_properties::props::{
    BinaryProperty, Dash, DefaultIgnorableCodePoint, GraphemeExtend, JoinControl,
};

/// The form in which texts are compared. Letter case is kept.
///
/// It is Unicode's NFKC without invisible characters, with plain dashes and quotes, and with single
/// spaces between the words and none around them. It never has a line break.
pub fn fold(text: &str) -> String {
    let visible: String = text.chars().filter(|&sign| !is_invisible(sign)).collect();
    let normal = ComposingNormalizerBorrowed::new_nfkc().normalize(&visible);
    let plain: String = normal.chars().map(plain_punctuation).collect();
    single_spaced(&plain)
}

/// Whether two texts are the same to a reader.
pub fn same(one: &str, other: &str) -> bool {
    fold(one) == fold(other)
}

/// The form in which a name is shown: composed, and without stray spaces or invisible characters.
/// Those that shape their neighbours stay, as in emoji and in Persian.
pub fn tidy(name: &str) -> String {
    let shapes = |sign| GraphemeExtend::for_char(sign) || JoinControl::for_char(sign);
    let kept: String = name.chars().filter(|&sign| !is_invisible(sign) || shapes(sign)).collect();
    single_spaced(&ComposingNormalizerBorrowed::new_nfc().normalize(&kept))
}

fn is_invisible(sign: char) -> bool {
    !sign.is_ascii() && DefaultIgnorableCodePoint::for_char(sign)
}

/// Undoes the "smart punctuation" of phones and word processors.
fn plain_punctuation(sign: char) -> char {
    match sign {
        '\u{2018}' | '\u{2019}' | '\u{201a}' | '\u{2bc}' => '\'',
        '\u{201c}' | '\u{201d}' | '\u{201e}' => '"',
        _ if !sign.is_ascii() && Dash::for_char(sign) => '-',
        _ => sign,
    }
}

fn single_spaced(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
