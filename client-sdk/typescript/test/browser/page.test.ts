// The single-file build in a real browser: a plain page, WebTransport, and a hidden tab.

import assert from "node:assert/strict";
import { createSocket, type RemoteInfo, type Socket } from "node:dgram";
import { once } from "node:events";
import { copyFileSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test, type TestContext } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import type { Page } from "puppeteer-core";
import { Proxy } from "../../../../tests/conformance/harness/proxy.ts";
import { Relay, type RelayFlags } from "../../../../tests/conformance/harness/relay.ts";
import { Client, type ClientOptions, type Room } from "../../src/index.ts";
import { samples, SDK } from "../manual.ts";
import { until } from "../until.ts";
import { openTab, startChromium } from "./chromium.ts";

/** What `joinFrom` leaves in a page. */
declare const game: { client: Client; room: Room; heard: unknown[] };

const site = mkdtempSync(join(tmpdir(), "roomwire-site-"));
copyFileSync(join(SDK, "dist/roomwire.min.js"), join(site, "roomwire.min.js"));
writeFileSync(join(site, "index.html"), samples("html")[0] ?? "");
writeFileSync(join(site, "blank.html"), "<!doctype html>");

const browser = await startChromium();
after(async () => {
  await browser.close();
  rmSync(site, { recursive: true });
});

/** Starts a relay that also serves the site, and opens one of its pages. */
async function open(context: TestContext, path: string, flags: RelayFlags = {}) {
  const page = await openTab(browser);
  context.after(() => page.close());
  const relay = await Relay.start({ web: site, ...flags });
  context.after(() => relay.close());
  await page.goto(`${relay.url.replace("ws", "http")}/${path}`);
  return { page, relay };
}

async function joinFrom(
  page: Page,
  url: string,
  options: Partial<ClientOptions> = {},
): Promise<void> {
  await page.evaluate(
    async ([address, settings, file]) => {
      const sdk = (await import(file)) as { Client: typeof Client };
      const client = new sdk.Client(address, { app: "game", ...(settings as object) });
      const room = await client.joinOrCreate("den", { actorTtl: 600_000 });
      const heard: unknown[] = [];
      room.onEvent(1, (data) => heard.push(data));
      Object.assign(globalThis, { game: { client, room, heard } });
      const frame = () => {
        room.update();
        requestAnimationFrame(frame);
      };
      if (settings.poll) frame();
    },
    [url, { poll: options.poll ?? false }, "/roomwire.min.js"] as const,
  );
}

async function joinFromNode(context: TestContext, url: string) {
  const client = new Client(url, { app: "game" });
  context.after(() => client.close({ keepSeat: true }));
  const room = await client.join("den");
  const heard: unknown[] = [];
  room.onEvent(1, (data) => heard.push(data));
  return { room, heard };
}

/** Passes UDP on to a port of loopback, unless it is blocked. */
class UdpForwarder {
  targetPort = 0;
  isBlocked = false;
  readonly front = createSocket("udp4").bind(0, "127.0.0.1");
  readonly #backs = new Map<number, Socket>();

  constructor() {
    this.front.on("message", (bytes, client) => {
      if (!this.isBlocked) this.#backFor(client).send(bytes, this.targetPort, "127.0.0.1");
    });
  }

  close(): void {
    for (const socket of [this.front, ...this.#backs.values()]) socket.close();
  }

  #backFor({ address, port }: RemoteInfo): Socket {
    let back = this.#backs.get(port);
    if (!back) {
      back = createSocket("udp4").bind(0, "127.0.0.1");
      back.on("message", (bytes) => {
        if (!this.isBlocked) this.front.send(bytes, port, address);
      });
      this.#backs.set(port, back);
    }
    return back;
  }
}

test("the manual's plain page works with its one script tag", async (context) => {
  assert.equal(samples("html")[0]?.match(/<script/g)?.length, 1);
  const { page } = await open(context, "");
  await page.waitForSelector("::-p-text(actor 1 says hello)");
  assert.equal(await page.$eval("body", (body) => body.innerText), "actor 1 says hello");
});

test("unreliable events go by WebTransport, and by WebSocket once UDP is blocked", async (context) => {
  const udp = new UdpForwarder();
  context.after(() => udp.close());
  await once(udp.front, "listening");
  const flags = {
    datagrams: "true",
    "datagrams-public-address": `127.0.0.1:${udp.front.address().port}`,
  };
  const { page, relay } = await open(context, "blank.html", flags);
  udp.targetPort = Number(new URL(relay.url).port);
  const proxy = await Proxy.start(relay.url);
  context.after(() => proxy.close());
  await joinFrom(page, proxy.url);
  const other = await joinFromNode(context, relay.url);

  /** Sends a new number each way, and says whether the last ones arrived and which way they took. */
  let number = 0;
  const exchange = async (byDatagram: boolean) => {
    const onWebSocket = () => [
      proxy.count("up", "raise_unreliable"),
      proxy.count("down", "unreliable_event"),
    ];
    const before = onWebSocket();
    other.room.raiseUnreliable(1, ++number);
    await page.evaluate((data) => game.room.raiseUnreliable(1, data), number);
    await sleep(200);
    const [heard, onDatagrams] = await page.evaluate(() => [
      game.heard.at(-1),
      game.client.stats.onDatagrams,
    ]);
    const tookItsWay = onWebSocket().every(
      (count, index) => (count === before[index]) === byDatagram,
    );
    return (
      heard === number && other.heard.at(-1) === number && onDatagrams === byDatagram && tookItsWay
    );
  };
  await until("events go both ways by datagram", () => exchange(true));
  udp.isBlocked = true;
  await until("events go both ways by WebSocket", () => exchange(false));
  assert.equal(await page.evaluate(() => game.client.stats.reconnects), 0);
});

test("a hidden tab hands on the master's role, keeps its seat through a cut, and misses nothing", async (context) => {
  const { page, relay } = await open(context, "blank.html");
  const proxy = await Proxy.start(relay.url);
  context.after(() => proxy.close());
  await joinFrom(page, proxy.url, { poll: true });
  const { room } = await joinFromNode(context, relay.url);
  const presence = () => room.actors.get(1)?.presence;

  const cover = await openTab(browser);
  await until("the tab is hidden", () => page.evaluate(() => document.hidden));
  await until("it has stalled", () => presence() === "stalled" && room.isMaster);
  await room.raise(1, "before the cut");
  proxy.cut();
  await proxy.seen("down", "resumed");
  await room.raise(1, "after the cut");
  assert.deepEqual(await page.evaluate(() => [document.hidden, game.heard]), [true, []]);

  await cover.close();
  await page.bringToFront();
  await until("it has caught up", () => page.evaluate(() => game.heard.length >= 2));
  await until("it is active", () => presence() === "active");
  assert.deepEqual(await page.evaluate(() => [game.room.me.id, game.heard]), [
    1,
    ["before the cut", "after the cut"],
  ]);
});

test("a hidden tab that does not poll goes on hearing and answering", async (context) => {
  const { page, relay } = await open(context, "blank.html");
  await joinFrom(page, relay.url);
  const { room, heard } = await joinFromNode(context, relay.url);
  await page.evaluate(
    () => void game.room.onEvent(2, (data) => void game.room.raise(1, [data, document.hidden])),
  );
  const cover = await openTab(browser);
  context.after(() => cover.close());
  await until("the tab is hidden", () => page.evaluate(() => document.hidden));
  await room.raise(2, "anyone there?");
  await until("it has answered", () => heard.length > 0);
  assert.deepEqual(heard, [["anyone there?", true]]);
});
