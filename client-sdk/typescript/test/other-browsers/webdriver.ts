// Firefox and WebKit, each in a window of its own, driven by WebDriver.

import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { Child } from "../../../../tests/conformance/harness/child.ts";
import { DEADLINE, until } from "../until.ts";

export interface Engine {
  name: string;
  hasWebTransport: boolean;
  driver: string;
  flags: (port: number) => string[];
  capabilities: object;
}

export const ENGINES: Engine[] = [
  {
    name: "Firefox",
    hasWebTransport: true,
    driver: "geckodriver",
    flags: (port) => ["--port", `${port}`, "--websocket-port", "0"],
    capabilities: {
      "moz:firefoxOptions": {
        binary: process.env.FIREFOX,
        // With no graphics card, Firefox would have no WebGL.
        prefs: { "webgl.force-enabled": true },
      },
    },
  },
  {
    name: "WebKit",
    hasWebTransport: false,
    driver: "WebKitWebDriver",
    flags: (port) => [`--port=${port}`],
    capabilities: {},
  },
];

/** WebDriver's characters for the keys that type none. */
export const KEYS = { enter: "\uE007" };

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

async function request<T>(method: string, url: string, body?: object): Promise<T> {
  const signal = AbortSignal.timeout(DEADLINE);
  const response = await fetch(url, {
    method,
    signal,
    headers: { "content-type": "application/json" },
    body: body ? JSON.stringify(body) : null,
  });
  const { value } = (await response.json()) as { value: T };
  if (!response.ok) throw new Error(`${method} ${url}: ${JSON.stringify(value)}`);
  return value;
}

export class Browser {
  readonly version: string;
  readonly #driver: Child<string>;
  readonly #session: string;

  private constructor(driver: Child<string>, session: string, version: string) {
    this.#driver = driver;
    this.#session = session;
    this.version = version;
  }

  static async start({ driver: program, flags, capabilities }: Engine): Promise<Browser> {
    const port = await freePort();
    const url = `http://127.0.0.1:${port}`;
    const driver = new Child(program, program, flags(port), (line) => line);
    try {
      await until(`${program} answers`, () => request("GET", `${url}/status`).catch(() => false));
      const session = await request<{
        sessionId: string;
        capabilities: { browserVersion: string };
      }>("POST", `${url}/session`, {
        capabilities: { alwaysMatch: { ...capabilities, timeouts: { script: DEADLINE } } },
      });
      const { browserVersion } = session.capabilities;
      return new Browser(driver, `${url}/session/${session.sessionId}`, browserVersion);
    } catch (error) {
      await driver.kill();
      throw error;
    }
  }

  async close(): Promise<void> {
    try {
      await request("DELETE", this.#session);
    } finally {
      await this.#driver.kill();
    }
  }

  open(url: string): Promise<void> {
    return this.#post("url", { url });
  }

  reload(): Promise<void> {
    return this.#post("refresh", {});
  }

  resize(width: number, height: number): Promise<void> {
    return this.#post("window/rect", { width, height });
  }

  /** Calls a function in the page. It can use only its arguments and the page's globals. */
  run<A extends unknown[], T>(action: (...args: A) => T, ...args: A): Promise<Awaited<T>> {
    return this.#post("execute/sync", { script: `return (${String(action)})(...arguments)`, args });
  }

  keys(type: "keyDown" | "keyUp", keys: string): Promise<void> {
    return this.#keyboard(Array.from(keys, (value) => ({ type, value })));
  }

  type(text: string): Promise<void> {
    const press = (value: string) => ["keyDown", "keyUp"].map((type) => ({ type, value }));
    return this.#keyboard(Array.from(text).flatMap(press));
  }

  click(x: number, y: number): Promise<void> {
    const actions = [
      { type: "pointerMove", x, y },
      { type: "pointerDown", button: 0 },
      { type: "pointerUp", button: 0 },
    ];
    return this.#post("actions", { actions: [{ type: "pointer", id: "mouse", actions }] });
  }

  /** Keeps a picture of the page in the folder that BOOTCAMP_SCREENSHOTS names, if any. */
  async keepScreenshot(name: string): Promise<void> {
    const folder = process.env.BOOTCAMP_SCREENSHOTS;
    if (!folder) return;
    const picture = await request<string>("GET", `${this.#session}/screenshot`);
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, `${name}.png`), picture, "base64");
  }

  #keyboard(actions: object[]): Promise<void> {
    return this.#post("actions", { actions: [{ type: "key", id: "keyboard", actions }] });
  }

  #post<T>(command: string, body: object): Promise<T> {
    return request("POST", `${this.#session}/${command}`, body);
  }
}
