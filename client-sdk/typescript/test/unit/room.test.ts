import { encode } from "@msgpack/msgpack";
import assert from "node:assert/strict";
import { test } from "node:test";
import * as Out from "../../src/wire/client-tags.ts";
import * as In from "../../src/wire/relay-tags.ts";
import { event, seated, SNAPSHOT_COUNT, types, World } from "./virtual.ts";

test("listeners that are added right after the await miss nothing", async () => {
  const world = new World();
  const joining = world.client().join("den");
  await world.welcome();
  world.giveSeat({
    behind: [
      [In.event, 1, 7, 0, encode("cached"), 9],
      [In.actorJoined, 3],
    ],
  });
  world.socket.say(event(7, "live"));

  const room = await joining;
  const heard: unknown[] = [];
  assert.deepEqual(
    [...room.actors.keys()],
    [1, 2],
    "a later arrival is an event, and is not here yet",
  );
  room.onEvent(7, (data, { replayed }) => heard.push([data, replayed]));
  room.on("actorJoined", ({ actor }) => heard.push(actor.id));
  await world.pass();
  assert.deepEqual(heard, [["cached", true], 3, ["live", false]]);
});

test("a listener that throws is reported, and stops neither the others nor the stream", async (context) => {
  const reported = context.mock.method(console, "error", () => undefined);
  const { world, room } = await seated();
  const heard: unknown[] = [];
  room.onEvent(7, (data) => (data as string).toUpperCase());
  const stop = room.onEvent(7, (data) => heard.push(data));
  world.socket.say(
    event(7, null),
    event(8, "another code"),
    [In.event, 1, 7, 0, Uint8Array.of(0xc1)],
    event(7, "text"),
  );
  stop();
  world.socket.say(event(7, "unheard"));
  assert.deepEqual([heard, reported.mock.callCount()], [[null, "text"], 1]);
});

test("a write that expects what an absent property reads as expects it to be absent", async () => {
  const { world, room } = await seated();
  void room.setProperties({ winner: 2 }, { expect: { winner: room.properties["winner"] } });
  await world.pass();
  assert.deepEqual(world.socket.got(Out.set).at(-1)?.[4], { winner: null });
});

test("a number in place of a list is its one item, and an object is refused", async () => {
  const { world, room } = await seated();
  void room.subscribe(5 as never);
  await world.pass();
  assert.deepEqual(world.socket.got(Out.subscribe).at(-1)?.[1], [5]);
  assert.throws(() => room.subscribe({ group: 5 } as never), { code: "invalid" });
});

test("a refusal rejects its promise and is an event, and the promise may be ignored", async () => {
  const { world, room, events } = await seated();
  void room.kick(1);
  const awaited = room.setProperties({ map: 1 }, { expect: { map: null } });
  await world.pass();
  assert.equal(
    world.socket.batches.at(-1)?.filter(([tag]) => tag % 2 === 1).length,
    2,
    "one batch has both",
  );
  world.socket.say([In.refused, 1, ["forbidden", "why"]], [In.refused, 2, ["conflict", "why"]]);
  await assert.rejects(awaited, { name: "RoomwireError", code: "conflict", isLostRace: true });
  await world.pass();
  assert.deepEqual(
    events.map((it) => it.type === "failed" && it.operation),
    ["kick", "setProperties"],
  );
});

test("a call that is wrong on its face throws, and sends nothing", async () => {
  const { world, client, room } = await seated();
  const calls = [
    () => room.raise(-1, null),
    () => room.raise(1, new Date()),
    () => room.raise(1, null, { too: "all" } as never),
    () => room.raise(1, null, { to: "everyone" as never }),
    () => room.spawn("ship", null, { sync: "often" as never }),
    () => room.setProperties([] as never),
    () => room.setOptions({ open: "yes" as never }),
    () => room.onEvent(1, undefined as never),
    () => room.update(),
  ];
  for (const call of calls) assert.throws(call, { code: "invalid" }, String(call));
  await assert.rejects(client.join("another"), { code: "already_in_room" });
  await assert.rejects(client.reclaim("no ticket"), { code: "invalid_ticket" });
  await world.pass();
  assert.deepEqual(
    world.socket.batches.flat().filter(([tag]) => tag % 2 === 1),
    [],
  );
});

test("a full queue refuses reliable calls until the relay has acknowledged", async () => {
  const { world, client, room } = await seated({ queueBytes: 1000 });
  const data = "x".repeat(600);
  void room.raise(1, data);
  assert.throws(() => room.raise(1, data), { code: "queue_full", isRetryable: true });
  await world.pass();
  world.socket.say([In.ack, 1]);
  assert.deepEqual([client.stats.queuedBytes, client.stats.pendingRequests], [0, 0]);
  void room.raise(1, data);
});

test("properties have no prototype, and a repeat of one's own is not sent", async () => {
  const { world, room } = await seated();
  assert.ok(!("toString" in room.properties) && !("constructor" in room.me.properties));
  const loadout = { gun: 1 };
  for (const gun of [1, 1, 2]) {
    loadout.gun = gun;
    void room.me.setProperties({ loadout, team: "red" });
  }
  await world.pass();
  assert.deepEqual(
    world.socket.got(Out.set).map((set) => set[3]),
    [{ loadout: { gun: 1 }, team: "red" }, { loadout: { gun: 2 } }],
  );
});

test("onCall passes only the calls of those whom the relay saw in the role", async () => {
  const { world, room } = await seated();
  const heard: unknown[] = [];
  room.onCall(1, (data) => heard.push(data), { callers: ["owner", "master"] });
  world.socket.say(
    [In.called, [1, 1], 1, 1 | 16, 1, 0, encode("a guest")],
    [In.called, [1, 1], 1, 1 | 4, 1, 0, encode("the owner")],
  );
  assert.deepEqual(heard, ["the owner"]);
});

test("an event is acknowledged after 200 ms, and one for the master right behind its answer", async () => {
  const { world, room } = await seated({}, { master: 2 });
  await world.pass(2000);
  const lastAck = () => world.socket.got(Out.ack).at(-1)?.[1];
  world.socket.say(event(1, "plain"));
  assert.equal(lastAck(), SNAPSHOT_COUNT);
  await world.pass(200);
  assert.equal(lastAck(), SNAPSHOT_COUNT + 1);

  room.onEvent(2, () => {
    void room.setProperties({ votes: 1 });
    void room.setMaster(1);
  });
  world.socket.say(event(2, "vote", { forMaster: true }));
  const tags = world.socket.batches
    .at(-1)
    ?.map(([tag]) => tag)
    .filter((tag) => tag !== Out.ping);
  assert.deepEqual([tags, lastAck()], [[Out.set, Out.ack, Out.setMaster], SNAPSHOT_COUNT + 2]);
});

test("a master whose hand-over is refused gets the events that were withheld", async () => {
  const { world, room, events } = await seated({}, { master: 2 });
  void room.setMaster(9);
  await world.pass();
  world.socket.say(event(1, "vote", { forMaster: true }));
  await world.pass(1000);
  assert.deepEqual([events, world.socket.got(Out.ack).at(-1)], [[], [Out.ack, SNAPSHOT_COUNT]]);
  world.socket.say([In.refused, 1, ["no_such_actor", "why"]]);
  assert.deepEqual(types(events), ["event", "failed"]);
});

test("a master pauses through an outage, and then gets all that it missed at once", async () => {
  const { world, room, events } = await seated({}, { master: 2 });
  const roles: boolean[] = [];
  room.onEvent(1, () => roles.push(room.isMaster));
  world.socket.fail();
  await world.resume(0);
  world.socket.say(event(1, "first vote", { forMaster: true }));
  world.socket.say(event(1, "second vote", { forMaster: true }));
  assert.deepEqual([room.isMaster, room.master, types(events)], [false, 2, ["reconnecting"]]);

  assert.equal(world.socket.got(Out.subscribe).length, 1, "the marker");
  world.socket.say([In.ack, 1]);
  assert.deepEqual(
    [types(events), roles],
    [
      ["reconnecting", "resumed", "event", "event"],
      [true, true],
    ],
  );
});

test("after the relay itself was away, a master gives the others time to return", async () => {
  const { world } = await seated({}, { master: 2 });
  world.socket.say([In.closed, ["restarting", ""], true]);
  await world.resume(0);
  await world.pass(900);
  assert.equal(world.socket.got(Out.subscribe).length, 0);
  await world.pass(300);
  assert.equal(world.socket.got(Out.subscribe).length, 1);
});

test("the clock follows the room's, and beats come early by the way to the relay", async () => {
  const { world, room } = await seated();
  world.clockOffset = 5000;
  await world.pass(2000);
  assert.equal(room.time, world.time + 5000);

  const beats: number[] = [];
  room.on("beat", () => beats.push(room.time));
  await world.pass(1025);
  assert.deepEqual(
    beats.slice(1).map((time) => time % 50),
    Array(20).fill(40),
  );
});

test("states go on the beat, packed together, and the last one reliably", async () => {
  const { world, room } = await seated();
  const ships = Array.from({ length: 100 }, () => room.spawn("ship", { x: 0 }));
  for (let frame = 1; frame <= 100; frame++) {
    for (const ship of ships) ship.setState({ x: frame });
    await world.pass(10);
  }
  await world.pass(1000);
  const writes = (tag: number) =>
    world.socket.got(tag).flatMap((message) => message[3] as unknown[][]);
  assert.ok(writes(Out.writeStatesUnreliable).length <= 22 * 100);
  assert.ok(world.socket.got(Out.writeStatesUnreliable).length <= 22 * 2);
  assert.deepEqual(
    writes(Out.writeStates).map((write) => write.slice(2, 4)),
    Array(100).fill([1, [Uint8Array.of(0x91, 100)]]),
  );
});

test("a spawn that is refused is gone", async () => {
  const { world, room } = await seated();
  const ship = room.spawn("ship", 1);
  assert.deepEqual(
    [ship.id, ship.exists, room.ownedObject("ship"), room.objects.size],
    ["2.1", true, ship, 0],
  );
  await world.pass();
  world.socket.say([In.refused, 1, ["quota", "why"]]);
  await assert.rejects(ship.ready, { code: "quota" });
  assert.deepEqual([ship.exists, ship.hasStateAuthority], [false, false]);
  assert.throws(() => ship.setState(2), { code: "no_such_object" });
});

test("a join may follow a leave at once", async () => {
  const { world, client, room, events } = await seated();
  void room.leave();
  const next = client.join("attic");
  await world.pass();
  assert.deepEqual(
    [room.isJoined, client.state, world.socket.got(Out.join).length],
    [false, "leaving", 1],
  );
  world.socket.say([In.left]);
  await world.pass();
  world.giveSeat();
  assert.notEqual(await next, room);
  assert.deepEqual(types(events), ["left"]);
});

test("close frees the seat unless it is to be kept, and leaves no timer behind", async () => {
  for (const keepsSeat of [false, true]) {
    const { world, client, room } = await seated(
      {},
      { settings: { keep_seat_on_drop: keepsSeat } },
    );
    void room.raise(1, "last words");
    // The relay never confirms the leave.
    await Promise.all([client.close(), world.pass(3000)]);
    assert.deepEqual(
      [world.socket.got(Out.raise).length, world.socket.got(Out.leave).length],
      [1, keepsSeat ? 0 : 1],
    );
    assert.deepEqual(
      [world.socket.isClosed, world.timers.size, client.state],
      [true, 0, "disconnected"],
    );
  }
});
