import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { test } from "node:test";
import { standardPlatform } from "../../src/index.ts";

for (const [status, code] of [
  [503, "unavailable"],
  [404, "connection_refused"],
] as const) {
  test(`a host that answers ${status} in place of a WebSocket is ${code}`, async (context) => {
    const server = createServer((_, response) => response.writeHead(status).end());
    await once(server.listen(0, "127.0.0.1"), "listening");
    context.after(() => server.close());
    const url = `ws://127.0.0.1:${(server.address() as AddressInfo).port}/`;
    const ending = new Promise((onOpen, onClose) => {
      standardPlatform.openSocket(url, { onOpen: () => onOpen(url), onMessage: onOpen, onClose });
    });
    await assert.rejects(ending, { code });
  });
}
