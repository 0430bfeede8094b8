// The single-file build in Firefox and WebKit, beside a client in Node.js.

import assert from "node:assert/strict";
import { copyFileSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test, type TestContext } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Proxy } from "../../../../tests/conformance/harness/proxy.ts";
import { Relay } from "../../../../tests/conformance/harness/relay.ts";
import { Client, type Room } from "../../src/index.ts";
import { samples, SDK } from "../manual.ts";
import { until } from "../until.ts";
import { Browser, type Engine, ENGINES, freePort } from "./webdriver.ts";

/** What `joinFrom` leaves in a page. */
declare const game: { client: Client; room: Room; heard: unknown[]; links: string[] };

async function joinFrom(browser: Browser, url: string): Promise<void> {
  await browser.run(
    async (address, file) => {
      const sdk = (await import(file)) as { Client: typeof Client };
      const client = new sdk.Client(address, { app: "game", tickets: sessionStorage });
      const room = await client.joinOrCreate("den", { actorTtl: 600_000 });
      const heard: unknown[] = [];
      const links: string[] = [];
      room.onEvent(1, (data) => heard.push(data));
      room.onEvent(2, (data) => void room.raise(1, data));
      for (const type of ["reconnecting", "resumed", "resynced", "disconnected"] as const)
        room.on(type, () => links.push(type));
      Object.assign(window, { game: { client, room, heard, links } });
    },
    url,
    "/roomwire.min.js",
  );
}

/** A relay that serves the manual's page and an empty one, and that can be started again. */
async function startRelay(context: TestContext) {
  const folder = mkdtempSync(join(tmpdir(), "roomwire-browsers-"));
  const web = join(folder, "web");
  mkdirSync(web);
  copyFileSync(join(SDK, "dist/roomwire.min.js"), join(web, "roomwire.min.js"));
  writeFileSync(join(web, "index.html"), samples("html")[0] ?? "");
  writeFileSync(join(web, "blank.html"), "<!doctype html>");
  const address = `127.0.0.1:${await freePort()}`;
  const flags = {
    web,
    listen: address,
    datagrams: "true",
    // So that datagrams also find it when the WebSocket goes through a proxy.
    "datagrams-public-address": address,
    "state-dir": join(folder, "state"),
  };
  let relay = await Relay.start(flags);
  const { url } = relay;
  context.after(async () => {
    await relay.close();
    rmSync(folder, { recursive: true });
  });
  return {
    url,
    site: url.replace("ws", "http"),
    kill: () => relay.close(),
    restart: async () => void (relay = await Relay.start(flags)),
  };
}

async function testIn(engine: Engine, context: TestContext): Promise<void> {
  const browser = await Browser.start(engine);
  context.after(() => browser.close());
  context.diagnostic(`${engine.name} ${browser.version}`);
  const relay = await startRelay(context);

  await context.test("the manual's plain page works", async () => {
    await browser.open(relay.site);
    const text = () => browser.run(() => document.body.innerText.trim());
    await until("it has heard itself", async () => (await text()) === "actor 1 says hello");
  });

  await browser.open(`${relay.site}/blank.html`);
  await joinFrom(browser, relay.url);
  const client = new Client(relay.url, { app: "game" });
  context.after(() => client.close({ keepSeat: true }));
  const room = await client.join("den");
  const heard: unknown[] = [];
  room.onEvent(1, (data) => heard.push(data));
  const heardInPage = () => browser.run(() => game.heard);

  await context.test("values come back from the page as they were sent", async () => {
    const value = {
      text: "é語🦀".repeat(20),
      numbers: [-1, 0.1, 2 ** 40, 2n ** 63n],
      bytes: Uint8Array.of(0, 255),
      ["__proto__"]: { nested: null },
    };
    await room.raise(2, value);
    await until("it has answered", () => heard.length > 0);
    assert.deepEqual(heard.splice(0), [value]);
  });

  await context.test("a reload keeps the seat, its object, and what came meanwhile", async () => {
    await browser.run(() => game.room.spawn("ship", { x: 7 }).ready);
    await browser.reload();
    await until("the seat is held", () => room.actors.get(1)?.presence === "inactive");
    await room.raise(1, "meanwhile");
    await joinFrom(browser, relay.url);
    await until("it has caught up", async () => (await heardInPage()).includes("meanwhile"));
    const seat = await browser.run(() => {
      const { me, reclaimed, actors } = game.room;
      return [me.id, reclaimed, actors.size, game.room.ownedObject("ship")?.state];
    });
    assert.deepEqual(seat, [1, true, 2, { x: 7 }]);
  });

  /** Sends a new number each way, unreliably, and says whether both arrived. */
  let number = 0;
  const exchange = async () => {
    room.raiseUnreliable(1, ++number);
    await browser.run((data) => game.room.raiseUnreliable(1, data), number);
    await sleep(300);
    return heard.at(-1) === number && (await heardInPage()).at(-1) === number;
  };
  const onDatagrams = () => browser.run(() => game.client.stats.onDatagrams);

  await context.test("a killed relay comes back, and nothing is lost or doubled", async () => {
    heard.length = 0;
    await browser.run(() => void (game.heard.length = 0));
    const say = async (data: string) => {
      void room.raise(1, data);
      await browser.run((text) => void game.room.raise(1, text), data);
    };
    await say("before");
    await relay.kill();
    await until("it is reconnecting", () => browser.run(() => game.links.length > 0));
    await say("during");
    // Long enough for several tries to fail, which Firefox holds against the next.
    await sleep(8000);
    await relay.restart();
    await say("after");
    await until("all has come", async () => heard.length >= 3 && (await heardInPage()).length >= 3);
    assert.deepEqual(heard, ["before", "during", "after"]);
    assert.deepEqual(await heardInPage(), heard);
    assert.deepEqual(await browser.run(() => game.links), ["reconnecting", "resumed"]);
    await until(
      "unreliable events are back on their way",
      async () => (await exchange()) && (await onDatagrams()) === engine.hasWebTransport,
    );
  });

  const way = engine.hasWebTransport ? "WebTransport" : "WebSocket";
  await context.test(`unreliable events go by ${way}`, async (inner) => {
    const proxy = await Proxy.start(relay.url);
    inner.after(() => proxy.close());
    await browser.reload();
    await joinFrom(browser, proxy.url);
    const onWebSocket = () =>
      proxy.count("up", "raise_unreliable") + proxy.count("down", "unreliable_event");
    await until(`they go both ways by ${way}`, async () => {
      const before = onWebSocket();
      return (await exchange()) && onWebSocket() - before === (engine.hasWebTransport ? 0 : 2);
    });
    assert.equal(await onDatagrams(), engine.hasWebTransport);
  });
}

for (const engine of ENGINES) test(engine.name, (context) => testIn(engine, context));
