// One system's relay and CLI, as .ci/archives has unpacked them.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { existsSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { countThrough, play } from "../harness/exchanges.ts";
import { DEADLINE } from "../harness/log.ts";
import { rustDriver } from "../harness/programs.ts";
import { alone, range, type Stage, topic } from "../harness/stage.ts";

/** Where the manual says that this system's relays keep their state folders. */
const STATE_HOME = process.env.ARCHIVE_STATE_HOME ?? assert.fail("run this by .ci/archives");
const UDP_HOST = process.env.ARCHIVE_UDP_HOST ?? assert.fail("run this by .ci/archives");

/** The limits on a script's time and stack reach into QuickJS, whose layout depends on the system. */
const RULES = `
const deeper = () => deeper() + 1;
export function onEvent(room, event) {
  if (event.code === 2) for (;;);
  if (event.code === 3) deeper();
  if (event.code === 4) room.raise(5, (room.state.sum = (room.state.sum ?? 0) + event.data));
}`;

/** Wine may keep a killed program's connections open, so that only their silence tells a client. */
const USUAL_SILENCE = { "limits-client-silence": "10s" };

/** Clients come back to the same port, and only a relay on a fixed one has a default state folder. */
async function freeAddress(stage: Stage): Promise<URL> {
  const relay = await stage.anotherRelay();
  await relay.close();
  return new URL(relay.url);
}

topic("the archives", () => {
  for (const [kind, actor_ttl] of [
    ["a match", 600_000],
    ["a lasting room", 86_400_000],
  ] as const) {
    alone(`lose nothing of ${kind} when the relay is killed`, async (stage) => {
      const address = await freeAddress(stage);
      const flags = { listen: address.host, datagrams: "true", threads: "2", ...USUAL_SILENCE };
      const relay = await stage.relay(flags);
      const ada = await stage.first.join({ options: { actor_ttl } });
      const bea = await stage.first.join();
      await play(ada, bea);
      await ada.do("set", { target: "room", props: { map: "dunes" } });
      await countThrough(ada, bea, async () => {
        await relay.stop("SIGKILL");
        await stage.anotherRelay(flags);
        for (const player of [ada, bea]) await player.next("resumed");
      });

      const late = await stage.first.join({ flags: ["--existing"] });
      const { props, actors } = await late.state();
      assert.deepEqual(props, { map: "dunes" });
      assert.deepEqual(actors[ada.actor]?.props.data, { from: 1, text: "привет", half: 0.5 });
      assert.ok(existsSync(join(STATE_HOME, address.port, "lock")));
    });
  }

  alone("compact the journal, and recover from what that leaves", async (stage) => {
    const folder = stage.path("сохранения и пробел");
    const flags = {
      listen: (await freeAddress(stage)).host,
      "state-dir": folder,
      ...USUAL_SILENCE,
    };
    const relay = await stage.relay(flags);
    const ada = await stage.first.join();
    const firstLog = readdirSync(folder).find((name) => name.endsWith(".log"));
    assert.ok(firstLog);
    // More than the 16 MiB at which a compaction starts.
    for (const turn of range(400)) {
      await ada.do("set", { target: "room", props: { turn, bulk: String(turn).padEnd(48_000) } });
    }
    const deadline = Date.now() + DEADLINE;
    while (existsSync(join(folder, firstLog))) {
      assert.ok(Date.now() < deadline, `the folder still has ${readdirSync(folder).join(" ")}`);
      await sleep(100);
    }
    await relay.stop("SIGKILL");
    await stage.anotherRelay(flags);
    await ada.next("resumed");
    const late = await stage.first.join({ flags: ["--existing"] });
    assert.equal((await late.state()).props.turn, 399);
  });

  alone("keep a second relay out of a state folder", async (stage) => {
    const flags = { "state-dir": stage.path("state") };
    await stage.relay(flags);
    await assert.rejects(stage.anotherRelay(flags), /another relay is using/);
  });

  alone("give a seat back to a killed client, by its ticket file", async (stage) => {
    const entry = { flags: ["--ticket-file", stage.path("ticket")] };
    await (await stage.first.join(entry)).kill();
    const again = await stage.first.start(entry);
    const { actor, reclaimed } = await again.joined();
    assert.deepEqual({ actor, reclaimed }, { actor: 1, reclaimed: true });
    await again.leave();
  });

  alone("run rules, and stop a script that runs away", async (stage) => {
    const rules = stage.path("rules.js");
    writeFileSync(rules, RULES);
    // An emulator is slow the first time that it runs any code.
    await stage.relay({ rules, "limits-rules-time": "200ms" });
    const ada = await stage.first.join();
    ada.send("event", { code: 4, data: 20 });
    await ada.next("event", { code: 5, data: 20 });
    for (const code of [3, 2]) {
      ada.send("event", { code });
      await ada.next("error", { code: "forbidden" });
    }
    ada.send("event", { code: 4, data: 1.5 });
    await ada.next("event", { code: 5, data: 21.5 });
  });

  alone("carry datagrams", async (stage) => {
    const { url } = await stage.relay({ listen: `${UDP_HOST}:0`, datagrams: "true" });
    const load = ["--unreliable", "--rooms", "2", "--actors", "3", "--duration", "5s", "--json"];
    const { stdout } = await promisify(execFile)(rustDriver().path, ["loadtest", url, ...load]);
    const result = JSON.parse(stdout) as Record<"on_datagrams" | "expected" | "delivered", number>;
    assert.equal(result.on_datagrams, 6);
    assert.ok(result.delivered > result.expected * 0.9, stdout);
  });
});
