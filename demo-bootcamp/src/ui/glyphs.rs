//! The game's typeface, as pen strokes on a grid.
//!
//! Each word of a glyph is one stroke, and each pair of characters in it one point: x from 0 to 9,
//! and y from `c` (-3) through `0` (the baseline) and `7` (small letters) to `A` (capitals).

use glam::{Vec2, vec2};

#[rustfmt::skip]
const GLYPHS: &[(char, &str)] = &[
    ('A', "003A60 1353"), ('B', "000A5A69675606 5665615000"), ('C', "695A1A0901105061"),
    ('D', "000A4A68624000"), ('E', "5A0A0050 0545"), ('F', "5A0A00 0545"),
    ('G', "695A1A09011050616535"), ('H', "000A 606A 0565"), ('I', "000A"), ('J', "5A5140100102"),
    ('K', "000A 6A2505 2560"), ('L', "0A0050"), ('M', "000A438A80"), ('N', "000A606A"),
    ('O', "1A5A6961501001091A"), ('P', "000A5A69655404"), ('Q', "1A5A6961501001091A 426b"),
    ('R', "000A5A69665505 3560"), ('S', "695A1A090615556461501001"), ('T', "0A6A 3A30"),
    ('U', "0A011050616A"), ('V', "0A306A"), ('W', "0A2047608A"), ('X', "006A 0A60"),
    ('Y', "0A346A 3430"), ('Z', "0A6A0060"),
    ('a', "17475650 541403011050"), ('b', "0A004051564707"), ('c', "5647170601104051"),
    ('d', "5A501001061757"), ('e', "045456471706011050"), ('f', "4A2A1910 0747"),
    ('g', "1c4c5b571706011050"), ('h', "0A00 07475650"), ('i', "0007 0A0A"), ('j', "0c1c2b27 2A2A"),
    ('k', "000A 572404 2450"), ('l', "0A0110"), ('m', "0007778680 4740"), ('n', "0007475650"),
    ('o', "174756514010010617"), ('p', "0c074756514000"), ('q', "5c571706011050"),
    ('r', "0007 052747"), ('s', "564717060514435251401001"), ('t', "19112040 0747"),
    ('u', "0701105057"), ('v', "073067"), ('w', "0720466087"), ('x', "0057 0750"),
    ('y', "07011050 575b4c1c"), ('z', "07570050"),
    ('0', "1A4A5951401001091A"), ('1', "183A30 1050"), ('2', "091A4A5956020050"),
    ('3', "091A4A59574626 465551401001"), ('4', "404A040353"), ('5', "5A0A06465551401001"),
    ('6', "4A2A0801104051554606"), ('7', "0A5A5820"), ('8', "1A4A5957461607091A 1605011040515546"),
    ('9', "103052594A1A09051454"),
    ('!', "0A03 0000"), ('"', "0A08 3A38"), ('#', "1029 4059 0363 0666"),
    ('$', "695A1A090615556461501001 3B3a"), ('%', "007A 0A2A27070A 5373705053"),
    ('&', "6016192A3A49470301104064"), ('\'', "0A08"), ('(', "2B08022a"), (')', "0B28220a"),
    ('*', "2925 0846 0648"), ('+', "0565 3238"), (',', "11100b"), ('-', "0444"), ('.', "0000"),
    ('/', "0a4B"), (':', "0000 0606"), (';', "11100b 1616"), ('<', "580552"), ('=', "0353 0757"),
    ('>', "085502"), ('?', "091A4A59572523 2020"), ('@', "563625233282887919080a1b6b 5652"),
    ('[', "2B0B0a2a"), ('\\', "0B4a"), (']', "0B2B2a0a"), ('^', "072A47"), ('_', "0b6b"),
    ('`', "0A28"), ('{', "3B2B1A160514102a3a"), ('|', "0B0b"), ('}', "0B1B2A263524201a0a"),
    ('~', "041525445465"), ('ı', "0007"), ('ß', "00091A4A59573664624020"), ('·', "0505"),
    ('¡', "0c04 0707"), ('¿', "5b4c1c0b003234 3737"), ('±', "0666 3339 0060"),
    ('æ', "177786841403011080 4740"), ('Æ', "004A8A 4A4080 2474"), ('Ł', "1A1060 0447"),
    ('ø', "174756514010010617 0057"), ('Ø', "1A5A6961501001091A 006A"), ('ł', "1A10 0427"),
];

/// Letters with a mark, the letters under them, and the mark: its middle at x = 2, from y = 0 up.
#[rustfmt::skip]
const MARKED: &[(&str, &str, &str)] = &[
    ("ÁĆÉÍŃÓŚÚÝŹáćéíńóśúýź", "ACEINOSUYZaceınosuyz", "2031"),
    ("ÀÈÌÒÙàèìòù", "AEIOUaeıou", "1120"),
    ("ÂÊÎÔÛâêîôû", "AEIOUaeıou", "002140"),
    ("ČĚŇŘŠŽčěňřšž", "CENRSZcenrsz", "012041"),
    ("ÄËÏÖÜäëïöüÿ", "AEIOUaeıouy", "0101 4141"),
    ("ÃÑÕãñõ", "ANOano", "00113041"),
    ("ÅŻåż", "AZaz", "2121"),
    ("ÇĄĘŞçąęş", "CAEScaes", "202b1c"),
];

/// A character's strokes and its width, or `None` if the typeface lacks it.
pub(super) fn strokes(character: char) -> Option<(Vec<Vec<Vec2>>, f32)> {
    if let Some((_, path)) = GLYPHS.iter().find(|&&(known, _)| known == character) {
        let strokes = read(path, Vec2::ZERO);
        let width = strokes.iter().flatten().fold(0.0, |widest, point| point.x.max(widest));
        return Some((strokes, width));
    }
    MARKED.iter().find_map(|(marked, plain, mark)| {
        let (_, letter) =
            marked.chars().zip(plain.chars()).find(|&(known, _)| known == character)?;
        let (mut strokes, width) = strokes(letter)?;
        let height = match letter {
            _ if mark.ends_with('c') => 0.0,
            'A'..='Z' => 12.0,
            _ => 9.3,
        };
        strokes.extend(read(mark, vec2(width / 2.0 - 2.0, height)));
        Some((strokes, width))
    })
}

fn read(path: &str, origin: Vec2) -> Vec<Vec<Vec2>> {
    let number = |digit: u8| match digit {
        b'a'..=b'c' => -f32::from(digit - b'a' + 1),
        b'A'..=b'B' => f32::from(digit - b'A' + 10),
        _ => f32::from(digit - b'0'),
    };
    let point = |pair: &[u8]| origin + vec2(number(pair[0]), number(pair[1]));
    path.split(' ').map(|stroke| stroke.as_bytes().chunks(2).map(point).collect()).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn all_of_ascii_and_every_marked_letter_can_be_drawn() {
        let marked = super::MARKED.iter().flat_map(|(marked, ..)| marked.chars());
        let listed = super::GLYPHS.iter().map(|&(character, _)| character);
        for character in ('!'..='~').chain(marked).chain(listed) {
            let (strokes, _) = super::strokes(character).unwrap_or_else(|| panic!("{character}"));
            assert!(strokes.iter().all(|stroke| stroke.len() >= 2), "{character}");
        }
    }
}
