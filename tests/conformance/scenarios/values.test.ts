import assert from "node:assert/strict";
import { together, topic } from "../harness/stage.ts";

const int = (digits: string) => ({ $int: digits });

/** In an object literal, `__proto__` would set the prototype. */
const ODD_KEYS: unknown = JSON.parse(
  '{"__proto__":{"polluted":true},"constructor":{"prototype":1},"toString":2}',
);

const VALUES = {
  integers: [
    0,
    -1,
    127,
    128,
    -33,
    65_536,
    2 ** 31,
    -(2 ** 31) - 1,
    2 ** 32,
    2 ** 53 - 1,
    1 - 2 ** 53,
  ],
  long: [
    int("9007199254740993"),
    int("-9007199254740993"),
    int("-9223372036854775808"),
    int("18446744073709551615"),
  ],
  floats: [0.1, -1.5, 1e300, 5e-324, 0.21291890726713458],
  special: [{ $float: "NaN" }, { $float: "Infinity" }, { $float: "-Infinity" }],
  bytes: [{ $bytes: "" }, { $bytes: "00ff" }, { $bytes: "ab".repeat(300) }],
  text: ["", "né 🦀 \u0000", "Привет, 世界 مرحبا", "語".repeat(300), "__proto__"],
  empty: [[], {}, null, true, false],
  ключ: { "": 1, "🦀": [[{ a: null }]] },
  keys: ODD_KEYS,
};

topic("values", () => {
  together(
    "survive in events, calls, properties, states and checkpoints",
    async ({ first, second }) => {
      const ada = await first.join({ room: "гостиная 🛋" });
      const bea = await second.join({ room: "гостиная 🛋" });
      assert.deepEqual([bea.room, bea.actor], ["гостиная 🛋", 2]);
      const object = await ada.spawn({ state: VALUES });
      await ada.do("event", { code: 65_535, data: VALUES });
      await ada.do("call", { object, code: 0, data: VALUES });
      await ada.do("set", { target: "room", props: VALUES });
      await ada.do("checkpoint", { data: VALUES });
      await ada.do("set_master", { actor: 2 });
      await ada.reach(bea);

      assert.deepEqual(bea.data(65_535), [VALUES]);
      assert.deepEqual((await bea.next("call")).data, VALUES);
      assert.deepEqual((await bea.next("props")).props, VALUES);
      assert.deepEqual((await bea.state()).checkpoint, { data: VALUES });
      const late = await second.join({ room: "гостиная 🛋" });
      for (const player of [ada, bea, late]) {
        const { props, objects } = await player.state();
        assert.deepEqual([props, objects[object]?.state], [VALUES, VALUES]);
      }
      // They come back as they went, or the relay would find them different.
      await bea.do("set", { target: "room", props: { same: true }, expect: VALUES });
      assert.equal(
        await bea.try("set", {
          target: "room",
          props: { same: false },
          expect: { long: [int("9007199254740992"), ...VALUES.long.slice(1)] },
        }),
        "conflict",
      );
    },
  );

  together("any key is ordinary data, at the top of properties too", async ({ first, second }) => {
    const ada = await first.join();
    const bea = await second.join();
    await ada.do("set", { target: "self", props: ODD_KEYS });
    await ada.do("set", { target: "room", props: ODD_KEYS });
    const object = await ada.spawn({ props: ODD_KEYS, state: ODD_KEYS });
    await ada.reach(bea);
    for (const player of [bea, await second.join()]) {
      const { actors, props, objects } = await player.state();
      assert.deepEqual(
        [actors[1]?.props, props, objects[object]?.props, objects[object]?.state],
        Array(4).fill(ODD_KEYS),
      );
    }
    await ada.do("set", {
      target: "room",
      props: JSON.parse('{"__proto__":null,"constructor":null}'),
    });
    await ada.reach(bea);
    assert.deepEqual((await bea.state()).props, { toString: 2 });
  });

  together(
    "a payload that is no value arrives as bytes, and breaks nothing",
    async ({ first, second }) => {
      const ada = await first.join();
      const bea = await second.join();
      const payloads = [
        "",
        "c1",
        "92c3",
        "c3c3",
        "ddffffffff",
        "dcffff".repeat(20_000),
        "91".repeat(5000) + "c0",
        "d6ff00000000",
        "8190c3",
      ];
      for (const bytes of payloads) ada.send("event", { code: 1, bytes });
      await ada.reach(bea);
      assert.deepEqual(
        bea.all("event", { code: 1 }).map(({ data, bytes }) => ({ data, bytes })),
        payloads.map((bytes) => ({ data: null, bytes })),
      );
    },
  );
});
