//! The tutorial's blocks compile as doctests. This keeps them the example's own code.

const TUTORIAL: &str = include_str!("../../../docs/arena.md");

const SOURCES: [&str; 3] = [
    include_str!("../../../client-sdk/examples/arena/rules/fighter.rs"),
    include_str!("../../../client-sdk/examples/arena/rules/level.rs"),
    include_str!("../../../client-sdk/examples/arena/rules/mod.rs"),
];

#[test]
fn what_the_tutorial_quotes_is_in_the_example() {
    let [tutorial, source] = [TUTORIAL, &SOURCES.concat()].map(|text| text.replace('\r', ""));
    let blocks = tutorial.split("```rust\n").skip(1).filter_map(|rest| rest.split("\n```").next());
    let quoted: Vec<_> = blocks
        .flat_map(|block| block.split("\n\n"))
        .filter(|item| item.starts_with("///"))
        .collect();
    assert!(quoted.len() >= 10, "{}", quoted.len());
    for item in quoted {
        assert!(source.contains(item), "the example no longer has this:\n{item}");
    }
}
