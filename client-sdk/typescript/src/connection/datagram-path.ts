import type { DatagramSession } from "../platform/platform.ts";
import { concat, toHex } from "../wire/bytes.ts";
import * as Out from "../wire/client-tags.ts";
import { encodeMessage } from "../wire/encode.ts";
import type { RelayMessage, WireOffer } from "../wire/messages.ts";
import * as In from "../wire/relay-tags.ts";

/** How often a path is probed, and how soon again while an echo is overdue. */
const PROBE_INTERVAL = 400;
const RETRY_INTERVAL = 100;

/** How long an echo keeps the path in use. The relay's patience is a little longer. */
const LEASE = 1200;

/** How long a silent path is tried before it is replaced: the first time, and at most. */
const FIRST_PATIENCE = 5000;
const LONGEST_PATIENCE = 160_000;

/** An older offer is exchanged and not opened: the relay may have replaced its certificate since. */
const OFFER_LIFE = 5000;

/** The most that the `datagram` message at the start of each datagram takes. */
const HEADER_BYTES = 16;

/** Opens a session at `address`, or with none at the WebSocket's host and port. */
export type OpenSession = (
  address: string | undefined,
  key: string,
  certificate: Uint8Array,
) => DatagramSession | undefined;

/** One link's way for unreliable data: when to open it, whether it works, and when to ask for another. */
export class DatagramPath {
  readonly #open: OpenSession;
  #offer: WireOffer | undefined;
  #offeredAt = 0;
  #session: DatagramSession | undefined;
  #hasWorked = false;
  /** How many sessions in a row have come to nothing. */
  #failures = 0;
  /** How many seats the link has been given, and how many messages went by datagram in the last. */
  #stay = 0;
  #sent = 0;
  #worksUntil = -Infinity;
  #probedAt = -Infinity;
  /** The first probe since the last echo. */
  #unansweredSince: number | undefined;
  /** What the last probe told the relay. */
  #hasSaidItHears = false;
  /** The messages for the next datagram. */
  #packed: Uint8Array[] = [];
  #packedBytes = 0;

  constructor(open: OpenSession) {
    this.#open = open;
  }

  handleOffer(offer: WireOffer | null | undefined, now: number): void {
    this.close();
    this.#offer = offer ?? undefined;
    this.#offeredAt = now;
  }

  beginStay(): void {
    this.#stay++;
    this.#sent = 0;
    this.#startOver();
  }

  /** Whether datagrams have lately got to the relay and back. */
  works(now: number): boolean {
    return now < this.#worksUntil && this.#size > 0;
  }

  /**
   * Takes a datagram's messages, and returns those that are for the room. A datagram that comes
   * twice needs no check here, as each of its messages then fails the check of its sequence.
   */
  receive(messages: RelayMessage[], arrivedAt: number): RelayMessage[] {
    const [head] = messages;
    if (head?.[1] !== this.#stay) return [];
    if (head[0] === In.datagram) {
      return messages.filter(([tag]) => tag === In.unreliableEvent || tag === In.unreliableStates);
    }
    // An echo that took long shows a path with a queue in it, which is no use to a game.
    if (head[0] === In.echo && arrivedAt - head[2] / 1000 < LEASE) {
      this.#hasWorked = true;
      this.#failures = 0;
      this.#unansweredSince = undefined;
      this.#worksUntil = arrivedAt + LEASE;
    }
    return [];
  }

  /** When `tend` next has work. */
  deadline(now: number, roundTrip: number): number {
    if (!this.#session) return this.#offer ? now : Infinity;
    if (this.works(now) !== this.#hasSaidItHears) return now;
    const isOverdue = now - (this.#unansweredSince ?? -Infinity) < 2 * LEASE;
    const retry = Math.min(Math.max(1.25 * roundTrip, RETRY_INTERVAL), PROBE_INTERVAL);
    return this.#probedAt + (isOverdue ? retry : PROBE_INTERVAL);
  }

  /** Opens and probes the path. Returns true if the WebSocket must carry a `renew`. */
  tend(now: number, roundTrip: number): boolean {
    if (now < this.deadline(now, roundTrip)) return false;
    const hasDied = this.#hasSaidItHears && !this.works(now);
    this.#unansweredSince ??= now;
    this.#probedAt = now;
    this.#hasSaidItHears = this.works(now);

    if (this.#offer) {
      const [key, certificate, address] = this.#offer;
      this.#offer = undefined;
      if (now - this.#offeredAt > OFFER_LIFE) return true;
      this.#session = this.#open(address ?? undefined, toHex(key), certificate);
      return false;
    }
    const patience = Math.min(FIRST_PATIENCE * 2 ** this.#failures, LONGEST_PATIENCE);
    if (hasDied || now - this.#unansweredSince >= patience || (this.#hasWorked && !this.#size)) {
      // A probe could not say this: with no acknowledgements coming, QUIC soon sends nothing.
      if (!this.#hasWorked) this.#failures++;
      this.close();
      return true;
    }
    const sent = Math.round(now * 1000);
    this.#session?.send(encodeMessage([Out.probe, this.#stay, sent, this.#hasSaidItHears]));
    return false;
  }

  /** Adds a message to the next datagram. Returns false if it fits none. */
  add(message: Uint8Array): boolean {
    const space = this.#size - HEADER_BYTES;
    if (message.length > space) return false;
    if (this.#packedBytes + message.length > space) this.flush();
    this.#packed.push(message);
    this.#packedBytes += message.length;
    return true;
  }

  flush(): void {
    if (this.#packed.length === 0) return;
    const header = encodeMessage([Out.datagram, this.#stay, this.#sent]);
    this.#session?.send(concat([header, ...this.#packed]));
    this.#sent += this.#packed.length;
    this.#packed = [];
    this.#packedBytes = 0;
  }

  close(): void {
    this.#session?.close();
    this.#session = undefined;
    this.#hasWorked = false;
    this.#startOver();
  }

  get #size(): number {
    return this.#session?.size ?? 0;
  }

  #startOver(): void {
    this.#worksUntil = this.#probedAt = -Infinity;
    this.#unansweredSince = undefined;
    this.#hasSaidItHears = false;
  }
}
