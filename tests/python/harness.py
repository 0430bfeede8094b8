"""What the tests start: the relay, the Rust client, and a link that can be cut."""

import json
import os
import socket
import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path

import pytest

from roomwire import Client, Event

REPOSITORY = Path(__file__).resolve().parents[2]
DEADLINE = 20


def wait_until(condition, step=lambda: time.sleep(0.005)):
    deadline = time.monotonic() + DEADLINE
    while not condition():
        assert time.monotonic() < deadline, f"the condition did not hold within {DEADLINE} s"
        step()


def binary(name):
    # Not a ROOMWIRE_* name, as the relay reads those as its settings.
    target = REPOSITORY / (os.environ.get("CARGO_TARGET_DIR") or "target")
    path = Path(os.environ.get("TEST_BIN_DIR") or target / "debug") / name
    if not path.is_file():
        pytest.exit(
            f"{path} is missing. Run `cargo build -p roomwire-relay -p roomwire-cli`, "
            "or set TEST_BIN_DIR to the folder that has both binaries."
        )
    return path


class Program:
    """One of the binaries, with the lines that it has printed so far."""

    def __init__(self, name, *arguments):
        self.lines = []
        self.process = subprocess.Popen(
            [binary(name), *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            encoding="utf-8",
            env={k: v for k, v in os.environ.items() if not k.startswith("ROOMWIRE_")},
        )
        self.reader = threading.Thread(target=self.read, daemon=True)
        self.reader.start()

    def read(self):
        for line in self.process.stdout:
            self.lines.append(line)

    def close(self):
        with self.process:
            self.process.kill()
            self.reader.join()


class Relay(Program):
    def __init__(self):
        super().__init__("roomwire-relay", "--listen", "127.0.0.1:0", "--limits-backlog", "4MiB")

    @property
    def url(self):
        wait_until(lambda: self.lines or not self.reader.is_alive())
        assert self.lines, "the relay exited before it listened"
        return self.lines[0].removeprefix("listening on ").strip()


class RustPlayer(Program):
    def __init__(self, url):
        super().__init__("roomwire", "join", url, "lobby", "--json", "--name", "Ferris")

    def do(self, op, **fields):
        print(json.dumps({"op": op, **fields}), file=self.process.stdin, flush=True)

    def saw(self, kind):
        return [line for line in map(json.loads, self.lines[:]) if line["type"] == kind]

    @property
    def actor(self):
        return self.saw("joined")[0]["actor"]

    def data(self, code):
        return [event["data"] for event in self.saw("event") if event["code"] == code]


class PythonPlayer(Client):
    """The client under test, with all the news that it has returned."""

    def __init__(self, url):
        super().__init__(url, "lobby", {"name": "Ada"})
        self.news = []

    def play_until(self, condition):
        wait_until(condition, step=lambda: self.news.extend(self.update(wait=0.005)))

    def saw(self, kind):
        return [news for news in self.news if isinstance(news, kind)]

    def data(self, code):
        return [event.data for event in self.saw(Event) if event.code == code]


class Link:
    """A TCP proxy to the relay. It can lose what goes either way, and cut its connections."""

    def __init__(self, relay_url):
        self.relay = ("127.0.0.1", int(relay_url.rpartition(":")[2]))
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"ws://127.0.0.1:{self.listener.getsockname()[1]}"
        self.losing = set()  # Of "up", to the relay, and "down".
        self.lost = {"up": b"", "down": b""}
        self.carried = {"up": b"", "down": b""}
        self.sockets, self.pumps = [], []
        self.acceptor = threading.Thread(target=self.accept, daemon=True)
        self.acceptor.start()

    def accept(self):
        with suppress(OSError):
            while True:
                near, _ = self.listener.accept()
                far = socket.create_connection(self.relay)
                self.sockets += [near, far]
                for way in [(near, far, "up"), (far, near, "down")]:
                    self.pumps.append(threading.Thread(target=self.pump, args=way, daemon=True))
                    self.pumps[-1].start()

    def pump(self, source, sink, direction):
        with suppress(OSError):
            while chunk := source.recv(65536):
                if direction in self.losing:
                    self.lost[direction] += chunk
                else:
                    sink.sendall(chunk)
                    self.carried[direction] += chunk
            sink.shutdown(socket.SHUT_WR)

    def cut(self):
        """Ends the connections with no WebSocket close. Later ones lose nothing."""
        for end in self.sockets:
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
        while self.pumps:
            self.pumps.pop().join()
        while self.sockets:
            self.sockets.pop().close()
        self.losing.clear()

    def close(self):
        with self.listener:
            self.listener.shutdown(socket.SHUT_RDWR)
            self.acceptor.join()
        self.cut()
