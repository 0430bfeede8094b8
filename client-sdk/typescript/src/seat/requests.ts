import { Deferred } from "../deferred.ts";
import { ignore, RoomwireError } from "../error.ts";
import type { Patch, WriteOptions } from "../properties.ts";
import { type Capability, checkCapability } from "../wire/capabilities.ts";
import * as Out from "../wire/client-tags.ts";
import { type ClientMessage, encodeMessage, encodePayload } from "../wire/encode.ts";
import { checkMessageSize, checkOptions, checkProperties, checkSize } from "../wire/limits.ts";
import type { WireOwner } from "../wire/messages.ts";
import type { LastWrites } from "./last-writes.ts";
import type { OnResult } from "./outbox.ts";
import type { Seat } from "./seat.ts";

/** Queues the game's calls on a seat, and gives each a promise of its result. */
export class Requests {
  /** The level that this client's own pending change leads to, or zero. */
  levelAsked = 0;
  readonly #seat: Seat;

  constructor(seat: Seat) {
    this.#seat = seat;
  }

  /** The time that a call is stamped with. */
  get stamp(): number {
    return Math.floor(this.#seat.time);
  }

  /** The level that sends belong to, counting this client's own change that is on its way. */
  get level(): number {
    return Math.max(this.#seat.mirror.level, this.levelAsked);
  }

  /**
   * The master's epoch, if storing something relies on that role: because it is for the room where
   * only the master may, or for a level that this client has only asked for.
   */
  epochToStore(forRoom: boolean): number | undefined {
    const { settings, level, epoch } = this.#seat.mirror;
    return (forRoom && settings.roomWriters === "master") || this.level !== level
      ? epoch
      : undefined;
  }

  checkInRoom(): void {
    if (!this.#seat.isOpen)
      throw new RoomwireError("not_in_room", "the client has left the room, or lost its seat");
  }

  require(capability: Capability): void {
    checkCapability(this.#seat.host.capabilities, capability);
  }

  payload(data: unknown): Uint8Array {
    return checkSize("the payload", encodePayload(data), this.#seat.host.limits.payload);
  }

  hasSpaceFor(size: number): boolean {
    return this.#seat.outbox.hasSpaceFor(size, this.#seat.host.config.queueBytes);
  }

  /** `operation` names the call in a `failed` event. `onResult` runs before the promise settles. */
  send(operation: string, message: ClientMessage, onResult?: OnResult): Promise<void> {
    this.checkInRoom();
    const bytes = checkMessageSize(encodeMessage(message), this.#seat.host.limits);
    if (!this.hasSpaceFor(bytes.length)) this.#seat.outbox.dropUnreliable();
    if (!this.hasSpaceFor(bytes.length)) {
      const why = `${this.#seat.host.config.queueBytes} bytes wait for the relay; await earlier calls`;
      throw new RoomwireError("queue_full", why);
    }
    const result = new Deferred();
    this.#seat.outbox.push(bytes, (error) => {
      onResult?.(error);
      if (!error) {
        result.resolve();
        return;
      }
      // Most games await few of their calls. They hear of failures by the event, and must not crash.
      result.promise.catch(ignore);
      result.reject(error);
      this.#seat.events.push({ type: "failed", operation, error });
    });
    this.#seat.host.requestFlush();
    return result.promise;
  }

  /** Drops the message if it could only go out late. */
  sendUnreliable(bytes: Uint8Array): void {
    const { isAttached } = this.#seat;
    if (!isAttached || !this.hasSpaceFor(bytes.length)) return;
    this.#seat.outbox.pushUnreliable(bytes, this.#seat.host.now());
    this.#seat.host.requestFlush();
  }

  /** With `lastWrites` and no expectation, it leaves out the values that only repeat. */
  write(
    owner: WireOwner | undefined,
    patch: Patch,
    options: WriteOptions,
    epoch: number | undefined,
    lastWrites?: LastWrites,
  ): Promise<void> {
    this.checkInRoom();
    checkOptions(options, ["expect"]);
    checkProperties(patch, this.#seat.host.limits);
    const expect = options.expect && { ...checkProperties(options.expect, this.#seat.host.limits) };
    // An absent property reads as `undefined`, which would not travel.
    for (const key in expect) expect[key] ??= null;
    const news = lastWrites && !expect ? lastWrites.news(patch) : { ...patch };
    if (!expect && Object.keys(news).length === 0) return Promise.resolve();

    const result = this.send(
      "setProperties",
      [Out.set, owner, this.stamp, news, expect, epoch],
      (error) => {
        if (error) lastWrites?.forget(news);
      },
    );
    if (expect) lastWrites?.forget(news);
    else lastWrites?.remember(news);
    return result;
  }
}
