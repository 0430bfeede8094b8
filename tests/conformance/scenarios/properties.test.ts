import assert from "node:assert/strict";
import { alone, together, topic } from "../harness/stage.ts";

topic("properties", () => {
  together("writes and deletions reach everyone, the author too", async ({ first, second }) => {
    const ada = await first.join({ flags: ["--name", "Ada"] });
    const bea = await second.join();
    await ada.do("set", { target: "self", props: { score: 3, name: null } });
    await bea.do("set", { target: "room", props: { map: { size: [4, 2] } } });
    for (const player of [ada, bea]) {
      await player.next("props", { target: 1, props: { score: 3, name: null } });
      await player.next("props", { target: "room", props: { map: { size: [4, 2] } } });
      const { actors, props } = await player.state();
      assert.deepEqual([actors[1]?.props, props], [{ score: 3 }, { map: { size: [4, 2] } }]);
    }
  });

  together("of two who compare and swap, one wins", async ({ first, second }) => {
    const ada = await first.join();
    const bea = await second.join();
    const results = await Promise.all(
      [ada, bea].map((player) =>
        player.try("set", { target: "room", props: { red: player.actor }, expect: { red: null } }),
      ),
    );
    assert.deepEqual(results.toSorted(), ["conflict", "done"]);
    await ada.reach(bea);
    for (const player of [ada, bea])
      assert.deepEqual((await player.state()).props, { red: results.indexOf("done") + 1 });
  });

  together("only those who may write do", async ({ first, second }) => {
    const ada = await first.join({ options: { room_writers: "master" } });
    const bea = await second.join();
    await ada.next("actor_joined");
    assert.equal(await bea.try("set", { target: "room", props: { map: 1 } }), "forbidden");
    assert.equal(await bea.try("set", { target: 1, props: { team: 1 } }), "forbidden");
    assert.equal(await ada.try("set", { target: 2, props: { team: 1 } }), "forbidden");
    await ada.do("set_options", { options: { master_writes_actors: true } });
    await ada.do("set", { target: 2, props: { team: 1 } });
    await bea.next("props", { target: 2, props: { team: 1 } });
  });

  alone(
    "repeating one's own value sends nothing, unless another has written since",
    async ({ first }) => {
      const ada = await first.join({ options: { master_writes_actors: true } });
      const bea = await first.join();
      const choose = () => bea.do("set", { target: "self", props: { team: "red" } });
      await choose();
      await choose();
      await bea.reach(ada);
      await ada.do("set", { target: 2, props: { team: "blue" } });
      await ada.reach(bea);
      await choose();
      await bea.reach(ada);
      assert.deepEqual(
        ada.all("props").map((line) => line.props),
        [{ team: "red" }, { team: "blue" }, { team: "red" }],
      );
    },
  );
});
