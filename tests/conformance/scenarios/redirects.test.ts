import assert from "node:assert/strict";
import { startRedis } from "../harness/redis.ts";
import { alone, range, together, topic } from "../harness/stage.ts";

topic("redirects", () => {
  together("lead to a room on another node, and follow it when that node stops", async (stage) => {
    const redis = stage.keep(await startRedis());
    const flags = { redis: redis.url, "public-url": "ws://127.0.0.1:0" };
    const one = await stage.relay(flags);
    const proxy = await stage.proxy();
    const ada = await stage.first.join({ via: proxy });
    const two = await stage.anotherRelay(flags);
    await proxy.seen("down", "nodes", ([, nodes]) => Array.isArray(nodes) && nodes.length > 0);
    const bea = await stage.second.join({ via: two, flags: ["--existing"] });
    assert.equal(bea.actor, 2);

    for (const data of range(100)) {
      for (const player of [ada, bea]) player.send("event", { code: 1, data });
    }
    await one.stop("SIGTERM");
    for (const player of [ada, bea]) await player.next("resumed");
    await ada.reach(bea);
    await bea.reach(ada);
    assert.deepEqual([ada.data(1), bea.data(1)], [range(100), range(100)]);
  });

  alone("carry the same join, with the hint and a higher attempt", async (stage) => {
    const [one, two] = [await stage.scriptedRelay(), await stage.scriptedRelay()];
    const ada = await stage.first.start({ via: one, room: null, flags: ["--filter", "{}"] });
    await one.welcome();
    const [, request, key, attempt] = await one.next("join");
    one.send([26, two.url, "K7WQ4M"]);
    await two.welcome();
    const again = await two.seat();
    assert.deepEqual([again[1], again[2], again[12]], [request, key, "K7WQ4M"]);
    assert.ok((again[3] as number) > (attempt as number));
    await ada.joined();
  });

  alone("that lead nowhere end the join", async (stage) => {
    const relay = await stage.scriptedRelay();
    const ada = await stage.first.start({ via: relay });
    await relay.welcome();
    await relay.next("join");
    relay.send([26, "ftp://"]);
    assert.equal(await ada.failedJoin(), "protocol_error");
  });
});
