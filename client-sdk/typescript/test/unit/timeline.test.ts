import { encode } from "@msgpack/msgpack";
import assert from "node:assert/strict";
import { test } from "node:test";
import {
  interpolate,
  interpolateAngle,
  interpolateQuaternion,
  Timeline,
  type TimelineOptions,
} from "../../src/index.ts";
import * as In from "../../src/wire/relay-tags.ts";
import { event, type Message, seated, types } from "./virtual.ts";

const FRAME = 10;
const RESTS = 1;
const TELEPORTED_ONCE = 2;

/** Actor 1 has a ship. `frames` lets time pass, and returns where the ship was drawn in each frame. */
async function watching(options?: TimelineOptions) {
  const { world, room } = await seated({ poll: true });
  const timeline = new Timeline(room, options);
  world.socket.say([
    In.spawned,
    [1, 1],
    ["ship"],
    [2, 2],
    [1, 1, 1],
    world.time,
    [encode({ x: 0 })],
  ]);
  room.update();
  const ship = room.objects.get("1.1") ?? assert.fail();
  const shown: { type: string; x: number }[] = [];
  const drawn = () => (timeline.state(ship) as { x: number }).x;

  const frames = async (span: number) => {
    const places = [];
    for (let left = span; left > 0; left -= FRAME) {
      await world.pass(FRAME);
      room.update();
      for (const type of types(timeline.advance())) shown.push({ type, x: drawn() });
      places.push(drawn());
    }
    return places;
  };
  /** Sends what actor 1 does `at` this many milliseconds from now, and takes `delay` to arrive. */
  const later = (at: number, delay: number, make: (time: number) => Message) => {
    const message = make(world.time + at);
    world.setTimer(() => world.socket.say(message), at + delay);
  };
  const move = (at: number, delay: number, x: number, marks = 0) => {
    later(at, delay, (time) => [
      In.unreliableStates,
      1,
      time,
      time,
      [[[1, 1], 1, marks, [encode({ x })]]],
    ]);
  };
  /** It flies at one unit a millisecond. */
  const fly = (span: number, delayAt: (at: number) => number = () => 30) => {
    for (let at = 50; at <= span; at += 50) move(at, delayAt(at), at);
  };
  return { world, room, timeline, ship, shown, frames, later, move, fly };
}

test("steady motion is drawn steadily over a link with jitter", async () => {
  const { timeline, frames, fly } = await watching();
  fly(8000, (at) => 35 + ((at * 7) % 31));
  const places = (await frames(8000)).slice(200);
  const steps = places.slice(1).map((x, index) => x - (places[index] ?? NaN));
  assert.ok(
    steps.every((step) => Math.abs(step - FRAME) <= 0.05 * FRAME),
    `${Math.min(...steps)} to ${Math.max(...steps)}`,
  );
  const delay = timeline.delay(1) ?? NaN;
  assert.ok(delay > 135 && delay < 180, `${delay} ms`);
});

test("when states stop it keeps its speed for 250 ms, but never passes a rest", async () => {
  const lost = await watching();
  lost.fly(1000);
  assert.equal((await lost.frames(2000)).at(-1), 1250);

  const resting = await watching();
  resting.fly(1000);
  resting.move(1050, 30, 1000, RESTS);
  assert.equal(Math.max(...(await resting.frames(2000))), 1000);
});

test("nothing of a teleport's way is drawn", async () => {
  const { frames, fly, move } = await watching();
  fly(500);
  move(550, 30, 9000, TELEPORTED_ONCE | RESTS);
  const places = await frames(1000);
  assert.deepEqual([places.filter((x) => x > 500 && x < 9000), places.at(-1)], [[], 9000]);
});

test("events, properties and a despawn are shown where their sender was", async () => {
  const { room, timeline, ship, shown, frames, later, fly } = await watching();
  fly(1000);
  later(400, 30, (time) => event(1, "shot", { time }));
  later(600, 30, (time) => [In.properties, [1, 1], 1, time, { aiming: true }]);
  later(1000, 31, () => [In.despawned, 1, 1, [[1, 1]]]);

  await frames(650);
  assert.deepEqual([ship.properties.aiming, timeline.properties(ship).aiming], [true, undefined]);
  await frames(400);
  assert.deepEqual(
    [room.objects.size, timeline.objects.has(ship), timeline.properties(ship).aiming],
    [0, true, true],
  );
  await frames(300);
  assert.equal(timeline.objects.size, 0);
  const roughly = shown.map(({ type, x }) => [type, Math.floor(x / 20) * 20]);
  assert.deepEqual(roughly, [
    ["spawned", 0],
    ["event", 400],
    ["objectProperties", 600],
    ["despawned", 1000],
  ]);
});

test("the present state is ahead of what is drawn, and with no smoothing the newest is drawn", async () => {
  const { timeline, ship, frames, fly } = await watching();
  fly(2000);
  const drawn = (await frames(1020)).at(-1) ?? NaN;
  assert.ok(drawn < 920);
  assert.deepEqual(timeline.presentState(ship), { x: 1020 });
  timeline.smoothing = false;
  assert.deepEqual(timeline.state(ship), { x: 950 });
});

test("an object that is handed to another player is never drawn going back", async () => {
  const { frames, later, fly } = await watching();
  fly(1000);
  later(1010, 30, () => [
    In.roles,
    [
      [
        [1, 1],
        [3, 2, 3],
      ],
    ],
  ]);
  for (let at = 1150; at <= 3000; at += 50) {
    later(at, 80, (time) => [
      In.unreliableStates,
      3,
      time,
      time,
      [[[1, 1], 2, 0, [encode({ x: at })]]],
    ]);
  }
  const places = await frames(3000);
  assert.deepEqual(
    places,
    places.toSorted((a, b) => a - b),
  );
  assert.ok((places.at(-1) ?? 0) > 2700);
});

test("an archetype may have a blend of its own", async () => {
  const { frames, fly } = await watching({ interpolate: { ship: (from) => from } });
  fly(1000);
  assert.ok((await frames(1000)).every((x) => x % 50 === 0));
});

test("a timeline that gets no frames does not pile up what has gone", async () => {
  const { world, room } = await seated();
  const timeline = new Timeline(room);
  for (let second = 0; second < 60; second++) {
    world.socket.say(event(1, second, { time: world.time }));
    await world.pass(1000);
  }
  assert.ok(timeline.advance().length < 10);
});

test("after a time with no frames, a timeline tells which objects have come and gone", async () => {
  const { world, room } = await seated();
  const timeline = new Timeline(room);
  const spawn = (serial: number): Message => [
    In.spawned,
    [1, serial],
    ["ship"],
    [2, 2],
    [1, 1, 1],
    world.time,
  ];
  const despawn = (serial: number): Message => [In.despawned, 1, 1, [[1, serial]]];
  const shown = () =>
    timeline.advance().map((it) => "object" in it && `${it.type} ${it.object?.id}`);
  world.socket.say(spawn(1));
  await world.pass(1000);
  assert.deepEqual(shown(), ["spawned 1.1"]);

  world.socket.say(despawn(1), spawn(2), spawn(3));
  for (let second = 0; second < 20; second++) {
    world.socket.say(second === 10 ? despawn(2) : event(1, second, { time: world.time }));
    await world.pass(1000);
  }
  assert.deepEqual(shown().filter(Boolean), ["despawned 1.1", "spawned 1.3"]);
  assert.deepEqual(shown().filter(Boolean), []);
});

test("blending takes any two values, and touches no prototype", () => {
  const from = { at: [0, 10], name: "a", gone: 1, shape: [1] };
  const to = { at: [10, 30], name: "b", added: 1, shape: [1, 2] };
  assert.deepEqual(interpolate<object>(from, to, 0.5), {
    at: [5, 20],
    name: "a",
    gone: 1,
    shape: [1],
  });
  assert.deepEqual(interpolate<object>(from, to, 1.5), {
    at: [15, 40],
    name: "b",
    added: 1,
    shape: [1, 2],
  });
  const odd = (x: number): unknown => JSON.parse(`{"__proto__":{"x":${x}}}`);
  assert.equal(JSON.stringify(interpolate(odd(0), odd(2), 0.5)), '{"__proto__":{"x":1}}');
});

test("angles and quaternions turn the short way round", () => {
  assert.ok(Math.abs(interpolateAngle(3, -3, 0.5) - Math.PI) < 1e-9);
  const halfway = interpolateQuaternion([0, 0, 0, 1], [0, 0, -Math.SQRT1_2, -Math.SQRT1_2], 0.5);
  assert.deepEqual(
    halfway.map((part) => part.toFixed(4)),
    ["0.0000", "0.0000", "0.3827", "0.9239"],
  );
});

test("an object that the relay thins out stays on its path, and is shown sooner when it is near again", async () => {
  const { room, frames, move, timeline } = await watching();
  void room.setView({ radius: 100, centre: [0, 0] });
  // It turns round at every state, so that each guess past the newest one would overshoot.
  let x = 0;
  for (let at = 50; at <= 9000; at += at >= 2000 && at < 6000 ? 200 : 50)
    move(at, 30, (x = 100 - x));
  await frames(3200);
  const far = await frames(2800);
  assert.deepEqual([Math.min(...far) >= 0, Math.max(...far) <= 100], [true, true]);
  assert.ok(new Set(far).size > 10);
  assert.ok((timeline.delay(1) ?? NaN) < 160, "its sender's other objects and events do not wait");

  await frames(3000);
  move(50, 30, 777, RESTS);
  assert.equal((await frames(220)).at(-1), 777);
});

test("an object that comes back into view starts where it is", async () => {
  const { world, room, frames, fly, timeline } = await watching();
  fly(500);
  await frames(550);
  world.socket.say([In.despawned, 5, 0, [[1, 1]]]);
  await world.pass(20);
  const state = [encode({ x: 9000 })];
  world.socket.say([
    In.spawned,
    [1, 1],
    ["ship"],
    [2, 2],
    [1, 1, 1],
    world.time - 30,
    state,
    {},
    null,
    [9, 0],
  ]);
  const drawn = new Set<number>();
  for (let frame = 0; frame < 50; frame++) {
    await world.pass(FRAME);
    room.update();
    timeline.advance();
    assert.ok(timeline.objects.size <= 1);
    for (const object of timeline.objects) drawn.add((timeline.state(object) as { x: number }).x);
  }
  assert.deepEqual(
    [...drawn].filter((x) => x > 600),
    [9000],
  );
});
