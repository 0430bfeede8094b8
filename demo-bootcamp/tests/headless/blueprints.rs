//! Things that are only a file.

use std::rc::Rc;

use glam::Vec3;
use roomwire::blueprint::BlueprintError;
use roomwire_bootcamp::draw;
use roomwire_bootcamp::net::objects::Networked;
use roomwire_bootcamp::net::wire::Record;
use roomwire_bootcamp::sim::{Catalog, Down, Placement};

use crate::table::{SECOND, Table, entry};
use crate::yard::{EAST, OPEN};

/// The one JSON block of the recipes, so that what a reader copies is what is tested.
fn recipe() -> &'static str {
    let page = include_str!("../../../docs/bootcamp-recipes.md");
    page.split_once("```json").unwrap().1.split_once("```").unwrap().0.trim_start()
}

fn with_file(text: &str) -> Result<Catalog, BlueprintError> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("gong.json"), text).unwrap();
    Catalog::load(draw::components(), Some(folder.path()))
}

#[test]
fn a_new_kind_of_target_slides_breaks_scores_and_comes_back_for_everyone() {
    let mut table = Table::of(&[]);
    table.catalog = Rc::new(with_file(recipe()).unwrap());
    for name in ["Ada", "Bob"] {
        table.seat(entry(name));
    }
    table.desks[0].stand(-OPEN, 0.0);
    table.desks[1].stand(OPEN, EAST);
    table.run(SECOND);

    let gong = |table: &Table, desk: usize| {
        let desk = &table.desks[desk];
        let id = desk.room().object_with_key("gong/0").unwrap().id();
        let mut props = desk.game.sim.world.query::<(&Networked, &Placement, Option<&Down>)>();
        props
            .iter()
            .find(|(of, ..)| of.0 == id)
            .map(|(_, at, down)| (at.position, down.is_some()))
            .unwrap()
    };
    let first = gong(&table, 1).0;
    table.until(|table| gong(table, 1).0.distance(first) > 1.0);
    assert!(gong(&table, 0).0.distance(gong(&table, 1).0) < 0.1);
    table.until(|table| {
        let (at, is_down) = gong(table, 1);
        table.desks[1].look_at(at + Vec3::Y * 1.2);
        table.desks[1].intent.fire = !is_down;
        is_down
    });
    let record: Record = table.desks[1].of("Bob");
    assert_eq!((record.score, record.kills), (5, 0));
    table.until(|table| gong(table, 0).1);
    table.until(|table| !gong(table, 0).1 && !gong(table, 1).1);
}

#[test]
fn a_player_with_other_blueprints_is_told() {
    let mut table = Table::of(&["Ada"]);
    table.catalog = Rc::new(with_file(recipe()).unwrap());
    table.seat(entry("Bob"));
    assert!(table.desks[1].chat().iter().any(|line| line.contains("blueprints differ")));
    assert!(!table.desks[0].chat().iter().any(|line| line.contains("blueprints differ")));
}

#[test]
fn a_bad_value_is_named_with_its_line() {
    for (component, cause) in [
        (r#""health": { "full": 0, "returns_after": 1 }"#, "nonzero"),
        (r#""slide": { "by": [1, 0, 0], "period": 0 }"#, "0 is not from 0.001"),
        (r#""placed": [{ "at": [0, 0, 999] }]"#, "from -320 to 320"),
        (r#""placed": [{ "at": [0, 0, 0], "turn": 45 }]"#, "multiple of 90"),
        (r#""collider": { "layers": ["glass"], "solids": [] }"#, "scenery"),
        (r##""model": [{ "size": [1, -1, 1], "colour": "#ff0000" }]"##, "-1 is not from"),
        (r#""model": [{ "size": [1, 1, 1], "colour": "red" }]"#, "not a colour"),
    ] {
        let file = format!("{{ \"name\": \"gong\",\n\"components\": {{\n{component} }} }}");
        let error = with_file(&file).err().expect(component).to_string();
        assert!(error.contains("gong.json:3:") && error.contains(cause), "{error}");
    }
}
