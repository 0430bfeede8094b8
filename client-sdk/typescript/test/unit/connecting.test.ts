import assert from "node:assert/strict";
import { test } from "node:test";
import { hostAndPort, parseAddress } from "../../src/connection/address.ts";
import { Client } from "../../src/index.ts";
import * as Out from "../../src/wire/client-tags.ts";
import * as In from "../../src/wire/relay-tags.ts";
import { event, seated, types, World } from "./virtual.ts";

test("addresses read as people type them", () => {
  const cases = [
    ["example.org", "ws://example.org:4585/"],
    [" localhost:9000\n", "ws://localhost:9000/"],
    ["example.org:80/game", "ws://example.org/game"],
    ["HTTPS://example.org:8443/game/?x=1#top", "wss://example.org:8443/game/?x=1"],
    ["::1", "ws://[::1]:4585/"],
    ["[::1]:7", "ws://[::1]:7/"],
  ] as const;
  for (const [typed, meant] of cases) assert.equal(parseAddress(typed), meant);
  assert.equal(hostAndPort("wss://example.org/"), "example.org:443");
});

test("a bad address or option is an error that quotes no secret", () => {
  for (const address of [
    "",
    "ftp://example.org?key=hunter2",
    "wss://ada:hunter2@example.org",
    "example.org:70000",
    "my relay",
  ]) {
    assert.throws(() => new Client(address, { app: "game" }), {
      code: "invalid",
      message: /^(?!.*hunter2).*address/,
    });
  }
  assert.throws(() => new Client("relay.test", { app: "" }), { message: /app must be/ });
  assert.throws(() => new Client("relay.test", { app: "game", beatsPerSecond: 0 }), {
    message: /beatsPerSecond/,
  });
  assert.throws(() => new Client("relay.test", { app: "game", pol: true } as never), {
    message: /poll.*not pol$/,
  });
});

test("a client dials only when it is needed, and tries each of its relays once", async () => {
  const world = new World();
  const client = world.client({}, ["one.test", "two.test"]);
  await world.pass(1000);
  assert.deepEqual([world.sockets.length, client.state], [0, "disconnected"]);

  const failure = assert.rejects(client.join("den"), { code: "connection_refused" });
  for (const host of ["one", "two"]) {
    await world.pass();
    assert.deepEqual([world.socket.url, client.state], [`ws://${host}.test:4585/`, "connecting"]);
    world.socket.fail("connection_refused");
  }
  await failure;
  assert.equal(world.timers.size, 0);
});

test("a host that is waking is tried until the deadline, and a silent one times out", async () => {
  const world = new World();
  const client = world.client({ connectTimeout: 5000 });
  const failure = assert.rejects(client.listRooms(), { code: "unavailable" });
  for (let elapsed = 0; elapsed < 5500; elapsed += 50) {
    await world.pass(50);
    world.socket.fail("unavailable");
  }
  await failure;
  assert.ok(world.sockets.length > 5 && world.sockets.length < 15, `${world.sockets.length} tries`);

  await Promise.all([assert.rejects(client.listRooms(), { code: "timeout" }), world.pass(5000)]);
});

test("reconnecting backs off, and gives up once the seat cannot be held", async () => {
  const { world, client, room, events } = await seated();
  const request = room.raise(1, "waiting");
  const start = world.time;
  const dials: number[] = [];
  while (client.state !== "disconnected") {
    if (!world.socket.isClosed) dials.push(world.time);
    world.socket.fail("connection_refused");
    await world.pass(50);
  }
  assert.deepEqual(
    dials.slice(0, 4).map((time) => time - start),
    [0, 150, 400, 850],
  );
  assert.equal(world.time - start, 40_050, "the room's actorTtl and the relay's silence");
  await assert.rejects(request, { code: "interrupted" });
  assert.deepEqual(types(events), ["reconnecting", "failed", "disconnected"]);
  assert.throws(() => room.raise(1, "late"), { code: "not_in_room" });
});

test("a relay that is restarting is waited for far longer", async () => {
  const { world, client } = await seated();
  world.socket.say([In.closed, ["restarting", ""], true]);
  await world.pass(200_000);
  assert.equal(client.state, "reconnecting");
  await world.pass(200_000);
  assert.equal(client.state, "disconnected");
});

test("a relay that restarts again and again is dialled as soon each time, and a full one ever later", async () => {
  const waitsAfter = async (code: string) => {
    const { world } = await seated();
    const waits = [];
    while (waits.length < 4) {
      const { socket, time } = world;
      socket.say([In.closed, [code, ""], true]);
      while (world.socket === socket) await world.pass(50);
      waits.push(world.time - time);
      await world.resume(0);
    }
    return waits;
  };
  assert.deepEqual(await waitsAfter("restarting"), [150, 150, 150, 150]);
  assert.deepEqual(await waitsAfter("server_full"), [150, 250, 450, 900]);
});

test("a redirect from wss:// to ws:// is not followed", async () => {
  const world = new World();
  const failure = assert.rejects(
    world.client({ token: "secret" }, "wss://relay.test").join("den"),
    { code: "protocol_error" },
  );
  await world.welcome();
  world.socket.say([In.redirect, "ws://other.test"]);
  await failure;
  assert.equal(world.sockets.length, 1);
});

test("only a server that has sent no welcome is said not to be a relay", async () => {
  const world = new World();
  const failure = assert.rejects(world.client().join("den"), {
    code: "protocol_error",
    message: "relay.test:4585 is not a Roomwire relay: a message has no tag",
  });
  await world.pass();
  world.socket.handlers.onMessage?.(Buffer.from("hello"));
  await failure;
});

test("a relay that breaks the protocol ends the seat with the cause", async () => {
  const bytes = (hex: string) => (world: World) =>
    world.socket.handlers.onMessage?.(Buffer.from(hex, "hex"));
  const faults: Record<string, (world: World) => unknown> = {
    "a value has no type": bytes("c1"),
    "a value is cut off": bytes("9204"),
    "a key must be text or a number": bytes("81c000"),
    "a value nests too deeply": bytes("91".repeat(1000)),
    "a message has no tag": bytes("90"),
    "a message came out of turn": (world) => world.socket.say([In.resumed, 0, true]),
    "it acknowledges too much": (world) => world.socket.say([In.ack, 99]),
    "a snapshot has no start": (world) => world.socket.say([In.snapshotEnd, 0]),
    "a snapshot has no such actor or object": (world) =>
      world.socket.say([In.snapshot, 1, 1, {}, 0], [In.snapshotProperty, 7, "key", 1]),
    "it resumes from a wrong count": (world) => {
      world.socket.fail();
      return world.resume(99);
    },
  };
  for (const [cause, commit] of Object.entries(faults)) {
    const { world, events } = await seated();
    await commit(world);
    await world.pass();
    const error = events.find((event) => event.type === "disconnected")?.error;
    assert.deepEqual(
      [error?.code, error?.message],
      ["protocol_error", `relay.test:4585 broke the protocol: ${cause}`],
    );
  }
});

test("an argument that cannot be turned into text is invalid like any other", async () => {
  const { client, room } = await seated();
  for (const users of [room.properties, { toString: 1 }]) {
    await assert.rejects(async () => client.findFriends(users as never), {
      code: "invalid",
      message: "users must be an array, not [object Object]",
    });
  }
  assert.throws(() => room.onEvent([room.properties] as never, () => 0), { code: "invalid" });
});

test("a suspended client keeps its seat and its calls, and comes back when told", async () => {
  const { world, client, room, events } = await seated();
  void room.raise(1, "before");
  client.suspend();
  assert.deepEqual([world.socket.got(Out.raise).length, world.socket.isClosed], [1, true]);
  void room.raise(1, "during");
  await world.pass(20_000);
  assert.deepEqual([client.state, world.sockets.length, world.timers.size], ["suspended", 1, 0]);

  client.setToken("fresh");
  client.reconnect();
  await world.resume(1);
  assert.equal(world.socket.got(Out.hello)[0]?.[5], "fresh");
  assert.deepEqual(
    [world.socket.got(Out.raise).length, types(events)],
    [1, ["reconnecting", "resumed"]],
  );
  assert.deepEqual([client.state, client.stats.reconnects], ["inRoom", 1]);
});

test("an idle client pings twice a second, and a socket that holds too much gets no events", async () => {
  const { world, room } = await seated();
  await world.pass(1000);
  const before = world.socket.got(Out.ping).length;
  await world.pass(5000);
  assert.equal(world.socket.got(Out.ping).length - before, 10);

  world.socket.backlog = 300_000;
  void room.raise(1, "reliable");
  room.raiseUnreliable(2, "soon stale");
  await world.pass(2500);
  assert.equal(world.socket.got(Out.raise).length, 0);
  world.socket.backlog = 0;
  await world.pass(10);
  assert.deepEqual(
    [world.socket.got(Out.raise).length, world.socket.got(Out.raiseUnreliable).length],
    [1, 0],
  );
});

test("events that come one at a time share their timers and acknowledgements", async (context) => {
  const { world, events } = await seated();
  await world.pass(1000);
  world.pongDelay = undefined;
  const setTimer = context.mock.method(world, "setTimer");
  const sentBefore = world.socket.batches.length;
  for (let left = 1000; left > 0; left--) {
    world.socket.say(event(1, left));
    await world.pass(1);
  }
  assert.equal(types(events).length, 1000);
  assert.ok(setTimer.mock.callCount() <= 10, `it set ${setTimer.mock.callCount()} timers`);
  assert.ok(world.socket.batches.length - sentBefore <= 5);
});

test("listRooms fetches every page", async () => {
  const world = new World();
  const listing = world.client().listRooms();
  await world.welcome();
  world.socket.say([In.rooms, 1, [["a", 1, 4, true, false, 0]], true]);
  await world.pass();
  assert.deepEqual(world.socket.got(Out.list), [
    [Out.list, 1],
    [Out.list, 2, "a"],
  ]);
  world.socket.say([In.rooms, 2, [["b", 1, 4, true, false, 0]]]);
  assert.deepEqual(
    (await listing).map(({ name }) => name),
    ["a", "b"],
  );
});
