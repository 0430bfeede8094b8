// The example, on Vite's server, played by two browsers.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import type { Page } from "puppeteer-core";
import { createServer } from "vite";
import { Relay } from "../../../../tests/conformance/harness/relay.ts";
import { distance, type Point, type Stardust, startOf } from "../../example/src/world.ts";
import { Client } from "../../src/index.ts";
import { SDK } from "../manual.ts";
import { until } from "../until.ts";
import { openTab, startChromium } from "./chromium.ts";

async function scoreOn(page: Page, name: string): Promise<number> {
  const items = await page.$$eval("#scores li", (all) => all.map((item) => item.textContent));
  const text = items.find((item) => item.startsWith(name)) ?? "";
  return Number(text.split(": ")[1]);
}

test("two browsers race for stars, and a reload keeps the score", async (context) => {
  const relay = await Relay.start({ datagrams: "true" });
  context.after(() => relay.close());
  const vite = await createServer({
    root: join(SDK, "example"),
    logLevel: "warn",
    server: { host: "127.0.0.1", port: 0, watch: null },
  });
  context.after(() => vite.close());
  await vite.listen();

  const errors: unknown[] = [];
  const play = async (name: string) => {
    const browser = await startChromium();
    context.after(() => browser.close());
    const page = await openTab(browser);
    await page.setViewport({ width: 840, height: 660 });
    page.on("pageerror", (error) => errors.push(error));
    await page.goto(`${vite.resolvedUrls?.local[0] ?? ""}?name=${name}&relay=${relay.url}`);
    const box = await (await page.waitForSelector("canvas"))?.boundingBox();
    const flyTo = ({ x, y }: Point) => page.mouse.click((box?.x ?? 0) + x, (box?.y ?? 0) + y);
    return { name, page, flyTo };
  };
  const ada = await play("Ada");
  const bea = await play("Bea");

  // The test has a seat too, to see where the stars and the ships are.
  const client = new Client<Stardust>(relay.url, { app: "stardust" });
  context.after(() => client.close());
  const room = await client.join("space", { properties: { name: "Referee" } });
  const places = (archetype: string, spawner?: number) =>
    [...room.objects.values()]
      .filter(
        (object) =>
          object.archetype === archetype && object.spawner === (spawner ?? object.spawner),
      )
      .map(({ state }) => state as Point);

  await bea.page.keyboard.down("ArrowDown");
  await until("the key has moved Bea's ship", () =>
    places("ship", 2).some(({ y }) => y > startOf(2).y),
  );
  await bea.page.keyboard.up("ArrowDown");

  for (const [index, { name, flyTo }] of [ada, bea].entries()) {
    await until(`${name} has two stars on both scoreboards`, async () => {
      const [ship = startOf(1)] = places("ship", index + 1);
      const [star] = places("star").sort((a, b) => distance(a, ship) - distance(b, ship));
      if (star) await flyTo(star);
      return (await scoreOn(ada.page, name)) >= 2 && (await scoreOn(bea.page, name)) >= 2;
    });
  }
  await bea.page.screenshot({ path: join(SDK, "target/example.png") });

  const score = await scoreOn(ada.page, "Ada");
  await ada.page.reload();
  await until("Ada is back with her score", async () => (await scoreOn(ada.page, "Ada")) >= score);
  assert.deepEqual([[...room.actors.keys()], places("ship").length, errors], [[1, 2, 3], 2, []]);
});
