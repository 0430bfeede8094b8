import { RoomwireError } from "../error.ts";
import type { RoomObject } from "../room-object.ts";
import * as Out from "../wire/client-tags.ts";
import { encodeMessage } from "../wire/encode.ts";
import { checkSize } from "../wire/limits.ts";
import type { Seat } from "./seat.ts";
import * as Reason from "./send-reasons.ts";
import { type PendingWrite, type SendReason, StateWriter } from "./state-writer.ts";
import { cutIntoFields, RESTS, TELEPORTS } from "./state.ts";

/** A message of states is closed at about this size, which a datagram can carry too. */
const PACK_BYTES = 1000;

/** How many beats a state waits after it was refused alone. */
const RETRY_BEATS = 20;

/** Turns the states that the game sets into as few writes as will keep everyone up to date. */
export class Replicator {
  /** As a writer's `staysBehind`, for every object in a group. */
  staysBehind = 0;
  readonly #seat: Seat;
  readonly #writers = new Map<RoomObject, StateWriter>();
  /** The objects that have changed and have not come to rest. The others cost a beat no time. */
  readonly #moving = new Set<RoomObject>();

  constructor(seat: Seat) {
    this.#seat = seat;
  }

  get isIdle(): boolean {
    return this.#moving.size === 0;
  }

  writer(object: RoomObject): StateWriter {
    const writer = this.#writers.get(object) ?? new StateWriter(object);
    this.#writers.set(object, writer);
    return writer;
  }

  /** Encodes a state, and cuts it up if the object's sync gains from that. */
  encode(
    object: RoomObject,
    state: unknown,
  ): { bytes: Uint8Array; fields: Uint8Array[]; layout: Uint8Array | undefined } {
    const { bytes, layout } = this.writer(object).encoder.encode(state);
    checkSize("the state", bytes, this.#seat.host.limits.payload);
    return { bytes, fields: object.sync === "reliable" ? cutIntoFields(bytes) : [bytes], layout };
  }

  set(object: RoomObject, state: unknown, isTeleport: boolean): void {
    const { bytes, fields, layout } = this.encode(object, state);
    if (object.current?.holds(bytes, layout)) return;
    if (object.sync === "off") {
      throw new RoomwireError("forbidden", `object ${object.id} has its sync off`);
    }
    const marks = ((object.current?.marks ?? RESTS) + (isTeleport ? 2 : 0)) & TELEPORTS;
    this.#move(object, fields, layout, marks);
    this.#seat.host.requestFlush();
  }

  /** Has the state written again as it is, to carry the object's new position. */
  touch(object: RoomObject): void {
    const state = object.current;
    if (state) this.#move(object, state.fields, state.layout?.bytes, state.marks);
    this.#seat.host.requestFlush();
  }

  /** This client is about to stop being the object's state authority. */
  lose(object: RoomObject, staysOwner: boolean): void {
    this.stop(object);
    if (!staysOwner) return;
    const writer = this.writer(object);
    writer.parked = object.current;
    writer.parkedPosition = object.position;
  }

  /**
   * An owner is back in charge. What it set while it was cut off has lost to the new epoch, so that
   * goes again, unless the master has written something newer meanwhile.
   */
  regain(object: RoomObject): void {
    const writer = this.#writers.get(object);
    const own = writer?.parked;
    const theirs = object.current;
    // A state that was out of sight comes next, and the comparison waits for it.
    if (!own || !theirs || object.stateAuthority !== this.#seat.actor) return;
    writer.parked = undefined;
    if (own.time < theirs.time) return;
    object.position ??= writer.parkedPosition;
    if (object.position || !theirs.holds(own.bytes, own.layout?.bytes)) {
      this.#move(object, own.fields, own.layout?.bytes, own.marks);
    }
  }

  /** Drops what was set and not sent. */
  stop(object: RoomObject): void {
    this.#moving.delete(object);
  }

  forget(object: RoomObject): void {
    this.stop(object);
    this.#writers.delete(object);
  }

  /** Queues the writes that are due, of one object or of all. */
  send(reason: SendReason, only?: RoomObject): void {
    const objects = (only ? [only] : [...this.#moving]).filter((object) =>
      this.#moving.has(object),
    );
    /** The relay forwards a message as it is if all of its objects have the same audience. */
    const packs = new Map<string, { writes: PendingWrite[]; bytes: number }>();
    const { time } = this.#seat;
    for (const object of objects) {
      const writer = this.writer(object);
      if (object.group !== undefined)
        writer.staysBehind = Math.max(writer.staysBehind, this.staysBehind);
      const pending = writer.take(reason, this.#seat.outbox.acknowledged, time);
      if (!pending) continue;
      if (pending.rests) this.stop(object);
      const key = `${pending.isReliable} ${object.group}`;
      const bytes = pending.isAlone ? Infinity : estimateSize(pending);
      const pack = packs.get(key);
      if (pack && pack.bytes + bytes <= PACK_BYTES) {
        pack.writes.push(pending);
        pack.bytes += bytes;
      } else {
        if (pack) this.#queue(pack.writes, reason);
        packs.set(key, { writes: [pending], bytes });
      }
    }

    for (const { writes } of packs.values()) this.#queue(writes, reason);
  }

  #move(
    object: RoomObject,
    fields: Uint8Array[],
    layout: Uint8Array | undefined,
    marks: number,
  ): void {
    this.writer(object).set(fields, layout, this.#seat.time, marks, this.#moving.has(object));
    this.#moving.add(object);
  }

  #queue(writes: PendingWrite[], reason: SendReason): void {
    const seat = this.#seat;
    const isReliable = writes[0]?.isReliable;
    const time = Math.floor(Math.max(...writes.map((pending) => pending.time)));
    const tag = isReliable ? Out.writeStates : Out.writeStatesUnreliable;
    const bytes = encodeMessage([tag, time, ++seat.sequence, writes.map(({ write }) => write)]);
    const objects = writes.map(({ object }) => object);
    if (!isReliable) {
      seat.requests.sendUnreliable(bytes);
    } else if (reason !== Reason.beat || seat.requests.hasSpaceFor(bytes.length)) {
      // Only a beat has a later chance, so only a beat is held to the queue's bound.
      seat.outbox.push(bytes, (error) => {
        if (error && !seat.isOver) this.#handleRefusal(objects, error);
      });
    } else {
      for (const object of objects) this.#resend(object);
    }
  }

  #handleRefusal(refused: RoomObject[], error: RoomwireError): void {
    const objects = refused.filter(
      (object) => object.exists && object.stateAuthority === this.#seat.actor,
    );
    for (const object of objects) {
      // Of several, each goes again at once and alone, which shows the one at fault.
      this.#resend(object, objects.length === 1 ? RETRY_BEATS : 0);
      if (objects.length === 1) this.#seat.events.push({ type: "stateRefused", object, error });
    }
  }

  #resend(object: RoomObject, retryIn?: number): void {
    this.writer(object).resend(retryIn);
    this.#moving.add(object);
  }
}

function estimateSize({ write: [, , , fields, , layout, position] }: PendingWrite): number {
  const header = 11 + (layout ? layout.length + 3 : 0) + (position ? 30 : 0);
  return (fields ?? []).reduce((sum, field) => sum + (field ? field.length + 2 : 1), header);
}
