//! Which links may open a room.

use roomwire_bootcamp::session::Plan;

#[test]
fn a_link_opens_a_room_by_name_and_never_under_a_code_however_it_is_mistyped() {
    let creates = |room| Plan::follow("localhost", room, "Ada").creates.is_some();
    for code in [
        "K7WQ4M",
        "k7w-q4m",
        "k7wq4o",
        "k7eq4m",
        "K7WQ4",
        "K7WQ4MM",
        "K7WO4N",
        "K7WQ4M).",
        "K7W\u{a0}Q4M\n",
    ] {
        assert!(!creates(code), "{code}");
    }
    for name in ["", "K7", "bootcamp", "match", "friday", "LOBBY", "room 2"] {
        assert!(creates(name), "{name}");
    }
}
