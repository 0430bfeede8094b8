import assert from "node:assert/strict";
import { test } from "node:test";
import { toHex } from "../../src/wire/bytes.ts";
import { decodePayload } from "../../src/wire/decode.ts";
import { encode } from "../../src/wire/encode.ts";
import { type EncodedState, Layout, StateEncoder } from "../../src/wire/layout.ts";

const POINT = [0, "x", null, "y", null];

const named = (shape: unknown, value: unknown) => new Layout(0, encode(shape)).name(value);

function read({ bytes, layout }: EncodedState): unknown {
  const value = decodePayload(bytes);
  return layout ? new Layout(0, layout).name(value) : value;
}

test("each kind of shape that a Rust game writes gets its names back", () => {
  const point = { x: 1, y: 2 };
  assert.deepEqual(named(POINT, [1, 2]), point);
  assert.deepEqual(named([1, POINT], [[1, 2], null]), [point, null]);
  assert.deepEqual(
    named(
      [2, null, POINT],
      [
        [1, 2],
        [1, 2],
        [1, 2],
      ],
    ),
    [[1, 2], point, [1, 2]],
  );
  assert.deepEqual(named([3, null, POINT], { a: [1, 2], 7: [1, 2] }), { a: point, 7: point });
  const action = [1, [4, "Walk", POINT]];
  assert.deepEqual(named(action, ["Idle", { Walk: [1, 2] }, { Say: [1, 2] }]), [
    "Idle",
    { Walk: point },
    { Say: [1, 2] },
  ]);
});

test("a state that does not fit its layout is no value", () => {
  assert.equal(named(POINT, [1]), undefined);
  assert.equal(named([0, 7, null], [1]), undefined);
  assert.equal(named("shape", [1]), undefined);
  assert.equal(new Layout(0, Uint8Array.of(0xc1)).name([1]), undefined);
});

test("a field called __proto__ is plain data", () => {
  const state = named([0, "__proto__", null], [{ polluted: 1 }]) as object;
  assert.equal(JSON.stringify(state), '{"__proto__":{"polluted":1}}');
  assert.ok(!("polluted" in state));
});

test("a struct travels by position, under one layout whatever the order of its keys", () => {
  const encoder = new StateEncoder();
  const first = encoder.encode({ x: 1, y: 2 });
  const second = encoder.encode({ y: 4, x: 3, z: undefined });
  assert.deepEqual([toHex(first.bytes), toHex(second.bytes)], ["920102", "920304"]);
  assert.deepEqual(first.layout, encode(POINT));
  assert.equal(second.layout, first.layout);
});

test("a state whose keys keep changing settles on one layout", () => {
  const encoder = new StateEncoder();
  const layouts = Array.from(
    { length: 50 },
    (_, index) => encoder.encode({ [`key ${index}`]: 1 }).layout,
  );
  assert.equal(new Set(layouts.slice(10)).size, 1);
});

test("a typed array in the place of a struct is not read as one", () => {
  const encoder = new StateEncoder();
  encoder.encode({ at: { x: 1, y: 2 } });
  assert.deepEqual(read(encoder.encode({ at: new Float32Array([3, 4]) })), { at: [3, 4] });
});

test("any run of states is read as it was written", () => {
  let seed = 1;
  const random = (below: number) => (seed = (seed * 48_271) % 0x7fffffff) % below;
  const make = (depth: number): unknown => {
    const items = () => Array.from({ length: random(3) }, () => make(depth - 1));
    const kind = random(depth > 0 ? 6 : 2);
    if (kind < 2) return kind === 0 ? null : random(100);
    return kind < 4
      ? items()
      : Object.fromEntries(items().map((item) => ["abc".charAt(random(3)), item]));
  };
  for (let run = 0; run < 500; run++) {
    const encoder = new StateEncoder();
    for (const state of Array.from({ length: 10 }, () => make(3)))
      assert.deepEqual(read(encoder.encode(state)), state);
  }
});
