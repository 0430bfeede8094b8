import assert from "node:assert/strict";
import { alone, range, together, topic } from "../harness/stage.ts";

topic("a killed relay", () => {
  together("comes back from its state folder, and nothing is lost or doubled", async (stage) => {
    const flags = { "state-dir": stage.path("state") };
    const relay = await stage.relay(flags);
    // The proxy keeps the players' address, whichever port the next relay gets.
    const proxy = await stage.proxy();
    const ada = await stage.first.join({ via: proxy });
    const bea = await stage.second.join({ via: proxy });
    const object = await bea.spawn({ state: { x: 1 }, sync: "reliable" });
    await ada.do("set", { target: "room", props: { map: "docks" } });
    await ada.do("event", { code: 2, data: "cached", cache: true });

    const say = (from: number) => {
      for (const data of range(200)) {
        for (const player of [ada, bea]) player.send("event", { code: 1, data: from + data });
      }
    };
    say(0);
    await bea.next("event", { code: 1 });
    await relay.stop("SIGKILL");
    for (const player of [ada, bea]) await player.next("reconnecting");
    say(200);
    proxy.target = (await stage.anotherRelay(flags)).url;

    await ada.reach(bea);
    await bea.reach(ada);
    for (const player of [ada, bea]) {
      assert.deepEqual(player.data(1), range(400));
      assert.deepEqual(player.order("reconnecting", "resumed", "resynced", "error"), [
        "reconnecting",
        "resumed",
      ]);
    }
    await bea.do("set_state", { object, state: { x: 2 } });
    await ada.next("object_state", { state: { x: 2 }, rests: true });

    const late = await stage.second.join({ via: proxy });
    await ada.reach(late);
    const { props, objects } = await late.state();
    assert.deepEqual(
      [late.actor, late.data(2), props, objects[object]?.state],
      [3, ["cached"], { map: "docks" }, { x: 2 }],
    );
  });

  alone("that had no state folder has lost the room", async (stage) => {
    const relay = await stage.relay();
    const proxy = await stage.proxy();
    const ada = await stage.first.join({ via: proxy });
    proxy.target = (await stage.anotherRelay()).url;
    await relay.stop("SIGKILL");
    assert.equal(await ada.disconnected(), "room_gone");
  });

  alone("that is stopped for good says so", async (stage) => {
    const ada = await stage.first.join();
    await (await stage.relay()).stop("SIGTERM");
    assert.equal(await ada.disconnected(), "shutdown");
  });
});
