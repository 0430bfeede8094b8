// What two players do to show that a relay works. It suits a released CLI too.

import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import type { Player } from "./player.ts";
import { range } from "./stage.ts";

/** Has two players exchange an event and a property. */
export async function play(ada: Player, bea: Player): Promise<void> {
  for (const [one, other] of [
    [ada, bea],
    [bea, ada],
  ] as const) {
    const data = { from: one.actor, text: "привет", half: 0.5 };
    one.send("event", { code: 7, data });
    one.send("set", { target: "self", props: { data } });
    await other.next("event", { code: 7, from: one.actor, data });
    await other.next("props", { target: one.actor, props: { data } });
  }
}

/** Has two players count to each other all through `upheaval`, and checks that nothing is amiss. */
export async function countThrough(ada: Player, bea: Player, upheaval: () => Promise<void>) {
  let count = 0;
  const counting = setInterval(() => {
    for (const player of [ada, bea]) player.send("event", { code: 1, data: count });
    count++;
  }, 10);
  try {
    await ada.next("event", { code: 1 });
    await upheaval();
    await sleep(50);
  } finally {
    clearInterval(counting);
  }
  await ada.reach(bea);
  await bea.reach(ada);
  for (const player of [ada, bea]) {
    assert.deepEqual(player.data(1), range(count));
    assert.deepEqual(player.order("resynced", "error"), []);
  }
}
