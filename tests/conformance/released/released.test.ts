// Today's programs beside those of the last release, which .ci/released builds.

import assert from "node:assert/strict";
import { join } from "node:path";
import { countThrough, play } from "../harness/exchanges.ts";
import { Player } from "../harness/player.ts";
import { ROOT } from "../harness/programs.ts";
import { startRedis } from "../harness/redis.ts";
import { Relay, type RelayFlags } from "../harness/relay.ts";
import { alone, type Stage, topic } from "../harness/stage.ts";

const RELEASED = join(ROOT, "target/released/bin");

async function releasedRelay(stage: Stage, flags?: RelayFlags): Promise<Relay> {
  return stage.keep(await Relay.start(flags, join(RELEASED, "roomwire-relay")));
}

/** It reports no result for a line, so only `send` and `reach` work with it. */
async function releasedPlayer(
  stage: Stage,
  via: { url: string },
  room = "den",
  actorTtl = "10m",
): Promise<Player> {
  const driver = { name: "released", path: join(RELEASED, "roomwire") };
  const player = new Player(driver, ["join", via.url, room, "--json", "--actor-ttl", actorTtl]);
  stage.keep({ close: () => player.kill() });
  await player.joined();
  return player;
}

topic("the last release", () => {
  alone("has a client that plays on today's relay, through its crash", async (stage) => {
    const flags = { "state-dir": stage.path("state") };
    const relay = await stage.relay(flags);
    const proxy = await stage.proxy();
    const ada = await releasedPlayer(stage, proxy);
    const bea = await stage.first.join({ via: proxy });
    await play(ada, bea);
    await countThrough(ada, bea, async () => {
      await relay.stop("SIGKILL");
      proxy.target = (await stage.anotherRelay(flags)).url;
      for (const player of [ada, bea]) await player.next("resumed");
    });
  });

  alone("has a relay on which today's client plays, and hears what is missing", async (stage) => {
    const via = await releasedRelay(stage, { datagrams: "true" });
    const ada = await stage.first.join({ via });
    const bea = await releasedPlayer(stage, via);
    await play(ada, bea);
    assert.equal(await stage.first.fail({ via, flags: ["--spectate"] }), "unsupported");
    assert.equal(await ada.try("set_view", { centre: [0, 0], radius: 10 }), "unsupported");
    assert.equal(await ada.try("set_members", { group: 1, add: [2] }), "unsupported");
    assert.equal(await ada.try("find_friends", { users: ["cy"] }), "unsupported");
    await ada.reach(bea);
  });

  alone("has a relay whose saved rooms go on at today's", async (stage) => {
    const flags = { "state-dir": stage.path("state") };
    const relay = await releasedRelay(stage, flags);
    const proxy = await stage.proxy(relay);
    const ada = await releasedPlayer(stage, proxy);
    const bea = await stage.first.join({ via: proxy });
    await countThrough(ada, bea, async () => {
      await relay.stop("SIGTERM");
      proxy.target = (await stage.anotherRelay(flags)).url;
      for (const player of [ada, bea]) await player.next("resumed");
    });
  });

  alone("has a cluster that upgrades node by node while players talk", async (stage) => {
    const redis = stage.keep(await startRedis());
    const flags = { redis: redis.url, "public-url": "ws://127.0.0.1:0" };
    const one = await releasedRelay(stage, flags);
    const two = await releasedRelay(stage, flags);
    const balancer = await stage.proxy(one);
    const rooms: { room: string; ada: Player; bea: Player }[] = [];
    for (let number = 0; number < 8; number++) {
      const room = `den-${number}`;
      balancer.target = (number % 2 ? two : one).url;
      // Each node has lasting rooms, and others.
      const ada = await releasedPlayer(stage, balancer, room, number < 4 ? "2h" : "10m");
      const bea = await stage.first.join({ via: balancer, room, flags: ["--existing"] });
      rooms.push({ room, ada, bea });
    }
    const upgrade = async () => {
      for (const old of [one, two]) {
        balancer.target = (await stage.anotherRelay(flags)).url;
        await old.stop("SIGTERM");
        for (const { ada, bea } of rooms) await ada.reach(bea);
      }
    };
    let upgrading: Promise<void> | undefined;
    await Promise.all(
      rooms.map(({ ada, bea }) => countThrough(ada, bea, () => (upgrading ??= upgrade()))),
    );
    for (const { room } of rooms) {
      const late = await stage.first.join({ via: balancer, room, flags: ["--existing"] });
      assert.equal(late.actor, 3);
    }
  });
});
