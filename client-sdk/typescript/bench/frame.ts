// What a frame costs a game in a room where 64 actors move. The clock and the socket are virtual.

import { encode } from "@msgpack/msgpack";
import { Timeline } from "../src/index.ts";
import * as In from "../src/wire/relay-tags.ts";
import { encodeAll, type Message, seated } from "../test/unit/virtual.ts";

const ACTORS = 64;
const FRAMES_IN_A_BEAT = 3;
const WARM_UP_FRAMES = 600;
const FRAMES = 6000;

/** Milliseconds for each frame: receiving, `update()`, the timeline, every state, and sending one's own. */
export async function measureFrames(): Promise<number[]> {
  const { world, room, events } = await seated({ poll: true });
  const timeline = new Timeline(room);
  const actors = Array.from({ length: ACTORS }, (_, index) => index + 3);
  const layout = encode([0, "x", null, "y", null, "angle", null]);
  const state = (actor: number) => [
    encode([actor + world.time / 7, world.time / 9, Math.sin(world.time)]),
  ];
  for (const actor of actors) {
    const spawned: Message = [
      In.spawned,
      [actor, 1],
      ["ship"],
      [0, 2],
      [actor, 1, actor],
      0,
      state(actor),
      {},
      layout,
    ];
    world.socket.say([In.actorJoined, actor], spawned);
  }
  const own = room.spawn("ship", { x: 0, y: 0, angle: 0 });

  const times = [];
  for (let frame = 0; frame < WARM_UP_FRAMES + FRAMES; frame++) {
    await world.pass(50 / FRAMES_IN_A_BEAT);
    const move = (actor: number): Message => [
      In.unreliableStates,
      actor,
      Math.floor(world.time - 30),
      frame + 1,
      [[[actor, 1], 1, 0, state(actor), 0]],
    ];
    const batch = frame % FRAMES_IN_A_BEAT === 0 ? encodeAll(actors.map(move)) : undefined;
    events.length = 0;

    const start = performance.now();
    if (batch) world.socket.handlers.onMessage?.(batch);
    room.update();
    timeline.advance();
    own.setState({ x: frame / 7, y: frame / 9, angle: 0.5 });
    let drawn = 0;
    for (const object of timeline.objects) if (timeline.state(object)) drawn++;
    // The client sends in a microtask.
    await Promise.resolve();
    times.push(performance.now() - start);
    if (frame >= WARM_UP_FRAMES && drawn !== ACTORS) throw new Error(`${drawn} ships were drawn`);
  }
  return times.slice(WARM_UP_FRAMES);
}
