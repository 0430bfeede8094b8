import { RoomwireError } from "./error.ts";
import type { Archetype, CallCode, CallsOf, Game, StatesOf } from "./game.ts";
import type { Patch, Properties, WriteOptions } from "./properties.ts";
import { LastWrites } from "./seat/last-writes.ts";
import type { Seat } from "./seat/seat.ts";
import * as Reason from "./seat/send-reasons.ts";
import { objectId } from "./seat/snapshot.ts";
import type { State } from "./seat/state.ts";
import {
  type CacheOptions,
  type Callee,
  isNear,
  type Role,
  writeCache,
  writeCallee,
  writeRoles,
} from "./wire/addressing.ts";
import * as Out from "./wire/client-tags.ts";
import { emptyRecord, type Raw } from "./wire/encode.ts";
import { checkActor, checkCode, checkGroup, checkOptions } from "./wire/limits.ts";
import type { WireMap, WireObjectId, WireRoles, WireRules } from "./wire/messages.ts";
import { distance, type Point, type WirePoint, writePoint } from "./wire/place.ts";

/** How an object may change owner: never, when its state authority agrees, or by the first claim. */
export type Transfer = "fixed" | "onRequest" | "takeover";

/** How its state is kept up to date: not at all, by its changed fields, or whole on each beat. */
export type Sync = "off" | "reliable" | "unreliable";

/** @internal */
export const TRANSFERS: readonly Transfer[] = ["fixed", "onRequest", "takeover"];
/** @internal */
export const SYNCS: readonly Sync[] = ["off", "reliable", "unreliable"];

export interface CallOptions {
  /** By default, the other actors. */
  to?: Callee | undefined;
  /** The relay refuses the call unless this client has one of these roles. */
  callers?: readonly Role[] | undefined;
  /** Keeps the call for those who join later, for as long as the object is there. */
  cache?: boolean | CacheOptions | undefined;
}

/** An object of any of a game's archetypes. Checking `archetype` narrows the type of its state. */
export type AnyObject<G extends Game = Game> = {
  [A in Archetype<G>]: RoomObject<G, A>;
}[Archetype<G>];

/** A thing in a room that one client moves and everyone sees. */
export class RoomObject<G extends Game = Game, A extends Archetype<G> = Archetype<G>> {
  /** Its spawner and that seat's count of its spawns, as in `"2.7"`. */
  readonly id: string;
  /** What kind of thing it is. */
  readonly archetype: A;
  readonly transfer: Transfer;
  readonly sync: Sync;
  readonly outlivesOwner: boolean;
  readonly outlivesLevel: boolean;
  readonly pickup: boolean;
  readonly key: string | undefined;
  readonly openInput: boolean;

  /** @internal */
  readonly wireId: WireObjectId;
  /** @internal */
  roles: WireRoles;
  /** @internal */
  current: State | undefined;
  /** @internal */
  currentProperties: WireMap = emptyRecord();
  /** @internal The position that this client has given it in this epoch. */
  position: WirePoint | undefined;
  /** @internal */
  spawnResult: Promise<void> | undefined;
  /** @internal */
  readonly lastWrites = new LastWrites();
  readonly #seat: Seat;

  /** @internal */
  constructor(seat: Seat, wireId: WireObjectId, archetype: A, rules: WireRules, roles: WireRoles) {
    const [transfer, sync, outlivesOwner, outlivesLevel, pickup, key, openInput] = rules;
    this.#seat = seat;
    this.wireId = [wireId[0], wireId[1]];
    this.id = objectId(wireId);
    this.archetype = archetype;
    this.transfer = TRANSFERS[transfer] ?? "fixed";
    this.sync = SYNCS[sync] ?? "off";
    this.outlivesOwner = outlivesOwner ?? false;
    this.outlivesLevel = outlivesLevel ?? false;
    this.pickup = pickup ?? false;
    this.key = key ?? undefined;
    this.openInput = openInput ?? false;
    this.roles = roles;
  }

  /** Settles when the relay has taken or refused this client's spawn. */
  get ready(): Promise<void> {
    return this.spawnResult ?? Promise.resolve();
  }

  /** Whether it is in the room, or on its way there. */
  get exists(): boolean {
    return this.#seat.objects.live.has(this.id) || this.#seat.objects.unborn.has(this.id);
  }

  /** Its newest state, with no smoothing. It is `undefined` if it is hidden, or no MessagePack. */
  get state(): StatesOf<G>[A] | undefined {
    return this.current?.value as StatesOf<G>[A] | undefined;
  }

  /** Its newest state as it was encoded. */
  get stateBytes(): Uint8Array | undefined {
    return this.current?.bytes;
  }

  get properties(): Properties {
    return this.currentProperties;
  }

  get spawner(): number {
    return this.wireId[0];
  }

  /** It is `undefined` if the room owns it. */
  get owner(): number | undefined {
    return this.roles[2] ?? undefined;
  }

  /** Who may write it: its owner, or the master for the room and for an owner who is away. */
  get stateAuthority(): number {
    return this.roles[0];
  }

  /** Whose inputs steer it now. With `undefined`, the game's AI should. */
  get inputAuthority(): number | undefined {
    const [, , , actor, hasLapsed] = this.roles;
    return hasLapsed ? undefined : (actor ?? undefined);
  }

  /** The interest group that its state is limited to. */
  get group(): number | undefined {
    return this.roles[5] ?? undefined;
  }

  /** @internal */
  get epoch(): number {
    return this.roles[1];
  }

  /** Whether this client owns it. */
  get isMine(): boolean {
    return this.#seat.isOpen && this.owner === this.#seat.actor && this.exists;
  }

  /** Whether this client is the one to move it. That can change at any time, so ask each frame. */
  get hasStateAuthority(): boolean {
    return (
      this.#seat.isOpen &&
      this.stateAuthority === this.#seat.actor &&
      this.exists &&
      (!this.#seat.isBehind || this.isMine)
    );
  }

  /** Call it every frame. The newest state goes out on the beat, and one that stands costs nothing. */
  setState(state: StatesOf<G>[A] | Raw): void {
    this.#write(state, false);
  }

  /** As `setState`, for a jump: nobody is shown the way there. */
  teleport(state: StatesOf<G>[A] | Raw): void {
    this.#write(state, true);
  }

  /** For the state authority. A value that only repeats is not sent. */
  setProperties(patch: Patch, options: WriteOptions = {}): Promise<void> {
    return this.#seat.requests.write(
      this.wireId,
      patch,
      options,
      this.#epochToWrite,
      this.lastWrites,
    );
  }

  /** For the state authority: removes it. */
  despawn(): Promise<void> {
    this.#seat.replicator.send(Reason.rest, this);
    return this.#send("despawn", Out.despawn, this.#epochToWrite);
  }

  /** Removes a pickup. Of all who try, one succeeds, and the rest get `no_such_object`. */
  take(): Promise<void> {
    return this.#send("take", Out.take);
  }

  /** Asks to own it. Under `onRequest`, success means only that its state authority was asked. */
  claim(): Promise<void> {
    return this.#send("claim", Out.claim, this.owner);
  }

  /** For the state authority: gives it to an actor, or with `null` to the room. */
  give(to: number | null): Promise<void> {
    const actor = optional(to, checkActor);
    this.#seat.replicator.send(Reason.handOver, this);
    return this.#send("give", Out.give, actor, this.#epochToWrite);
  }

  /** For the state authority: gives the input authority to an actor, or with `null` to nobody. */
  giveInput(to: number | null): Promise<void> {
    return this.#send("giveInput", Out.setInput, optional(to, checkActor), this.epoch);
  }

  /** Takes the input authority of an object with `openInput`, or fails with `conflict`. */
  takeInput(): Promise<void> {
    return this.#send("takeInput", Out.setInput, this.#seat.actor);
  }

  releaseInput(): Promise<void> {
    return this.#send("releaseInput", Out.setInput);
  }

  /**
   * For the state authority: limits its state to a group's subscribers, or with `null` shows it to
   * all. No state that is set after this call reaches those who lose sight of it.
   */
  setGroup(group: number | null): Promise<void> {
    const number = optional(group, checkGroup);
    // Everyone is about to see the relay's state, which must not be an older, secret one.
    if (group === null) this.#seat.replicator.send(Reason.handOver, this);
    const result = this.#send("setGroup", Out.setGroup, number, this.#epochToWrite);
    if (this.exists) this.#seat.replicator.writer(this).staysBehind = this.#seat.outbox.queued;
    return result;
  }

  /**
   * For the state authority: makes it exist only for those who have this point in view, or with
   * `null` for everyone. Call it every frame: a move travels with the state, on the beat.
   */
  setPosition(point: Point | null): Promise<void> {
    const position = point === null ? undefined : writePoint(point);
    this.#seat.requests.require("interest");
    if (position && this.position && this.hasStateAuthority) {
      if (distance(position, this.position) === 0) return Promise.resolve();
      if (this.sync !== "off") {
        this.position = position;
        this.#seat.replicator.touch(this);
        return Promise.resolve();
      }
    }
    const result = this.#seat.requests.send(
      "setPosition",
      [Out.setPosition, this.wireId, position, this.#epochToWrite],
      (error) => {
        if (error) this.position = undefined;
      },
    );
    this.position = position;
    return result;
  }

  /** Sends a reliable message about this object. A state that this client has set arrives first. */
  call<C extends CallCode<G>>(
    code: C,
    data: CallsOf<G>[C] | Raw,
    options: CallOptions = {},
  ): Promise<void> {
    checkOptions(options, ["to", "callers", "cache"]);
    const callee = writeCallee(options.to ?? "others");
    if (isNear(options.to)) this.#seat.requests.require("interest");
    const callers = writeRoles(options.callers);
    const cache = writeCache(options.cache, this.#seat.host.limits);
    const epoch = cache && this.#seat.requests.epochToStore(cache[0] === 1);
    const payload = this.#seat.requests.payload(data);
    this.#seat.replicator.send(Reason.call, this);
    return this.#send(
      "call",
      Out.call,
      checkCode(code),
      callee,
      callers,
      this.#seat.requests.stamp,
      payload,
      cache,
      epoch,
    );
  }

  /** An owner names no epoch, so that what it asks during an outage counts when the object is back. */
  get #epochToWrite(): number | undefined {
    return this.owner === this.#seat.actor ? undefined : this.epoch;
  }

  #send(operation: string, tag: number, ...fields: unknown[]): Promise<void> {
    return this.#seat.requests.send(operation, [tag, this.wireId, ...fields]);
  }

  #write(state: unknown, isTeleport: boolean): void {
    this.#seat.requests.checkInRoom();
    if (!this.exists)
      throw new RoomwireError("no_such_object", `object ${this.id} is not in the room`);
    if (this.stateAuthority !== this.#seat.actor) {
      const why = `object ${this.id} is actor ${this.stateAuthority}'s to write; check hasStateAuthority`;
      throw new RoomwireError("forbidden", why);
    }
    this.#seat.replicator.set(this, state, isTeleport);
  }
}

function optional(value: number | null, check: (value: number) => number): number | undefined {
  return value === null ? undefined : check(value);
}
