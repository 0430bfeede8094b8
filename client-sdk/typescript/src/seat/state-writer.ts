import type { RoomObject } from "../room-object.ts";
import { sameBytes } from "../wire/bytes.ts";
import { Layout, StateEncoder } from "../wire/layout.ts";
import type { WireStateWrite } from "../wire/messages.ts";
import type { WirePoint } from "../wire/place.ts";
import * as Reason from "./send-reasons.ts";
import { RESTS, State } from "./state.ts";

/** Layouts' ids wrap around here, so that each takes one byte. */
const LAYOUT_IDS = 128;

export type SendReason = (typeof Reason)[keyof typeof Reason];

export interface PendingWrite {
  object: RoomObject;
  write: WireStateWrite;
  time: number;
  rests: boolean;
  isReliable: boolean;
  /** Whether it needs a message of its own, so that a refusal names it. */
  isAlone: boolean;
}

/** What this client has told the relay about one object's state, and what it still has to. */
export class StateWriter {
  readonly encoder = new StateEncoder();
  /** An owner's last state, while the master stands in for it. */
  parked: State | undefined;
  parkedPosition: WirePoint | undefined;
  /** States go reliably until the relay has the message with this number, which a datagram could overtake. */
  staysBehind = 0;
  readonly #object: RoomObject;
  /** What the relay has, where that is known. */
  #sentFields: Uint8Array[] | undefined;
  #sentLayout: Layout | undefined;
  #hasNews = false;
  /** Once the relay has refused a state: the beats until the next try. */
  #retryIn: number | undefined;
  #lastLayoutId = -1;

  constructor(object: RoomObject) {
    this.#object = object;
  }

  /** Gives the object its newest state. `wasMoving` is whether a write of it was due already. */
  set(
    fields: Uint8Array[],
    layout: Uint8Array | undefined,
    time: number,
    marks: number,
    wasMoving: boolean,
  ): void {
    const before = this.#object.current;
    const sequence = before?.sequence ?? 0;
    if (!wasMoving) {
      this.#sentFields = before?.fields;
      // A new authority may have missed its predecessor's last write, and with it a layout.
      this.#sentLayout = sequence > 0 || this.#object.epoch === 1 ? before?.layout : undefined;
      this.#retryIn = undefined;
    }
    this.#object.current = new State(
      fields,
      this.#numbered(layout, before?.layout),
      time,
      sequence,
      marks & ~RESTS,
    );
    this.#hasNews = true;
  }

  /** The relay lacks what it was last sent. With `retryIn`, that is because it refused it. */
  resend(retryIn?: number): void {
    this.#sentFields = this.#sentLayout = undefined;
    this.#hasNews = true;
    this.#retryIn = retryIn;
  }

  /** The write that is due, if any. */
  take(reason: SendReason, acknowledged: number, now: number): PendingWrite | undefined {
    const object = this.#object;
    const state = object.current;
    if (!state || (reason === Reason.call && !this.#hasNews)) return undefined;
    if (reason === Reason.beat && this.#retryIn) {
      this.#retryIn--;
      return undefined;
    }
    const time = this.#hasNews ? state.time : now;
    const rests = reason === Reason.rest || (reason !== Reason.handOver && !this.#hasNews);
    const known = object.sync === "reliable" ? this.#sentFields : undefined;
    const fields = state.fields.map((field, index) =>
      sameBytes(field, known?.[index]) ? null : field,
    );
    const hasNewLayout = this.#sentLayout !== state.layout;
    const isAlone = this.#retryIn !== undefined;
    const isReliable =
      rests ||
      isAlone ||
      hasNewLayout ||
      reason !== Reason.beat ||
      object.sync === "reliable" ||
      acknowledged < this.staysBehind;

    state.marks = (state.marks & ~RESTS) | (rests ? RESTS : 0);
    state.sequence = 1;
    this.#sentFields = state.fields;
    this.#sentLayout = state.layout;
    this.#retryIn = undefined;
    if (reason !== Reason.handOver) this.#hasNews = false;

    const write: WireStateWrite = [object.wireId, object.epoch, state.marks, fields];
    if (state.layout) write[4] = state.layout.id;
    if (state.layout && hasNewLayout) write[5] = state.layout.bytes;
    if (object.position) write[6] = object.position;
    return { object, write, time, rests, isReliable, isAlone };
  }

  /** A changed layout gets the next id, or a datagram that overtook it would be read with the old names. */
  #numbered(bytes: Uint8Array | undefined, known: Layout | undefined): Layout | undefined {
    this.#lastLayoutId = known?.id ?? this.#lastLayoutId;
    if (!bytes) return undefined;
    return sameBytes(bytes, known?.bytes)
      ? known
      : new Layout((this.#lastLayoutId + 1) % LAYOUT_IDS, bytes);
  }
}
