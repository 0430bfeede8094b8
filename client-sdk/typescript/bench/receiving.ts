// What a received message costs the whole client process, over a real socket from its own server.

import { join as joinPath } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Child } from "../../../tests/conformance/harness/child.ts";
import { Relay } from "../../../tests/conformance/harness/relay.ts";
import { join, type Library, type Peer } from "./peer.ts";

const SENDERS = 64;
const ROUND_TIME = 1000;

export const WORKLOADS = {
  "64 actors in step, at 20 Hz": { senders: SENDERS, interval: 50 },
  "one message at a time": { senders: 1, interval: 1 },
};

function node(file: string, ...flags: string[]): Child<string> {
  return new Child(
    file,
    process.execPath,
    [joinPath(import.meta.dirname, file), ...flags],
    (line) => line,
  );
}

async function startServer(library: Library): Promise<{ url: string; close(): Promise<void> }> {
  if (library === "roomwire") return Relay.start();
  const server = node("colyseus/server.mjs");
  const line = await server.output.next("address", (text) => text.startsWith("listening on "));
  return { url: line.replace("listening on ", ""), close: () => server.kill() };
}

/** A server, a receiver and its senders, warmed up. */
export async function startRoom(library: Library) {
  const server = await startServer(library);
  const receiver = node("receiver.ts", library, server.url);
  await receiver.output.next("ready", (line) => line === "ready");
  const peers: Peer[] = [];
  while (peers.length < SENDERS) peers.push(await join(library, server.url));

  /** Returns the receiver's microseconds for a message. */
  const round = async ({ senders, interval }: { senders: number; interval: number }) => {
    peers[0]?.send("start");
    const end = performance.now() + ROUND_TIME;
    while (performance.now() < end) {
      for (const peer of peers.slice(0, senders)) {
        peer.send({ x: 800 * Math.random(), y: 600 * Math.random(), angle: Math.random() });
      }
      await sleep(interval);
    }
    peers[0]?.send("report");
    return Number(await receiver.output.next("report", (line) => Number(line) > 0));
  };
  for (let left = 2; left > 0; left--) await round({ senders: SENDERS, interval: 5 });

  const close = async () => {
    await Promise.all(peers.map((peer) => peer.close()));
    await receiver.kill();
    await server.close();
  };
  return { round, close };
}
