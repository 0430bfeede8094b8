import assert from "node:assert/strict";
import { alone, together, topic } from "../harness/stage.ts";

topic("reclaiming", () => {
  together("a crashed game gets its seat, its objects and what it missed", async (stage) => {
    const flags = ["--ticket-file", stage.path("ticket")];
    const ada = await stage.first.join();
    const bea = await stage.second.join({ flags });
    const object = await bea.spawn({ state: { x: 1 } });
    await bea.do("set", { target: "self", props: { score: 7 } });
    await bea.do("set_state", { object, state: { x: 2 } });
    await ada.next("object_state", { state: { x: 2 }, rests: true });
    await bea.kill();
    await ada.next("actor_inactive", { actor: 2 });
    await ada.do("set_options", { options: { open: false } });
    await ada.do("event", { code: 1, data: "missed" });

    const again = await stage.second.start({ flags });
    assert.deepEqual(await again.joined(), {
      type: "joined",
      room: "den",
      actor: 2,
      master: 1,
      reclaimed: true,
    });
    await ada.reach(again);
    assert.deepEqual(again.data(1), ["missed"]);
    assert.deepEqual((await again.state()).actors[2]?.props, { score: 7 });

    // Its serials and sequences go on from the earlier run's.
    assert.equal(await again.spawn(), "2.2");
    await again.do("set_state", { object, state: { x: 3 } });
    await ada.next("object_state", { state: { x: 3 }, rests: true });
  });

  alone("a master that reclaims is the master once it has caught up", async (stage) => {
    const flags = ["--ticket-file", stage.path("ticket")];
    const ada = await stage.first.join({ flags, options: { dedicated_master: true } });
    const bea = await stage.first.join();
    await ada.do("checkpoint", { data: "round 3" });
    await ada.kill();
    await bea.do("event", { code: 1, data: "vote", to: "master" });

    const again = await stage.first.join({ flags });
    const { is_master, checkpoint } = await again.state();
    assert.deepEqual([is_master, checkpoint, again.data(1)], [true, { data: "round 3" }, ["vote"]]);
  });

  alone("a second run replaces the first", async (stage) => {
    const flags = ["--ticket-file", stage.path("ticket")];
    const older = await stage.first.join({ flags });
    const newer = await stage.first.join({ flags });
    assert.equal(newer.actor, older.actor);
    assert.equal(await older.disconnected(), "replaced");
    await newer.reach();
  });

  alone("a ticket ends with its seat", async (stage) => {
    const flags = ["--ticket-file", stage.path("ticket")];
    const ada = await stage.first.join();
    await (await stage.first.join({ flags })).leave();
    const fresh = await stage.first.join({ flags });
    assert.equal(fresh.actor, 3);

    await fresh.kill();
    await ada.do("kick", { actor: 3 });
    assert.equal(await stage.first.fail({ flags }), "kicked");
    assert.equal((await stage.first.join({ flags })).actor, 4);
  });
});
