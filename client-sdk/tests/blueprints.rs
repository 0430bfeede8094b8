//! Blueprints: what they build, how peers compare them, and how faults are reported.
#![cfg(feature = "blueprints")]

use std::collections::BTreeMap;
use std::fs;

use roomwire::blueprint::{BlueprintError, Blueprints, Components, Fault};
use roomwire::{Archetype, ArchetypeId};
use serde::Deserialize;
use serde::de::DeserializeOwned;

const CRATE: &str = r#"{
  "name": "crate",
  "components": {
    "sprite": "café.png",
    "health": 30,
    "body": { "mass": 2.5, "size": [1, 2] }
  }
}"#;

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
struct Body {
    #[serde(alias = "weight")]
    mass: f32,
    size: [u8; 2],
}

/// What each builder was given, in order.
type Log = Vec<String>;

fn components() -> Components<Log> {
    Components::new()
        .register("body", |log: &mut Log, body: Body| log.push(format!("{body:?}")))
        .register("health", |log, health: u32| log.push(health.to_string()))
        .register("sprite", |log, path: String| log.push(path))
}

fn game() -> Blueprints<Log> {
    Blueprints::new(components())
}

fn build(blueprints: &Blueprints<Log>, archetype: &Archetype) -> Log {
    let mut log = Log::new();
    blueprints.build(archetype, &mut log).unwrap();
    log
}

fn named(name: &str) -> String {
    CRATE.replace("crate", name)
}

fn with(components: &str) -> String {
    format!(r#"{{ "name": "thing", "components": {{ {components} }} }}"#)
}

fn digest(components: &str) -> u32 {
    let mut blueprints = Blueprints::<()>::new(Components::new().skip("sprite").skip("health"));
    blueprints.load("thing.json", with(components)).unwrap().digest.unwrap()
}

fn read<C: DeserializeOwned + Clone + Send + Sync + 'static>(value: &str) -> C {
    let mut blueprints = Blueprints::new(Components::new().register("c", Vec::<C>::push));
    let archetype = blueprints.load("thing.json", with(&format!(r#""c": {value}"#))).unwrap();
    let mut values = Vec::new();
    blueprints.build(&archetype, &mut values).unwrap();
    values.remove(0)
}

fn refusal(contents: impl AsRef<[u8]>) -> BlueprintError {
    let mut blueprints = game();
    let error = blueprints.load("bad.json", contents).unwrap_err();
    assert_eq!(error.file(), Some("bad.json"));
    assert_eq!(blueprints.archetypes(), []);
    error
}

#[track_caller]
fn assert_says(error: &BlueprintError, parts: &[&str]) {
    for part in parts {
        assert!(error.to_string().contains(part), "no {part:?} in: {error}");
    }
}

#[test]
fn a_receiver_builds_the_spawners_archetype_in_the_files_order() {
    let mut spawner = game();
    let mut receiver = game();
    spawner.load("crate.json", CRATE).unwrap();
    spawner.load("barrel.json", named("barrel")).unwrap();
    receiver.load("other/b.json", named("barrel")).unwrap();
    receiver.load("other/c.json", CRATE).unwrap();

    assert_eq!(spawner.archetypes(), receiver.archetypes());
    let archetype = spawner.archetype("crate").unwrap();
    assert_eq!(archetype.id(), ArchetypeId::of("crate"));
    for _ in 0..2 {
        let built = build(&receiver, &archetype);
        assert_eq!(built, ["café.png", "30", "Body { mass: 2.5, size: [1, 2] }"]);
    }
}

#[test]
fn a_host_that_skips_sprites_builds_the_rest_and_agrees_on_the_digest() {
    let archetype = game().load("crate.json", CRATE).unwrap();
    let mut host = Blueprints::new(components().skip("sprite").skip("body"));
    assert_eq!(host.load("crate.json", CRATE).unwrap(), archetype);
    assert_eq!(build(&host, &archetype), ["30"]);
}

#[test]
fn a_registry_can_be_shared_between_threads() {
    let mut blueprints = game();
    let archetype = blueprints.load("thing.json", with(r#""health": 7"#)).unwrap();
    let built = std::thread::scope(|s| s.spawn(|| build(&blueprints, &archetype)).join().unwrap());
    assert_eq!(built, ["7"]);
}

#[test]
fn values_are_read_into_the_usual_serde_shapes() {
    #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
    enum Shape {
        Point,
        Ball(u8),
        Line(i8, i8),
        Box { side: u8 },
    }
    #[derive(Clone, Debug, PartialEq, Deserialize)]
    #[serde(tag = "kind")]
    enum Tagged {
        Fire { heat: f32 },
    }
    #[derive(Clone, Debug, PartialEq, Deserialize)]
    struct Marker;
    #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
    struct Level(u16);

    assert_eq!(
        read::<Vec<Shape>>(r#"["Point", {"Ball": 1}, {"Line": [-1, 2]}, {"Box": {"side": 3}}]"#),
        [Shape::Point, Shape::Ball(1), Shape::Line(-1, 2), Shape::Box { side: 3 }]
    );
    assert_eq!(read::<Tagged>(r#"{"kind": "Fire", "heat": 2}"#), Tagged::Fire { heat: 2.0 });
    assert_eq!(read::<[Marker; 2]>("[null, {}]"), [Marker, Marker]);
    assert_eq!(read::<[Option<Level>; 2]>("[null, 4]"), [None, Some(Level(4))]);
    assert_eq!(read::<BTreeMap<Level, bool>>(r#"{"10": true}"#), [(Level(10), true)].into());
    assert_eq!(read::<BTreeMap<Shape, char>>(r#"{"Point": "x"}"#), [(Shape::Point, 'x')].into());
    assert_eq!(read::<Body>(r#"{"weight": 3}"#), Body { mass: 3.0, size: [0, 0] });
    assert_eq!(read::<(u64, i64)>("[18446744073709551615, -9223372036854775808]"), (!0, i64::MIN));
}

#[test]
fn a_whole_number_fits_integers_and_floats_however_it_is_spelled() {
    assert_eq!(read::<(u8, u8, f32)>("[1.0, 1e2, 3]"), (1, 100, 3.0));
}

#[test]
fn the_digest_is_the_same_in_every_release() {
    let components = r#"
        "sprite": {
            "é": "\u00e9\n",
            "c": [0.5, 1e30, 2.2250738585072011e-308],
            "b": [-3, -0.0, 1e2, 18446744073709551615],
            "a": [null, true, false]
        },
        "health": 30"#;
    let canonical = "{s6:sprite{s1:a[ntf]s1:b[i-3;i0;i100;i18446744073709551615;]\
        s1:c[d3fe0000000000000d46293e5939a08cead000fffffffffffff]s2:és3:é\n}s6:healthi30;}";
    assert_eq!(digest(components), 0x2609_e273);
    assert_eq!(digest(components), ArchetypeId::of(canonical).0, "both are FNV-1a");
}

#[test]
fn spelling_does_not_change_the_digest() {
    assert_eq!(
        digest(r#""sprite":{"a":1,"b":[0.25,"x/"],"c":0}"#),
        digest("\"sprite\" :\r\n\t{ \"c\": -0, \"b\": [ 25E-2, \"\\u0078\\/\" ], \"a\": 1.0 }")
    );
}

#[test]
fn any_change_of_meaning_changes_the_digest() {
    let mut digests = [
        r#""health": 1, "sprite": [1, 2]"#,
        r#""sprite": [1, 2], "health": 1"#,
        r#""health": 1, "sprite": [2, 1]"#,
        r#""health": 1, "sprite": [12]"#,
        r#""health": 1, "sprite": [[1], 2]"#,
        r#""health": 1"#,
        r#""sprite": 1"#,
        r#""health": "1""#,
        r#""health": 1.0000001"#,
        r#""health": 9007199254740992"#,
        r#""health": 9007199254740993"#,
    ]
    .map(digest);
    digests.sort_unstable();
    assert!(digests.windows(2).all(|pair| pair[0] != pair[1]), "{digests:x?}");
}

#[test]
fn files_saved_on_windows_load_the_same() {
    let mut plain = game();
    let archetype = plain.load("crate.json", CRATE).unwrap();
    let marked = format!("\u{feff}{}\r\n", CRATE.replace('\n', "\r\n"));
    let utf16 = |bytes: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(bytes).collect();
    for contents in [marked.clone().into_bytes(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)]
    {
        let mut windows = game();
        assert_eq!(windows.load("crate.json", contents).unwrap(), archetype);
        assert_eq!(build(&windows, &archetype), build(&plain, &archetype));
    }
}

#[test]
fn other_encodings_are_told_to_use_utf8() {
    let latin1: Vec<u8> = CRATE.chars().map(|c| c as u8).collect();
    assert_says(&refusal(latin1), &["bad.json:4:19: ", "save it as UTF-8"]);
    let unmarked: Vec<u8> = with("").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert!(matches!(refusal(unmarked).fault(), Fault::Encoding));
    assert!(matches!(refusal([0xff, 0xfe, b'{']).fault(), Fault::Encoding));
}

#[test]
fn bad_json_is_reported_at_the_line_and_column_that_an_editor_shows() {
    for (text, line, column) in [
        (CRATE.replace(".png\",", ".png\" 1,"), 4, 26),
        (CRATE.replace("30,", "30, // hit points").replace('\n', "\r\n"), 5, 19),
        (CRATE.replace("[1, 2]", "[1, 2,]"), 6, 42),
        (CRATE.replace("café", r"\udc00"), 4, 21),
        (format!("{CRATE}\n{CRATE}"), 9, 1),
        ("\u{feff}{ name: 1 }".to_owned(), 1, 3),
        ("{\n  \"name\": \"crate\"\n".to_owned(), 2, 18),
    ] {
        let error = refusal(text);
        assert!(matches!(error.fault(), Fault::Syntax { .. }), "{error}");
        assert_eq!(
            error.position().map(|at| (at.line, at.column)),
            Some((line, column)),
            "{error}"
        );
    }
}

#[test]
fn comments_and_trailing_commas_are_called_what_they_are() {
    assert_says(&refusal(format!("// a crate\n{CRATE}")), &["comments are not allowed"]);
    assert_says(&refusal(with(r#""health": 1,"#)), &["remove the comma"]);
}

#[test]
fn a_file_cut_off_anywhere_is_refused() {
    for length in 0..CRATE.len() {
        assert!(refusal(&CRATE.as_bytes()[..length]).position().is_some());
    }
}

#[test]
fn a_wrong_value_names_its_place_component_and_cause() {
    for (from, to, place, component, cause) in [
        ("30", "\"30\"", ":5:15: ", "health", "expected u32"),
        ("30", "null", ":5:15: ", "health", "found null"),
        ("30", "30.5", ":5:15: ", "health", "30.5"),
        ("[1, 2]", "[1, 256]", ":6:40: ", "body", "256"),
        ("[1, 2]", "[1, 2, 3]", ":6:36: ", "body", "length 3"),
        ("2.5", "1e39", ":6:23: ", "body", "too large for f32"),
        ("mass", "mas", ":6:15: ", "body", "unknown field `mas`"),
    ] {
        let error = refusal(CRATE.replace(from, to));
        assert!(matches!(error.fault(), Fault::WrongValue { .. }), "{error}");
        assert_says(&error, &[place, component, cause]);
    }
}

#[test]
fn an_unknown_component_is_reported_with_the_known_ones() {
    let error = refusal(CRATE.replace("health", "helth"));
    assert!(matches!(error.fault(), Fault::UnknownComponent { .. }));
    assert_says(&error, &["bad.json:5:5: ", "\"helth\"", r#"["body", "health", "sprite"]"#]);
}

#[test]
fn a_duplicate_key_is_refused_at_any_depth() {
    for (from, to) in [("components", "name"), ("body", "health"), ("size", "mass")] {
        let error = refusal(CRATE.replace(from, to));
        assert!(matches!(error.fault(), Fault::DuplicateKey { key, .. } if key == to), "{error}");
    }
}

#[test]
fn a_file_of_another_shape_is_told_what_is_amiss() {
    let deep = format!(r#""sprite": {}{}"#, "[".repeat(10_000), "]".repeat(10_000));
    for (text, says) in [
        (" \n", "is empty"),
        ("[]", "one object"),
        (r#"{"components": {}}"#, r#""name" is missing"#),
        (r#"{"name": "a"}"#, r#""components" is missing"#),
        (r#"{"name": 1, "components": {}}"#, "not a string"),
        (r#"{"name": "a", "components": []}"#, "not an object"),
        (r#"{"name": "a", "components": {}, "health": 1}"#, r#"1:33: unknown key "health""#),
        (&with(r#""health": 1e999"#), "1e999 is too large"),
        (&named("crate "), "outer spaces"),
        (&named(r"cr\u0000ate"), "control characters"),
        (&with(&deep), "more than 64 deep"),
    ] {
        assert_says(&refusal(text), &[says]);
    }
}

#[test]
fn a_name_has_1_to_128_bytes() {
    let longest = "é".repeat(64);
    assert_eq!(game().load("long.json", named(&longest)).unwrap().name, longest);
    assert!(matches!(
        refusal(named(&(longest + "x"))).fault(),
        Fault::NameLength { bytes: 129, .. }
    ));
    assert!(matches!(refusal(named("")).fault(), Fault::NameLength { bytes: 0, .. }));
}

#[test]
fn a_second_file_with_the_same_name_is_refused_and_the_first_stays() {
    let mut blueprints = game();
    let first = blueprints.load("a.json", with(r#""health": 1"#)).unwrap();
    let error = blueprints.load("b.json", with(r#""health": 2"#)).unwrap_err();
    assert!(matches!(error.fault(), Fault::DuplicateName { .. }));
    assert_says(&error, &["a.json", "b.json", "\"thing\""]);
    assert_eq!(build(&blueprints, &first), ["1"]);
}

#[test]
fn names_with_the_same_id_are_never_taken_for_each_other() {
    assert_eq!(ArchetypeId::of("liquid"), ArchetypeId::of("costarring"));
    let mut blueprints = game();
    blueprints.load("a.json", named("liquid")).unwrap();

    let error = blueprints.load("b.json", named("costarring")).unwrap_err();
    assert!(matches!(error.fault(), Fault::IdCollision { .. }));
    assert_says(&error, &["a.json", "b.json", "liquid", "costarring"]);

    let error = blueprints.build(&"costarring".into(), &mut Log::new()).unwrap_err();
    assert!(matches!(error.fault(), Fault::UnknownArchetype { .. }));
}

#[test]
fn an_unknown_archetype_is_reported_with_the_known_ones() {
    let mut blueprints = game();
    blueprints.load("crate.json", CRATE).unwrap();
    assert_says(&blueprints.archetype("barrel").unwrap_err(), &["\"barrel\"", "[\"crate\"]"]);
}

#[test]
fn a_peers_different_blueprint_builds_nothing_and_names_the_local_file() {
    let theirs = game().load("theirs.json", CRATE.replace("30", "31")).unwrap();
    let mut blueprints = game();
    blueprints.load("ours.json", CRATE).unwrap();

    let mut log = Log::new();
    let error = blueprints.build(&theirs, &mut log).unwrap_err();
    assert!(matches!(error.fault(), Fault::DigestMismatch { .. }));
    assert_says(&error, &["ours.json", "\"crate\""]);
    assert!(log.is_empty());
}

#[test]
fn an_archetype_with_no_digest_is_built_by_name() {
    let mut blueprints = game();
    blueprints.load("thing.json", with(r#""health": 1"#)).unwrap();
    assert_eq!(build(&blueprints, &Archetype::new("thing")), ["1"]);
}

#[test]
fn a_folder_loads_its_json_files_in_order_and_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    for (file, name) in [("b.JSON", "two"), ("c.json", "three"), ("a.json", "one")] {
        fs::write(folder.path().join(file), named(name)).unwrap();
    }
    for litter in ["._a.json", ".#a.json", "#a.json", "~$a.json", "a.json~", "a.json.bak", "a.md"] {
        fs::write(folder.path().join(litter), "litter").unwrap();
    }
    fs::create_dir(folder.path().join("old.json")).unwrap();

    let loaded = game().load_folder(folder.path()).unwrap();
    assert_eq!(loaded.iter().map(|a| &a.name).collect::<Vec<_>>(), ["one", "two", "three"]);
}

#[test]
fn a_folder_with_one_bad_file_loads_nothing_until_it_is_mended() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("a.json"), named("one")).unwrap();
    fs::write(folder.path().join("b.json"), CRATE).unwrap();
    let mut blueprints = game();
    let before = [blueprints.load("crate.json", CRATE).unwrap()];

    assert_says(&blueprints.load_folder(folder.path()).unwrap_err(), &["b.json"]);
    assert_eq!(blueprints.archetypes(), before);

    fs::write(folder.path().join("b.json"), named("two")).unwrap();
    assert_eq!(blueprints.load_folder(folder.path()).unwrap().len(), 2);
}

#[test]
fn a_wrong_path_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let missing = folder.path().join("missing");
    let errors =
        [game().load_file(&missing).unwrap_err(), game().load_folder(&missing).unwrap_err()];
    for error in errors {
        assert!(matches!(error.fault(), Fault::Unreadable { .. }));
        assert_eq!(error.file(), missing.to_str());
    }
    let error = game().load_folder(folder.path()).unwrap_err();
    assert!(matches!(error.fault(), Fault::EmptyFolder));
    assert_eq!(error.file(), folder.path().to_str());
}
