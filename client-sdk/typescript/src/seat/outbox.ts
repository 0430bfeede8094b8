import type { Link } from "../connection/link.ts";
import type { Pacer } from "../connection/pacer.ts";
import { invalid, type RoomwireError } from "../error.ts";
import { Queue } from "../queue.ts";

/** What keeping a message costs, beyond its bytes. */
const OVERHEAD = 64;

/** An unreliable message that has waited this long is dropped. */
const STALE_AFTER = 2000;

/** Called once, with the error if the message was refused or the seat ended first. */
export type OnResult = (error?: RoomwireError) => void;

interface Reliable {
  bytes: Uint8Array;
  /** The cost of all reliable messages up to and including this one. */
  costSoFar: number;
  onResult: OnResult | undefined;
}

interface Unreliable {
  bytes: Uint8Array;
  queuedAt: number;
  /** How many reliable messages were queued before it. */
  after: number;
}

/** What a seat has yet to send, and the reliable messages that have no result yet. They count from 1. */
export class Outbox {
  sent = 0;
  acknowledged = 0;
  /** An acknowledgement that has come and is set aside. It must still open the window. */
  heldAck = 0;
  readonly #reliable = new Queue<Reliable>();
  #unreliable = new Queue<Unreliable>();
  #acknowledgedCost = 0;
  #unreliableCost = 0;

  get queued(): number {
    return this.acknowledged + this.#reliable.length;
  }

  /** The memory that all of it takes. */
  get cost(): number {
    return this.#costThrough(this.queued) - this.#acknowledgedCost + this.#unreliableCost;
  }

  get unsentCost(): number {
    return this.#costThrough(this.queued) - this.#costThrough(this.sent) + this.#unreliableCost;
  }

  /** An empty outbox takes any one message. */
  hasSpaceFor(size: number, limit: number): boolean {
    return this.cost === 0 || this.cost + size + OVERHEAD <= limit;
  }

  push(bytes: Uint8Array, onResult?: OnResult): void {
    const costSoFar = this.#costThrough(this.queued) + bytes.length + OVERHEAD;
    this.#reliable.push({ bytes, costSoFar, onResult });
  }

  pushUnreliable(bytes: Uint8Array, now: number): void {
    this.#unreliable.push({ bytes, queuedAt: now, after: this.queued });
    this.#unreliableCost += bytes.length + OVERHEAD;
  }

  dropUnreliable(): void {
    this.#unreliable = new Queue();
    this.#unreliableCost = 0;
  }

  /** Ends the messages up to `count` that have no result yet. */
  settle(count: number, error?: RoomwireError): void {
    if (count > this.queued) throw invalid("it acknowledges too much");
    while (this.acknowledged < count) {
      const message = this.#reliable.shift();
      this.acknowledged++;
      this.#acknowledgedCost = message?.costSoFar ?? 0;
      message?.onResult?.(error);
    }
    this.sent = Math.max(this.sent, this.acknowledged);
  }

  /** The relay has the first `received` messages, so the rest go again. */
  rewind(received: number): void {
    if (received < this.acknowledged || received > this.queued)
      throw invalid("it resumes from a wrong count");
    this.sent = received;
  }

  /** When the next message may go. A full window waits for an acknowledgement instead. */
  readyAt(pacer: Pacer): number {
    return (this.#dueUnreliable ?? this.#nextReliable(pacer)) ? pacer.readyAt : Infinity;
  }

  /**
   * Sends what the rates and the socket allow, in the order queued so that neither kind starves the
   * other. `onSent` is called after each reliable message.
   */
  transmit(link: Link, now: number, isBlocked: boolean, onSent: () => void): void {
    const { pacer } = link;
    while (now - (this.#unreliable.at(0)?.queuedAt ?? now) > STALE_AFTER) this.#shiftUnreliable();

    while (link.hasSpace && pacer.readyAt <= now) {
      const unreliable = this.#dueUnreliable;
      if (unreliable) {
        // What fits no datagram would only go stale in a blocked WebSocket.
        if (!link.sendByDatagram(unreliable.bytes, now) && !isBlocked)
          link.send(unreliable.bytes, now);
        this.#shiftUnreliable();
        continue;
      }
      const reliable = this.#nextReliable(pacer);
      if (!reliable) break;
      link.send(reliable.bytes, now);
      this.sent++;
      onSent();
    }

    // A WebSocket that takes no more does not hold datagrams up.
    for (
      let next = this.#unreliable.at(0);
      next && pacer.readyAt <= now;
      next = this.#unreliable.at(0)
    ) {
      if (!link.sendByDatagram(next.bytes, now)) break;
      this.#shiftUnreliable();
    }
  }

  /** The link is about to close: sends every reliable message, whatever the rates. */
  drain(link: Link, now: number): void {
    for (; this.sent < this.queued; this.sent++) {
      const message = this.#reliable.at(this.sent - this.acknowledged);
      if (message) link.send(message.bytes, now);
    }
  }

  get #dueUnreliable(): Unreliable | undefined {
    const next = this.#unreliable.at(0);
    return next && next.after <= this.sent ? next : undefined;
  }

  #nextReliable(pacer: Pacer): Reliable | undefined {
    const next = this.#reliable.at(this.sent - this.acknowledged);
    if (!next) return undefined;
    const arrived = Math.min(Math.max(this.acknowledged, this.heldAck), this.sent);
    const inFlight = this.sent - arrived;
    const bytes = this.#costThrough(this.sent) - this.#costThrough(arrived) - inFlight * OVERHEAD;
    return pacer.allowsInFlight(inFlight, bytes) ? next : undefined;
  }

  #costThrough(count: number): number {
    if (count <= this.acknowledged) return this.#acknowledgedCost;
    return this.#reliable.at(count - this.acknowledged - 1)?.costSoFar ?? 0;
  }

  #shiftUnreliable(): void {
    const message = this.#unreliable.shift();
    if (message) this.#unreliableCost -= message.bytes.length + OVERHEAD;
  }
}
