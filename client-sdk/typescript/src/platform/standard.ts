import type { Platform } from "./platform.ts";
import { StandardSocket } from "./websocket.ts";
import { WebTransportSession } from "./webtransport.ts";

/** What browsers, Node.js, Bun and Deno have in common. */
export const standardPlatform: Platform = {
  now: () => performance.now(),
  random: () => Math.random(),
  setTimer(callback, delay) {
    const timer = setTimeout(callback, delay);
    return () => clearTimeout(timer);
  },
  openSocket: (url, handlers) => new StandardSocket(url, handlers),
  openDatagrams:
    "WebTransport" in globalThis
      ? (url, certificate, onDatagram) => new WebTransportSession(url, certificate, onDatagram)
      : undefined,
};
