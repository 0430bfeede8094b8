import assert from "node:assert/strict";
import { range, together, topic } from "../harness/stage.ts";

topic("events", () => {
  together("an event reaches just its target", async ({ first, second }) => {
    const master = await first.join();
    const sender = await second.join();
    const third = await first.join({ flags: ["--group", "5"] });
    const targets = ["others", "all", "master", [2, 3], { group: 5 }];
    for (const [data, to] of targets.entries()) sender.send("event", { code: 7, data, to });
    await sender.reach(master, third);
    assert.deepEqual(
      [master.data(7), sender.data(7), third.data(7)],
      [
        [0, 1, 2],
        [1, 3],
        [0, 1, 3, 4],
      ],
    );
    assert.deepEqual(master.all("event")[0], {
      type: "event",
      from: 2,
      code: 7,
      data: 0,
      reliable: true,
      replayed: false,
    });
    assert.equal(await sender.try("event", { code: 7, to: [9] }), "no_such_actor");
  });

  together("everyone sees one order", async ({ first, second }) => {
    const ada = await first.join();
    const bea = await second.join();
    for (const number of range(300)) {
      ada.send("event", { code: 1, data: number, to: "all" });
      bea.send("event", { code: 1, data: 1000 + number, to: "all" });
    }
    await ada.reach(bea);
    await bea.reach(ada);
    assert.deepEqual(ada.data(1), bea.data(1));
    assert.deepEqual(
      ada.all("event", { code: 1, from: 2 }).map((line) => line.data),
      range(300).map((number) => 1000 + number),
    );
    assert.equal(ada.data(1).length, 600);
  });

  together("unreliable events come in order, and never twice", async ({ first, second }) => {
    const ada = await first.join();
    const bea = await second.join();
    // Any of them may be lost, so it sends until enough have come.
    for (let data = 0; bea.data(2).length < 5; data++) {
      assert.ok(data < 2000, "hardly any arrive");
      await ada.do("event", { code: 2, data, reliable: false });
      await ada.reach(bea);
    }
    const heard = bea.data(2) as number[];
    assert.deepEqual(
      heard,
      [...new Set(heard)].sort((a, b) => a - b),
    );
    assert.deepEqual(bea.all("event", { code: 2, reliable: true }), []);
  });

  together("a group is heard from a subscribe to an unsubscribe", async ({ first, second }) => {
    const ada = await first.join();
    const bea = await second.join();
    const say = (data: string) => ada.do("event", { code: 1, data, to: { group: 300 } });
    await say("before");
    await bea.do("subscribe", { groups: [300] });
    await say("during");
    await bea.do("unsubscribe", { groups: [300] });
    await say("after");
    await ada.reach(bea);
    assert.deepEqual(bea.data(1), ["during"]);
  });

  together("a late joiner gets the cache, and then the live stream", async ({ first, second }) => {
    const ada = await first.join();
    ada.send("event", { code: 1, data: "uncached" });
    ada.send("event", { code: 1, data: "kept", cache: true });
    ada.send("event", { code: 1, data: "old", key: "hand" });
    ada.send("event", { code: 1, data: "new", key: "hand" });
    ada.send("event", { code: 1, data: "removed", key: "gone" });
    ada.send("event", { code: 1, data: "our group", cache: true, to: { group: 5 } });
    ada.send("event", { code: 1, data: "another group", cache: true, to: { group: 6 } });
    await ada.do("uncache", { code: 1, key: "gone" });

    const bea = await second.join({ flags: ["--group", "5"] });
    await ada.do("event", { code: 1, data: "live", cache: true });
    await ada.reach(bea);
    const heard = bea.all("event", { code: 1 }).map((line) => [line.data, line.replayed]);
    assert.deepEqual(heard, [
      ["kept", true],
      ["new", true],
      ["our group", true],
      ["live", false],
    ]);
  });

  together(
    "the cache keeps only the room's events of one who left, and only lasting ones of a level",
    async ({ first, second }) => {
      const ada = await first.join();
      const bea = await second.join();
      bea.send("event", { code: 1, data: "hers", outlives_level: true });
      bea.send("event", { code: 1, data: "this level's", for_room: true });
      bea.send("event", { code: 1, data: "lasting", for_room: true, outlives_level: true });
      await bea.leave();
      await ada.do("change_level");

      const late = await second.join();
      await ada.reach(late);
      assert.deepEqual(
        late.all("event", { code: 1 }).map((line) => [line.from, line.data]),
        [[2, "lasting"]],
      );
    },
  );
});
