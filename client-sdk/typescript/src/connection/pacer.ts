import type { Limits } from "../wire/limits.ts";

/** The margin lets the relay catch up after a link has bunched the traffic. */
const SHARE = 0.9;

/** The relay allows bursts of two seconds: one for this, and one for what a stalled link holds. */
const BURST = 1000;

/** Keeps the client under the relay's rates. */
export class Pacer {
  readonly #messagesPerSecond: number;
  readonly #bytesPerSecond: number;
  /** When all that has been sent is paid for, at each rate. */
  #messagesPaidAt = -Infinity;
  #bytesPaidAt = -Infinity;

  constructor(limits: Limits) {
    this.#messagesPerSecond = limits.messagesPerSecond * SHARE;
    this.#bytesPerSecond = limits.bytesPerSecond * SHARE;
  }

  get readyAt(): number {
    return Math.max(this.#messagesPaidAt, this.#bytesPaidAt);
  }

  spend(now: number, bytes: number): void {
    const earliest = now - BURST;
    this.#messagesPaidAt =
      Math.max(this.#messagesPaidAt, earliest) + 1000 / this.#messagesPerSecond;
    this.#bytesPaidAt =
      Math.max(this.#bytesPaidAt, earliest) + (1000 * bytes) / this.#bytesPerSecond;
  }

  /** With over a second's worth unacknowledged, a relay that slows the client stops reading its pings. */
  allowsInFlight(messages: number, bytes: number): boolean {
    return messages <= this.#messagesPerSecond && bytes <= this.#bytesPerSecond;
  }
}
