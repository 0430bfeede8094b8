import { invalid } from "../error.ts";
import { isRecord } from "../wire/encode.ts";
import type { DatagramSession, Platform, Socket, SocketHandlers } from "./platform.ts";
import { standardPlatform } from "./standard.ts";

/** How bad a link is, each way. What is left out is zero. */
export interface LinkConditions {
  /** In milliseconds. Each message takes `delay`, give or take up to `jitter`. */
  delay?: number | undefined;
  jitter?: number | undefined;
  /** The share of messages that are lost, in bursts: from 0 to 1. */
  loss?: number | undefined;
}

export type LinkName = "wifi" | "lossy-wifi" | "cellular" | "congested";

const NAMED: Record<string, LinkConditions> = {
  wifi: { delay: 5, jitter: 3 },
  "lossy-wifi": { delay: 15, jitter: 10, loss: 0.05 },
  cellular: { delay: 50, jitter: 15 },
  congested: { delay: 80, jitter: 40 },
};

/** How many messages in a row are lost, on average. */
const BURST = 3;

/** What TCP waits, beyond a round trip, before it sends a lost packet again. */
const RETRANSMIT = 200;

/** Makes a link worse on purpose, to try a game on a bad network. Give it as a client's `platform`. */
export class LinkConditioner implements Platform {
  readonly openDatagrams: Platform["openDatagrams"];
  readonly #inner: Platform;
  #conditions: LinkConditions = {};

  constructor(conditions: LinkConditions | LinkName, inner: Platform = standardPlatform) {
    this.#inner = inner;
    this.set(conditions);
    const open = inner.openDatagrams?.bind(inner);
    this.openDatagrams = open && ((...offer) => this.#openDatagrams(open, ...offer));
  }

  /** Changes the conditions. What is on its way keeps its delay. `{}` is a perfect link. */
  set(conditions: LinkConditions | LinkName): void {
    const chosen = typeof conditions === "string" ? NAMED[conditions] : conditions;
    const isInRange = ([key, value = 0]: [string, unknown]) =>
      ["delay", "jitter", "loss"].includes(key) &&
      typeof value === "number" &&
      value >= 0 &&
      value <= (key === "loss" ? 1 : 60_000);
    if (!isRecord(chosen) || !Object.entries(chosen).every(isInRange)) {
      const names = Object.keys(NAMED).join(", ");
      throw invalid(
        `a link must be one of ${names}, or delay and jitter from 0 to 60000, loss from 0 to 1`,
      );
    }
    this.#conditions = { ...chosen };
  }

  now(): number {
    return this.#inner.now();
  }

  random(): number {
    return this.#inner.random();
  }

  setTimer(callback: () => void, delay: number): () => void {
    return this.#inner.setTimer(callback, delay);
  }

  openSocket(url: string, handlers: SocketHandlers): Socket {
    const [up, down] = [this.#lane(), this.#lane()];
    let delayedBytes = 0;
    const socket = this.#inner.openSocket(url, {
      onOpen: () => down.passInOrder(() => handlers.onOpen()),
      onMessage: (bytes) => down.passInOrder(() => handlers.onMessage(bytes)),
      onClose: (cause) => down.passInOrder(() => handlers.onClose(cause)),
    });
    return {
      get backlog() {
        return socket.backlog + delayedBytes;
      },
      send(bytes) {
        delayedBytes += bytes.length;
        up.passInOrder(() => {
          delayedBytes -= bytes.length;
          socket.send(bytes);
        });
      },
      close() {
        down.close();
        // What the game sent last must still get there.
        for (const send of up.close()) send();
        socket.close();
      },
    };
  }

  #openDatagrams(
    open: NonNullable<Platform["openDatagrams"]>,
    url: string,
    certificate: Uint8Array,
    onDatagram: (bytes: Uint8Array) => void,
  ): DatagramSession {
    const [up, down] = [this.#lane(), this.#lane()];
    const session = open(url, certificate, (bytes) => down.passOrLose(() => onDatagram(bytes)));
    return {
      get size() {
        return session.size;
      },
      send: (bytes) => up.passOrLose(() => session.send(bytes)),
      close() {
        up.close();
        down.close();
        session.close();
      },
    };
  }

  #lane(): Lane {
    return new Lane(this.#inner, () => this.#conditions);
  }
}

/** One direction of one path. */
class Lane {
  readonly #platform: Platform;
  readonly #conditions: () => LinkConditions;
  /** Soonest first. */
  readonly #waiting: { dueAt: number; deliver: () => void; cancel: () => void }[] = [];

  #isLosing = false;

  constructor(platform: Platform, conditions: () => LinkConditions) {
    this.#platform = platform;
    this.#conditions = conditions;
  }

  /** As TCP does: a lost message comes late, and holds up those behind it. */
  passInOrder(deliver: () => void): void {
    this.#add(Math.max(this.#drawArrival(), this.#waiting.at(-1)?.dueAt ?? 0), deliver);
  }

  passOrLose(deliver: () => void): void {
    const dueAt = this.#drawArrival();
    if (!this.#isLosing) this.#add(dueAt, deliver);
  }

  /** Returns what was on its way. */
  close(): (() => void)[] {
    for (const { cancel } of this.#waiting) cancel();
    return this.#waiting.splice(0).map(({ deliver }) => deliver);
  }

  #drawArrival(): number {
    const { delay = 0, jitter = 0, loss = 0 } = this.#conditions();
    // The chance of a burst's start is set so that the long-run share is `loss`.
    const chance = this.#isLosing ? Math.max(1 - 1 / BURST, loss) : loss / (BURST * (1 - loss));
    this.#isLosing = loss > 0 && this.#platform.random() < chance;
    const repair = this.#isLosing ? 2 * delay + RETRANSMIT : 0;
    return (
      this.#platform.now() +
      Math.max(delay + jitter * (2 * this.#platform.random() - 1), 0) +
      repair
    );
  }

  #add(dueAt: number, deliver: () => void): void {
    // Timers need not fire in order, so each delivers all that is due by its own time.
    const cancel = this.#platform.setTimer(
      () => {
        while ((this.#waiting[0]?.dueAt ?? Infinity) <= dueAt) this.#waiting.shift()?.deliver();
      },
      Math.max(dueAt - this.#platform.now(), 0),
    );
    this.#waiting.splice(this.#waiting.findLastIndex((other) => other.dueAt <= dueAt) + 1, 0, {
      dueAt,
      deliver,
      cancel,
    });
  }
}
