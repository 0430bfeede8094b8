import assert from "node:assert/strict";
import { alone, range, together, topic } from "../harness/stage.ts";

topic("objects", () => {
  together(
    "a spawn, its moves and its end reach everyone, late joiners too",
    async ({ first, second }) => {
      const ada = await first.join();
      const bea = await second.join();
      // The id works at once, before the relay has answered.
      const object = "1.1";
      ada.send("spawn", { archetype: "ship", state: { x: 0, y: 0 }, props: { colour: "red" } });
      for (const x of range(20)) ada.send("set_state", { object, state: { x, y: 0.5 } });
      await bea.next("spawned", { object, archetype: "ship" });
      await bea.next("object_state", { state: { x: 19, y: 0.5 }, rests: true });
      await ada.do("set", { target: object, props: { colour: "blue" } });
      await bea.next("props", { target: object, props: { colour: "blue" } });

      const late = await second.join();
      const described = {
        archetype: "ship",
        owner: 1,
        state_authority: 1,
        input_authority: null,
        group: null,
        state: { x: 19, y: 0.5 },
        props: { colour: "blue" },
      };
      for (const player of [ada, bea, late])
        assert.deepEqual((await player.state()).objects, { [object]: described });
      await late.next("spawned", { object });

      assert.equal(await bea.try("set_state", { object, state: 1 }), "forbidden");
      assert.equal(await bea.try("despawn", { object }), "forbidden");
      await ada.do("despawn", { object });
      await bea.next("despawned", { object, reason: "despawned", by: 1 });
    },
  );

  together("a state is read by name, whatever shape it takes next", async ({ first, second }) => {
    const ada = await first.join();
    const bea = await second.join();
    const states = [
      { at: { x: 1, y: 2 }, bag: [], name: "a" },
      {
        at: { x: 1, y: 3 },
        bag: [
          { kind: "key", count: 1 },
          { kind: "gem", count: 2 },
        ],
        name: "a",
      },
      { at: null, bag: [{ kind: "key", count: 1 }, { other: true }], name: "b" },
      { at: [1, 2], bag: [{ kind: "key", count: 1 }, [1, 2]] },
      [1, { y: 2 }],
      "text",
      { at: { x: 5, y: 6 }, bag: [], name: "c" },
    ];
    for (const sync of ["unreliable", "reliable"]) {
      const object = await ada.spawn({ state: { at: { x: 0, y: 0 }, bag: [], name: "a" }, sync });
      for (const state of states) {
        await ada.do("set_state", { object, state });
        await bea.next("object_state", { object, state });
      }
      await bea.next("object_state", { object, state: states.at(-1), rests: true });
    }
    const late = await second.join();
    assert.deepEqual(
      Object.values((await late.state()).objects).map(({ state }) => state),
      [states.at(-1), states.at(-1)],
    );
  });

  alone(
    "movement carries no names, a reliable state only its changes, and a rest nothing",
    async (stage) => {
      const proxy = await stage.proxy();
      const ada = await stage.first.join({ via: proxy });
      const ship = await ada.spawn({ state: { east: 0, north: 0 } });
      await ada.do("set_state", { object: ship, state: { east: 1, north: 2 } });
      const [, , , moves] = await proxy.seen("up", "write_states_unreliable");
      assert.deepEqual(moves, [[[1, 1], 1, 0, [Uint8Array.of(0x92, 1, 2)], 0]]);
      const [, , , rest] = await proxy.seen("up", "write_states");
      assert.deepEqual(rest, [[[1, 1], 1, 1, [Uint8Array.of(0x92, 1, 2)], 0]]);

      await ada.do("set_state", { object: ship, state: { east: 1, north: 2 } });
      const door = await ada.spawn({ state: { health: 9, open: false }, sync: "reliable" });
      await ada.do("set_state", { object: door, state: { health: 9, open: true } });
      const [, , , change] = await proxy.seen("up", "write_states");
      assert.deepEqual(change, [[[1, 2], 1, 0, [null, null, Uint8Array.of(0xc3)], 0]]);
      assert.equal(proxy.count("up", "write_states_unreliable"), 1);

      const rock = await ada.spawn({ state: 1, sync: "off" });
      assert.equal(await ada.try("set_state", { object: rock, state: 2 }), "forbidden");
    },
  );

  together("a teleport is marked, and the next move is not", async ({ first, second }) => {
    const ada = await first.join();
    const bea = await second.join();
    const object = await ada.spawn({ state: 0 });
    await ada.do("set_state", { object, state: 100, teleport: true });
    assert.equal((await bea.next("object_state", { state: 100 })).teleported, true);
    await ada.do("set_state", { object, state: 101 });
    assert.equal((await bea.next("object_state", { state: 101 })).teleported, false);
  });

  together("an object changes owner as its transfer says", async ({ first, second }) => {
    const ada = await first.join();
    const bea = await second.join();
    const fixed = await ada.spawn();
    const asked = await ada.spawn({ transfer: "on_request", state: { x: 0 } });
    const loose = await ada.spawn({ transfer: "takeover", state: { x: 0 } });
    await ada.reach(bea);
    assert.equal(await bea.try("claim", { object: fixed }), "forbidden");

    await bea.do("claim", { object: asked });
    await ada.next("claimed", { object: asked, by: 2 });
    // The last state goes ahead of the gift, beat or no beat.
    ada.send("set_state", { object: asked, state: { x: 7 } });
    await ada.do("give", { object: asked, to: 2 });
    await bea.next("owner", { object: asked, actor: 2 });
    assert.deepEqual((await bea.state()).objects[asked]?.state, { x: 7 });
    await bea.do("give", { object: asked });
    await ada.next("owner", { object: asked, actor: null });

    await bea.do("claim", { object: loose });
    await ada.next("state_authority", { object: loose, actor: 2 });
    await bea.do("set_state", { object: loose, state: { x: 3 } });
    await ada.next("object_state", { object: loose, state: { x: 3 }, rests: true });
    assert.equal(await ada.try("set_state", { object: loose, state: { x: 4 } }), "forbidden");
  });

  together("calls go to roles, and say which roles their sender had", async ({ first, second }) => {
    const ada = await first.join();
    const bea = await second.join();
    const object = await ada.spawn({ open_input: true, state: 0 });
    await ada.reach(bea);
    const steer = {
      object,
      code: 1,
      data: { wheel: -0.25 },
      to: "state_authority",
      callers: ["input_authority"],
    };
    assert.equal(await bea.try("call", steer), "forbidden");

    await bea.do("take_input", { object });
    await ada.next("input_authority", { object, actor: 2 });
    assert.equal(await ada.try("take_input", { object }), "conflict");
    await bea.do("call", steer);
    await ada.next("call", {
      object,
      from: 2,
      code: 1,
      data: { wheel: -0.25 },
      roles: ["anyone", "input_authority"],
      replayed: false,
    });

    ada.send("set_state", { object, state: 5 });
    await ada.do("call", { object, code: 2, to: "input_authority" });
    await bea.next("call", { code: 2, roles: ["anyone", "master", "owner", "state_authority"] });
    assert.equal(bea.all("object_state").at(-1)?.state, 5);

    await bea.do("release_input", { object });
    await ada.next("input_authority", { object, actor: null });
    await ada.do("give_input", { object, to: 1 });
    await bea.next("input_authority", { object, actor: 1 });
  });

  together("a cached call is replayed until it is removed", async ({ first, second }) => {
    const ada = await first.join();
    const object = await ada.spawn();
    await ada.do("call", { object, code: 1, data: "painted", key: "paint" });
    await ada.do("call", { object, code: 2, data: "dented", cache: true });
    await ada.do("uncache", { object, code: 2 });
    const bea = await second.join();
    await ada.reach(bea);
    assert.deepEqual(
      bea.all("call").map((line) => [line.data, line.replayed]),
      [["painted", true]],
    );
  });

  together(
    "a pickup has one winner, and its key stays used until the level ends",
    async ({ first, second }) => {
      const ada = await first.join();
      const bea = await second.join();
      const medkit = { archetype: "medkit", key: "by the door", pickup: true, for_room: true };
      const object = await ada.spawn(medkit);
      const [wall, flag] = [await ada.spawn(), await ada.spawn({ outlives_level: true })];
      await ada.reach(bea);
      const results = await Promise.all([ada, bea].map((player) => player.try("take", { object })));
      assert.deepEqual(results.toSorted(), ["done", "no_such_object"]);
      await bea.next("despawned", { object, reason: "taken", by: results.indexOf("done") + 1 });
      assert.equal(await ada.try("spawn", medkit), "key_exists");

      // The new level's objects need not wait for the change to be confirmed.
      ada.send("change_level", { props: { map: "cellar" } });
      const again = await ada.spawn(medkit);
      await ada.reach(bea);
      await bea.next("despawned", { object: wall, reason: "level_changed", by: 1 });
      await bea.next("level", { level: 1 });
      const { level, props, objects } = await bea.state();
      assert.deepEqual([level, props, Object.keys(objects)], [1, { map: "cellar" }, [flag, again]]);
    },
  );

  together(
    "a leaver's objects go, or pass to the room with their last state",
    async ({ first, second }) => {
      const ada = await first.join();
      const bea = await second.join();
      const avatar = await bea.spawn();
      const crate = await bea.spawn({ outlives_owner: true, state: { x: 0 } });
      bea.send("set_state", { object: crate, state: { x: 9 } });
      await bea.leave();
      await ada.next("despawned", { object: avatar, reason: "owner_left", by: 2 });
      await ada.next("state_authority", { object: crate, actor: 1 });
      const { owner, state } = (await ada.state()).objects[crate] ?? {};
      assert.deepEqual([owner, state], [null, { x: 9 }]);
    },
  );

  together("only a group's subscribers see its objects' states", async ({ first, second }) => {
    const ada = await first.join();
    const bea = await second.join();
    const object = await ada.spawn({ state: { hand: 1 }, group: 5 });
    await ada.reach(bea);
    assert.equal((await bea.state()).objects[object]?.state, null);
    await bea.do("subscribe", { groups: [5] });
    await bea.next("object_state", { state: { hand: 1 } });

    ada.send("set_group", { object, group: 6 });
    await ada.do("set_state", { object, state: { hand: "secret" } });
    await ada.do("call", { object, code: 1 });
    await bea.next("hidden", { object });
    ada.send("set_state", { object, state: { hand: "shown" } });
    await ada.do("set_group", { object });
    await bea.next("object_state", { state: { hand: "shown" } });
    assert.deepEqual(bea.all("object_state", { state: { hand: "secret" } }), []);
  });

  together("what an owner set during an outage is sent again", async (stage) => {
    const ada = await stage.first.join();
    const proxy = await stage.proxy();
    const bea = await stage.second.join({ via: proxy });
    const object = await bea.spawn({ state: { x: 0 } });
    proxy.lose("up");
    await bea.do("set_state", { object, state: { x: 5 } });
    await proxy.seen("up", "write_states");
    proxy.cut();
    proxy.pause();
    await ada.next("state_authority", { object, actor: 1 });
    proxy.resume();
    await ada.next("state_authority", { object, actor: 2 });
    await ada.next("object_state", { state: { x: 5 }, rests: true });
  });
});
