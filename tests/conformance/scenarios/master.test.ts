import assert from "node:assert/strict";
import { alone, together, topic } from "../harness/stage.ts";

topic("the master", () => {
  together("a successor gets the role and the checkpoint", async ({ first, second }) => {
    const ada = await first.join();
    const bea = await second.join();
    assert.equal(await bea.try("set_master", { actor: 2 }), "forbidden");
    await ada.do("checkpoint", { data: { deck: [3, 1, 2] } });
    assert.deepEqual((await ada.state()).checkpoint, { data: { deck: [3, 1, 2] } });
    assert.equal((await bea.state()).checkpoint, null);

    await ada.do("set_master", { actor: 2 });
    await bea.next("master", { actor: 2 });
    const [before, after] = [await ada.state(), await bea.state()];
    assert.deepEqual([before.is_master, before.checkpoint], [false, null]);
    assert.deepEqual([after.is_master, after.checkpoint], [true, { data: { deck: [3, 1, 2] } }]);
  });

  together(
    "a kick ends the seat, and a ban is listed until it is lifted",
    async ({ first, second }) => {
      const ada = await first.join();
      const bea = await second.join();
      assert.equal(await bea.try("kick", { actor: 1 }), "forbidden");
      await ada.do("kick", { actor: 2, ban: true });
      assert.equal(await bea.disconnected(), "kicked");
      await ada.next("actor_left", { actor: 2, reason: "kicked" });
      await ada.next("banned", { actor: 2, user: null, also_removed: [] });
      assert.equal((await ada.state()).bans?.length, 1);
      await ada.do("unban", { actor: 2 });
      assert.equal((await ada.state()).bans, undefined);
    },
  );

  together("an event for the master takes effect once, though the master dies", async (stage) => {
    const proxy = await stage.proxy();
    const ada = await stage.first.join({ via: proxy });
    const bea = await stage.second.join();
    await bea.do("event", { code: 1, data: "handled", to: "master" });
    await ada.next("event", { data: "handled" });
    // The acknowledgement goes with the master's next batch at the latest.
    await ada.reach(bea);
    await ada.reach(bea);

    proxy.lose("down");
    await bea.do("event", { code: 1, data: "missed", to: "master" });
    await ada.kill();
    await bea.next("master", { actor: 2 });
    await bea.reach();
    assert.deepEqual([ada.data(1), bea.data(1)], [["handled"], ["missed"]]);
  });

  alone("a master that is giving the role up leaves its events to its successor", async (stage) => {
    const relay = await stage.scriptedRelay();
    const ada = await stage.first.start({ via: relay });
    await relay.welcome();
    await relay.seat();
    await ada.joined();
    relay.send([11, 2, 2]);
    await ada.next("master", { actor: 2 });

    const handover = ada.send("set_master", { actor: 1 });
    await relay.next("set_master");
    const payload = Uint8Array.of(0xc3);
    relay.send([1, 1, 7, 0, payload, null, true], [1, 1, 8, 0, payload]);
    await ada.next("event", { code: 8 });
    relay.send([11, 1, 3], [4, relay.receivedCount]);
    assert.equal(await ada.result(handover), "done");
    await relay.next("ack", ([, count]) => count === relay.sentCount);
    assert.deepEqual(ada.data(7), []);
  });

  together(
    "a frozen master stalls, and its objects come back when it wakes",
    async ({ first, second }) => {
      const ada = await first.join();
      const bea = await second.join();
      const object = await ada.spawn({ state: { x: 1 } });
      await ada.do("set_options", { options: { stall_after: 3000 } });
      ada.freeze();
      await bea.next("actor_stalled", { actor: 1 });
      await bea.next("state_authority", { object, actor: 2 });
      await bea.do("set_state", { object, state: { x: 2 } });
      await bea.next("master", { actor: 2 });
      await bea.do("call", { object, code: 1 });

      ada.thaw();
      await bea.next("actor_woke", { actor: 1 });
      await ada.next("state_authority", { object, actor: 1 });
      await bea.reach(ada);
      const { master, objects } = await ada.state();
      assert.deepEqual([master, objects[object]?.state], [2, { x: 2 }]);
    },
  );
});
