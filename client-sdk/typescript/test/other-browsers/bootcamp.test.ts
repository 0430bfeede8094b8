// Bootcamp's page in Firefox and WebKit, in one match.

import assert from "node:assert/strict";
import { resolve } from "node:path";
import { after, test } from "node:test";
import { ROOT } from "../../../../tests/conformance/harness/programs.ts";
import { Relay } from "../../../../tests/conformance/harness/relay.ts";
import { until } from "../until.ts";
import { Browser, type Engine, ENGINES, KEYS } from "./webdriver.ts";

declare const bootcampTrace: string[] | undefined;

/** The game in one browser. The player has the browser's name. */
class Player {
  readonly engine: Engine;
  readonly browser: Browser;

  constructor(engine: Engine, browser: Browser) {
    this.engine = engine;
    this.browser = browser;
  }

  /** Waits until the trace's last line about a subject goes on with `start`, and returns that line. */
  async shows(subject: string, start = ""): Promise<string> {
    let line: string | undefined;
    await until(`${this.engine.name} shows "${subject} ${start}"`, async () => {
      const { failure, trace } = await this.browser.run(() => ({
        failure: document.querySelector("#notice:not([hidden]):has(progress[hidden])")?.textContent,
        trace: typeof bootcampTrace === "undefined" ? [] : bootcampTrace,
      }));
      assert.ok(!failure, failure);
      line = trace.findLast((it) => it.startsWith(`${subject} `));
      return line?.startsWith(`${subject} ${start}`);
    });
    return line ?? "";
  }

  /** Clicks the middle of the widget whose name starts so. */
  async press(name: string): Promise<void> {
    let bounds: number[] | undefined;
    await until(`${this.engine.name} has "${name}"`, async () => {
      const line = await this.shows("widgets");
      const widgets = JSON.parse(line.replace("widgets ", "")) as [string, number[]][];
      bounds = widgets.find(([label]) => label.startsWith(name))?.[1];
      return bounds;
    });
    const [left = 0, top = 0, width = 0, height = 0] = bounds ?? [];
    await this.browser.click(left + (width >> 1), top + (height >> 1));
  }

  keepScreenshot(name: string): Promise<void> {
    return this.browser.keepScreenshot(`${this.engine.name}-${name}`.toLowerCase());
  }
}

const web = resolve(ROOT, process.env.BOOTCAMP_WEB ?? "target/web");
const relay = await Relay.start({ web, datagrams: "true" });
const players: Player[] = [];
async function closeAll(): Promise<void> {
  await Promise.allSettled([relay.close(), ...players.map(({ browser }) => browser.close())]);
}
try {
  for (const engine of ENGINES) players.push(new Player(engine, await Browser.start(engine)));
} catch (error) {
  await closeAll();
  throw error;
}
after(closeAll);

function inEach(what: string, check: (player: Player, other: Player) => Promise<void>): void {
  for (const player of players) {
    test(`${player.engine.name} ${what}`, async (context) => {
      context.after(() => player.keepScreenshot(what.replaceAll(/\W+/g, "-")));
      await check(player, players.find((other) => other !== player) ?? player);
    });
  }
}

inEach("joins", async (player) => {
  const { name, hasWebTransport } = player.engine;
  await player.browser.resize(520, 560);
  await player.browser.open(`${relay.url.replace("ws", "http")}/?room=K7&name=${name}&trace`);
  await player.shows("scene", "playing");
  await player.shows("steering", name);
  await player.shows("path", hasWebTransport ? "datagrams" : "websocket");
});

inEach("runs and fires", async ({ browser, engine }, other) => {
  await browser.keys("keyDown", "sq");
  await other.shows(`clip ${engine.name}`, "aim-run-back");
  await browser.keys("keyUp", "s");
  await browser.keys("keyDown", "f");
  await other.shows("shot", engine.name);
  await browser.keys("keyUp", "fq");
});

inEach("chats", async ({ browser, engine }, other) => {
  await browser.type(KEYS.enter);
  await until("it has a field", () => browser.run(() => document.activeElement?.matches("input")));
  await browser.type(`Hello, it's me${KEYS.enter}`);
  await other.shows("chat", `${engine.name}: Hello, it's me`);
});

inEach("keeps its soldier through a reload", async (player) => {
  const steering = await player.shows("steering");
  await player.browser.reload();
  await player.shows("scene", "playing");
  assert.equal(await player.shows("steering"), steering);
});

inEach("saves a replay and plays it", async (player) => {
  const { browser } = player;
  // The file goes from the browser's download straight to its file picker.
  await browser.run(() => {
    const files = new DataTransfer();
    const picker = document.querySelector("#file") as HTMLInputElement;
    URL.createObjectURL = (blob) => {
      files.items.add(new File([blob as Blob], "round.rwr"));
      picker.classList.add("saved");
      return "javascript:void 0";
    };
    picker.click = () => {
      picker.files = files.files;
      picker.dispatchEvent(new Event("change"));
    };
  });
  await browser.type("p");
  for (const button of ["Leave", "Replays", "Save"]) await player.press(button);
  // Of two clicks within one slow frame, the game takes only the second.
  await until("it has saved", () => browser.run(() => !!document.querySelector("#file.saved")));
  await player.press("Open a file");
  await player.shows("replay");
  await until("it has moved on", async () => !(await player.shows("replay")).endsWith(" 0 s"));
});
