import assert from "node:assert/strict";
import type { Player } from "../harness/player.ts";
import { alone, range, together, topic } from "../harness/stage.ts";
import type { Direction } from "../harness/wire.ts";

type Place = [Direction, string];

const IN_A_JOIN: Place[] = [
  ["up", "join"],
  ["down", "joined"],
  ["down", "snapshot"],
  ["down", "snapshot_actor"],
  ["down", "object_state"],
  ["down", "snapshot_end"],
  ["down", "event"],
  ["up", "ack"],
];
const IN_PLAY: Place[] = [
  ["up", "raise"],
  ["down", "event"],
  ["down", "ack"],
  ["up", "ack"],
];
const IN_A_RESUME: Place[] = [
  ["up", "hello"],
  ["down", "welcome"],
  ["up", "resume"],
  ["down", "resumed"],
  ["down", "event"],
];
const IN_A_LEAVE: Place[] = [
  ["up", "leave"],
  ["down", "left"],
];

/** Two players who number what they say to each other. */
class Talk {
  readonly #players: [Player, Player];
  #count = 0;

  constructor(ada: Player, bea: Player) {
    this.#players = [ada, bea];
  }

  /** Each says five more. Returns the last number. */
  say(): number {
    for (const end = this.#count + 5; this.#count < end; this.#count++) {
      for (const player of this.#players) player.send("event", { code: 1, data: this.#count });
    }
    return this.#count - 1;
  }

  async assertExactlyOnce(): Promise<void> {
    const [ada, bea] = this.#players;
    await ada.reach(bea);
    await bea.reach(ada);
    for (const player of this.#players) {
      assert.deepEqual(player.data(1), range(this.#count));
      assert.deepEqual([player.all("error"), player.all("resynced")], [[], []]);
    }
  }
}

topic("a cut", () => {
  for (const [direction, name] of IN_A_JOIN) {
    alone(
      `in a join, at ${name} going ${direction}, takes one seat and loses nothing`,
      async (stage) => {
        const ada = await stage.first.join({ flags: ["--name", "Ada"] });
        const object = await ada.spawn({ state: { x: 1 } });
        await ada.do("event", { code: 2, data: "cached", cache: true });
        const proxy = await stage.proxy();
        const [, bea] = await Promise.all([
          proxy.cutAt(direction, name),
          stage.second.join({ via: proxy }),
        ]);

        const talk = new Talk(ada, bea);
        talk.say();
        await talk.assertExactlyOnce();
        const { actors, objects } = await bea.state();
        assert.deepEqual(
          [Object.keys(actors), actors[1]?.props, objects[object]?.state],
          [["1", "2"], { name: "Ada" }, { x: 1 }],
        );
        assert.deepEqual(
          [bea.data(2), bea.all("spawned").length, ada.all("actor_joined").length],
          [["cached"], 1, 1],
        );
      },
    );
  }

  together(
    "at each step of play, and of the resume after it, loses and doubles nothing",
    async (stage) => {
      const ada = await stage.first.join();
      const proxy = await stage.proxy();
      const bea = await stage.second.join({ via: proxy });
      const talk = new Talk(ada, bea);
      for (const [direction, name] of IN_PLAY) {
        const cut = proxy.cutAt(direction, name);
        talk.say();
        await cut;
        await bea.next("resumed");
        await talk.assertExactlyOnce();
      }
      for (const [direction, name] of IN_A_RESUME) {
        proxy.cut();
        const cut = proxy.cutAt(direction, name);
        talk.say();
        await cut;
        await talk.assertExactlyOnce();
      }
      const outages = bea.order("reconnecting", "resumed");
      assert.deepEqual(
        outages,
        outages.map((_, index) => (index % 2 === 0 ? "reconnecting" : "resumed")),
      );
    },
  );

  for (const direction of ["up", "down"] as const) {
    together(`after all going ${direction} was lost, loses and doubles nothing`, async (stage) => {
      const ada = await stage.first.join();
      const proxy = await stage.proxy();
      const bea = await stage.second.join({ via: proxy });
      const talk = new Talk(ada, bea);
      talk.say();
      await talk.assertExactlyOnce();

      // One side's events arrive and their acknowledgements do not. The other side's are lost.
      proxy.lose(direction);
      const last = talk.say();
      await (direction === "down" ? ada : bea).next("event", { code: 1, data: last });
      const lostPayload = Uint8Array.of(last);
      await proxy.seen(
        direction,
        direction === "up" ? "raise" : "event",
        (message) => Buffer.compare(message[4] as Uint8Array, lostPayload) === 0,
      );
      proxy.cut();
      proxy.pause();
      await ada.next("actor_inactive", { actor: 2 });
      assert.equal((await ada.state()).actors[2]?.active, false);
      talk.say();
      proxy.resume();

      await ada.next("actor_returned", { actor: 2 });
      await talk.assertExactlyOnce();
      assert.deepEqual(bea.order("reconnecting", "resumed"), ["reconnecting", "resumed"]);
    });
  }

  alone("that swallowed results brings each of them once", async (stage) => {
    const proxy = await stage.proxy();
    const ada = await stage.first.join({ via: proxy });
    proxy.lose("down");
    const lines = [
      ada.send("set", { target: "room", props: { round: 1 } }),
      ada.send("set", { target: "room", props: { round: 9 }, expect: { round: 8 } }),
      ada.send("set", { target: "room", props: { round: 2 }, expect: { round: 1 } }),
    ];
    await proxy.seen("down", "ack", ([, count]) => count === 3);
    proxy.cut();
    assert.deepEqual(await Promise.all(lines.map((line) => ada.result(line))), [
      "done",
      "conflict",
      "done",
    ]);
    assert.deepEqual((await ada.state()).props, { round: 2 });
    assert.deepEqual([ada.all("error").length, ada.all("props").length], [1, 2]);
  });

  for (const [direction, name] of IN_A_LEAVE) {
    alone(`in a leave, at ${name} going ${direction}, still frees the seat`, async (stage) => {
      const ada = await stage.first.join();
      const proxy = await stage.proxy();
      const bea = await stage.second.join({ via: proxy });
      bea.send("event", { code: 1, data: "bye" });
      await Promise.all([proxy.cutAt(direction, name), bea.leave()]);
      await ada.next("actor_left", { actor: 2, reason: "left" });
      assert.deepEqual(ada.data(1), ["bye"]);
    });
  }

  alone("is followed by only what the relay lacks, acknowledged or not", async (stage) => {
    const relay = await stage.scriptedRelay();
    const ada = await stage.first.start({ via: relay });
    await relay.welcome();
    await relay.seat();
    await ada.joined();
    for (const code of [1, 2, 3]) {
      ada.send("event", { code });
      await relay.next("raise");
    }
    relay.cut();
    await relay.welcome();
    await relay.next("resume");
    // A real relay's `ack` comes so soon after this that it would hide a needless resend.
    relay.send([10, 2, true]);
    ada.send("event", { code: 4 });
    const [[, resent], [, fresh]] = [await relay.next("raise"), await relay.next("raise")];
    assert.deepEqual([resent, fresh], [3, 4]);
  });

  alone("that outlasts the seat ends it, and its requests", async (stage) => {
    const ada = await stage.first.join({ options: { actor_ttl: 100 } });
    const proxy = await stage.proxy();
    const bea = await stage.second.join({ via: proxy });
    proxy.lose("up");
    const line = bea.send("event", { code: 1 });
    await proxy.seen("up", "raise");
    proxy.cut();
    proxy.pause();
    await ada.next("actor_left", { actor: 2, reason: "expired" });
    proxy.resume();
    assert.equal(await bea.disconnected(), "seat_expired");
    assert.equal(await bea.result(line), "interrupted");
  });

  alone("that nobody is told of is noticed by its silence", async (stage) => {
    const relay = await stage.scriptedRelay();
    const ada = await stage.first.start({ via: relay, flags: ["--token", "expired by now"] });
    await relay.welcome();
    const [, , , firstAttempt] = await relay.seat();
    await ada.joined();

    // The second link says welcome and nothing more, so the client must dial a third.
    relay.answersPings = false;
    relay.cut();
    await relay.welcome({ silence: 500 });
    const [, , , , , token, resuming] = await relay.welcome();
    const [, , incarnation, attempt, received] = await relay.next("resume");
    assert.deepEqual(
      [token, resuming, incarnation, received],
      ["expired by now", true, 1, relay.sentCount],
    );
    assert.ok((attempt as number) > (firstAttempt as number));
  });
});
