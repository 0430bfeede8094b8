import assert from "node:assert/strict";
import { range, together, topic } from "../harness/stage.ts";

const FLOOD = 12;

topic("an overflow", () => {
  for (const isCut of [false, true]) {
    const where = isCut ? "during an outage" : "on a blocked link";
    together(`${where} ends in a snapshot, and costs only the flooder's events`, async (stage) => {
      await stage.relay({ "limits-backlog": "256KiB" });
      const ada = await stage.first.join();
      const proxy = await stage.proxy();
      const bea = await stage.second.join({ via: proxy });
      const flooder = await stage.first.join();
      const [moved, removed] = [await ada.spawn({ state: { x: 0 } }), await ada.spawn()];
      await ada.do("set", { target: "room", props: { map: "docks", gone: 1, same: [1] } });
      await ada.do("event", { code: 1, data: "seen", cache: true });
      await ada.reach(bea);

      if (isCut) proxy.cut();
      proxy.pause();
      const own = bea.send("event", { code: 3, data: "hers" });
      await ada.do("event", { code: 1, data: "uncached" });
      await ada.do("event", { code: 1, data: "unseen", cache: true });
      await ada.do("set", { target: "room", props: { map: "dunes", gone: null } });
      await ada.do("set_state", { object: moved, state: { x: 5 } });
      await ada.do("call", { object: moved, code: 1, to: 1 });
      await ada.do("despawn", { object: removed });
      const added = await ada.spawn();
      for (const number of range(FLOOD)) {
        await flooder.do("event", { code: 2, data: [number, "x".repeat(60_000)], to: [2] });
      }
      await flooder.leave();
      proxy.resume();

      const { lost } = await bea.next("resynced");
      assert.equal(await bea.result(own), "done");
      await ada.reach(bea);
      await bea.reach(ada);
      assert.deepEqual(bea.data(1).toSorted(), ["seen", "uncached", "unseen"]);
      assert.deepEqual(ada.data(3), ["hers"]);

      const numbers = bea.data(2).map((data) => (data as number[])[0] ?? -1);
      assert.deepEqual(
        numbers,
        [...new Set(numbers)].sort((a, b) => a - b),
      );
      const missing = FLOOD - numbers.length;
      assert.deepEqual(lost, missing > 0 ? { [flooder.actor]: missing } : {});
      assert.ok(missing > 0 || !isCut);

      const [truth, mirror] = [await ada.state(), await bea.state()];
      assert.deepEqual(
        [mirror.props, mirror.actors, mirror.objects],
        [truth.props, truth.actors, truth.objects],
      );
      // The game is told of each difference once, whether by the stream or by the snapshot.
      assert.deepEqual(
        bea
          .all("props")
          .slice(1)
          .map((line) => line.props),
        [{ map: "dunes", gone: null }],
      );
      assert.deepEqual(
        bea.all("spawned").map((line) => line.object),
        [moved, removed, added],
      );
      assert.deepEqual(
        bea.all("despawned").map((line) => line.object),
        [removed],
      );
      assert.deepEqual(
        bea.all("actor_left").map((line) => line.actor),
        [flooder.actor],
      );
    });
  }
});
