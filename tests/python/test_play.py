"""The Python client in a room with the Rust one."""

from contextlib import closing

import pytest

from harness import Link, PythonPlayer, Relay, RustPlayer, wait_until
from roomwire import ROOM, Event, Refused, Resumed, RoomwireError

FROM_PYTHON, FROM_RUST = 7, 8


@pytest.fixture
def relay():
    with closing(Relay()) as relay:
        yield relay


@pytest.fixture
def link(relay):
    with closing(Link(relay.url)) as link:
        yield link


@pytest.fixture
def rust(relay):
    with closing(RustPlayer(relay.url)) as rust:
        wait_until(lambda: rust.saw("joined"))
        yield rust


@pytest.fixture
def python(link, rust):
    with closing(PythonPlayer(link.url)) as python:
        python.play_until(lambda: python.room and rust.saw("actor_joined"))
        yield python


def python_says(python, *lines):
    for line in lines:
        python.raise_event(FROM_PYTHON, line)


def rust_says(rust, *lines):
    """Returns once the room has them, which their echoes show."""
    for line in lines:
        rust.do("event", code=FROM_RUST, data=line, to="all")
    wait_until(lambda: lines[-1] in rust.data(FROM_RUST))


def test_it_joins_and_each_sees_the_other(python, rust):
    assert python.room.master == rust.actor
    assert python.room.properties == {
        ROOM: {},
        rust.actor: {"name": "Ferris"},
        python.actor: {"name": "Ada"},
    }
    assert rust.saw("actor_joined") == [
        {"type": "actor_joined", "actor": python.actor, "props": {"name": "Ada"}}
    ]


def test_it_follows_others_coming_and_going(python, rust, relay):
    with closing(RustPlayer(relay.url)) as third:
        python.play_until(lambda: third.saw("joined") and third.actor in python.room.properties)
        assert python.room.properties[third.actor] == {"name": "Ferris"}
        rust.process.stdin.close()
        python.play_until(lambda: python.room.master == python.actor)
        assert set(python.room.properties) == {ROOM, python.actor, third.actor}


def test_properties_travel_both_ways(python, rust):
    python.set({"score": 3, "name": None})
    python.play_until(lambda: not python.pending and rust.saw("props"))
    assert python.room.properties[python.actor] == {"score": 3}
    assert rust.saw("props") == [
        {"type": "props", "target": python.actor, "props": {"score": 3, "name": None}}
    ]

    rust.do("set", target="room", props={"map": "dunes"})
    python.play_until(lambda: python.room.properties[ROOM])
    assert python.room.properties[ROOM] == {"map": "dunes"}


def test_events_travel_both_ways(python, rust):
    data = {"text": "héllo", "list": [1, -2, 0.1, None, True]}
    python_says(python, data)
    rust_says(rust, data)
    python.play_until(lambda: python.saw(Event) and rust.data(FROM_PYTHON))

    assert [(e.sender, e.code, e.data) for e in python.saw(Event)] == [(rust.actor, 8, data)]
    assert {"type": "event", "from": python.actor, "code": 7, "data": data} in rust.saw("event")


def test_a_cut_loses_and_doubles_nothing(python, rust, link):
    said_by_python, said_by_rust = [], []

    def both_say(phase):
        lines = [f"{phase} {n}" for n in range(5)]
        python_says(python, *lines)
        rust_says(rust, *lines)
        said_by_python.extend(lines)
        said_by_rust.extend(lines)

    def both_hear():
        python.play_until(lambda: said_by_rust[-1] in python.data(FROM_RUST))
        python.play_until(lambda: said_by_python[-1] in rust.data(FROM_PYTHON))
        python.play_until(lambda: not python.pending)

    for cut, direction in enumerate(["down", "up"], start=1):
        both_say(f"before cut {cut}")
        both_hear()

        # One side's events arrive but their acknowledgements do not. The other side's are lost.
        link.losing.add(direction)
        both_say(f"{direction} is lost")
        if direction == "down":
            python.play_until(lambda: said_by_python[-1] in rust.data(FROM_PYTHON))
            python.play_until(lambda: said_by_rust[-1].encode() in link.lost["down"])
            assert said_by_rust[-1] not in python.data(FROM_RUST)
        else:
            python.play_until(lambda: said_by_rust[-1] in python.data(FROM_RUST))
            assert said_by_python[-1] not in rust.data(FROM_PYTHON)
        assert len(python.pending) == 5

        link.cut()
        wait_until(lambda cut=cut: len(rust.saw("actor_inactive")) == cut)
        both_say(f"in gap {cut}")
        python.play_until(lambda cut=cut: len(python.saw(Resumed)) == cut)

        # The streams are ordered, so whatever is doubled comes ahead of these.
        both_say(f"after cut {cut}")
        both_hear()
        assert python.data(FROM_RUST) == said_by_rust
        assert rust.data(FROM_PYTHON) == said_by_python

    assert python.saw(Resumed) == [Resumed(complete=True)] * 2
    assert [line["actor"] for line in rust.saw("actor_returned")] == [python.actor] * 2
    assert len(rust.saw("actor_joined")) == 1


def test_results_that_a_cut_swallowed_come_after_the_resume(python, rust, link):
    link.losing.add("down")
    number = python.set({"map": "dunes"}, owner=ROOM, expect={"map": "harbour"})
    python.set({"score": 1})
    python.play_until(lambda: b"conflict" in link.lost["down"] and rust.saw("props"))
    link.cut()

    python.play_until(lambda: not python.pending)
    assert python.news == [Resumed(complete=True), Refused(number, "conflict")]
    assert python.room.properties[ROOM] == {}
    assert python.room.properties[python.actor]["score"] == 1


def test_a_join_whose_answer_is_lost_takes_one_seat(rust, link):
    with closing(PythonPlayer(link.url)) as python:
        python_says(python, "early")
        python.update()  # Connects and says hello, but does not read the welcome yet.
        wait_until(lambda: b"silence" in link.carried["down"])
        link.losing.add("down")
        python.play_until(lambda: rust.saw("actor_joined"))
        assert python.actor is None
        link.cut()

        python.play_until(lambda: python.room and rust.data(FROM_PYTHON))
        assert [line["actor"] for line in rust.saw("actor_joined")] == [python.actor]
        assert rust.data(FROM_PYTHON) == ["early"]


@pytest.mark.parametrize("link_is_cut", [False, True])
def test_an_overflow_ends_in_a_snapshot_and_the_unseen_cache(python, rust, link, link_is_cut):
    rust.do("event", code=FROM_RUST, data="seen", cache=True)
    python.play_until(lambda: python.saw(Event))
    if link_is_cut:
        link.cut()

    # More than the 4 MiB that this relay lets a seat leave unacknowledged.
    for _ in range(80):
        rust.do("event", code=9, data="x" * 60_000)
    rust.do("set", target="room", props={"map": "dunes"})
    rust.do("event", code=FROM_RUST, data="unseen", cache=True)
    rust_says(rust, "uncached")

    python.play_until(lambda: "unseen" in python.data(FROM_RUST))
    rust_says(rust, "live")
    python.play_until(lambda: "live" in python.data(FROM_RUST))
    assert python.data(FROM_RUST) == ["seen", "unseen", "uncached", "live"]
    # A link that stays up may have carried all of the flood before the relay dropped it.
    assert len(python.data(9)) < 80 or not link_is_cut
    assert python.room.properties[ROOM] == {"map": "dunes"}
    assert python.saw(Resumed) == ([Resumed(complete=False)] if link_is_cut else [])


def test_leaving_frees_the_seat(python, rust):
    python.leave()
    python.play_until(lambda: python.left and rust.saw("actor_left"))
    assert rust.saw("actor_left") == [
        {"type": "actor_left", "actor": python.actor, "reason": "left"}
    ]


def test_a_leave_whose_answer_is_lost_still_ends(python, rust, link):
    link.losing.add("down")
    python.leave()
    python.play_until(lambda: rust.saw("actor_left"))
    assert not python.left
    link.cut()
    python.play_until(lambda: python.left)
    assert python.saw(Resumed) == []


def test_a_kick_is_an_error(python, rust):
    rust.do("kick", actor=python.actor)
    with pytest.raises(RoomwireError) as error:
        python.play_until(lambda: False)
    assert error.value.code == "kicked"
