import type { Actor } from "./actor.ts";
import { checkListener, Emitter, type Unsubscribe } from "./emitter.ts";
import { invalid, RoomwireError } from "./error.ts";
import type { Ban, CallEvent, Checkpoint, GameEvent, RoomEvent } from "./events.ts";
import type { Archetype, CallCode, CallsOf, EventCode, EventsOf, Game, StatesOf } from "./game.ts";
import type { Patch, Properties, WriteOptions } from "./properties.ts";
import type { AnyObject, RoomObject } from "./room-object.ts";
import { readCheckpoint } from "./seat/mirror.ts";
import type { Seat } from "./seat/seat.ts";
import * as Reason from "./seat/send-reasons.ts";
import { parseObjectId } from "./seat/snapshot.ts";
import {
  capabilitiesFor,
  ROOM_OPTIONS,
  type RoomOptions,
  type RoomSettings,
  writeOptions,
} from "./settings.ts";
import { spawn, type SpawnOptions } from "./spawn.ts";
import type { View } from "./view.ts";
import {
  type CacheOptions,
  isNear,
  type Role,
  type Target,
  writeCache,
  writeRoles,
  writeTarget,
} from "./wire/addressing.ts";
import { toHex } from "./wire/bytes.ts";
import * as Out from "./wire/client-tags.ts";
import { encodeMessage, type Raw } from "./wire/encode.ts";
import {
  checkActor,
  checkCode,
  checkEach,
  checkGroup,
  checkGroups,
  checkInteger,
  checkOptions,
  checkProperties,
} from "./wire/limits.ts";

export interface RaiseOptions {
  /** By default, the other actors. */
  to?: Target | undefined;
  /** Keeps the event for those of its target who join later. */
  cache?: boolean | CacheOptions | undefined;
}

/** Picks cached events, or with `object` that object's cached calls. Every key must match. */
export interface CacheFilter {
  code?: number | undefined;
  key?: string | undefined;
  sender?: number | undefined;
  object?: { readonly id: string } | undefined;
}

/**
 * A room that the client has joined: its copy of the room's state, and the calls that change it.
 *
 * A call that is wrong on its face throws, and sends nothing. Otherwise its promise settles once the
 * relay has answered. A refusal is also a `failed` event, so the promise is safe to ignore.
 */
export class Room<G extends Game = Game> extends Emitter<RoomEvent<G>> {
  readonly #seat: Seat;
  /** For a game that polls: what the running `update()` will return. */
  #polled: RoomEvent<G>[] = [];

  /** @internal */
  constructor(seat: Seat) {
    // A first listener for the beat needs a timer.
    super(() => seat.host.requestFlush());
    this.#seat = seat;
  }

  /** Its name or code, which others join it by. */
  get name(): string {
    return this.#seat.roomName;
  }

  /** This client's own actor. A spectator's is not among `actors`. */
  get me(): Actor {
    return this.#seat.mirror.me;
  }

  /** Everyone who has a seat, this client included, in the order that they joined. */
  get actors(): ReadonlyMap<number, Actor> {
    return this.#seat.mirror.actors;
  }

  /** Every object, by its id. This client's own spawn is here once the relay has echoed it. */
  get objects(): ReadonlyMap<string, AnyObject<G>> {
    return this.#seat.objects.live as unknown as Map<string, AnyObject<G>>;
  }

  get properties(): Properties {
    return this.#seat.mirror.properties;
  }

  get settings(): RoomSettings {
    return this.#seat.mirror.settings;
  }

  /** How many level changes there have been. */
  get level(): number {
    return this.#seat.mirror.level;
  }

  /** The id of the actor who runs the room. A spectator of a room with no actor finds 0. */
  get master(): number {
    return this.#seat.mirror.master;
  }

  /** Whether this client should act as the master. It pauses until a reconnect has caught up. */
  get isMaster(): boolean {
    return this.#seat.hasMasterRole && !this.#seat.isBehind;
  }

  /** For the master: what it or a predecessor last stored. */
  get checkpoint(): Checkpoint | undefined {
    return this.#seat.hasMasterRole ? this.#seat.mirror.checkpoint : undefined;
  }

  /** For the master: the room's bans, oldest first. */
  get bans(): readonly Ban[] {
    return this.#seat.hasMasterRole ? this.#seat.mirror.bans : [];
  }

  /** The members of each private group: all of them for the master, and otherwise just this actor. */
  get members(): ReadonlyMap<number, readonly number[]> {
    return this.#seat.mirror.members;
  }

  /** How many are watching. */
  get spectators(): number {
    return this.#seat.mirror.spectators;
  }

  /** Whether this client only watches. It may then subscribe and set a view, and nothing else. */
  get isSpectating(): boolean {
    return this.#seat.isSpectator;
  }

  /** The room's clock, in milliseconds since its creation. Every actor reads nearly the same. */
  get time(): number {
    return this.#seat.time;
  }

  /** The secret that lets its holder `reclaim` this seat. */
  get ticket(): string {
    return toHex(this.#seat.ticket);
  }

  /** Whether this is an earlier seat, with its properties and objects, that was got back. */
  get reclaimed(): boolean {
    return this.#seat.incarnation > 1;
  }

  /** Whether calls can be made on it: the client has neither left nor lost its seat. */
  get isJoined(): boolean {
    return this.#seat.isOpen;
  }

  /** @internal */
  get roundTrip(): number {
    return this.#seat.host.roundTrip;
  }

  /** @internal With a view, the time between two states of a sender that the relay does not thin out. */
  get fullRateInterval(): number | undefined {
    return this.#seat.view.sent && 1000 / this.#seat.host.config.beatsPerSecond;
  }

  /** Listens for the game's events with one code. It skips those that are not MessagePack. */
  onEvent<C extends EventCode<G>>(
    code: C,
    listener: (data: EventsOf<G>[C], event: GameEvent<C, EventsOf<G>[C]>) => void,
  ): Unsubscribe {
    checkCode(code);
    checkListener(listener);
    return (this as Room).on("event", (event) => {
      if (event.code === code && event.data !== undefined)
        listener(event.data as never, event as never);
    });
  }

  /** Listens for calls with one code. It skips those whose sender had none of the roles in `callers`. */
  onCall<C extends CallCode<G>>(
    code: C,
    listener: (data: CallsOf<G>[C], call: CallEvent<G, C, CallsOf<G>[C]>) => void,
    options: { callers?: readonly Role[] } = {},
  ): Unsubscribe {
    checkCode(code);
    checkListener(listener);
    checkOptions(options, ["callers"]);
    const allowed = writeRoles(options.callers);
    return (this as Room).on("call", (call) => {
      const isWanted = call.code === code && call.data !== undefined;
      if (isWanted && writeRoles(call.roles) & allowed) listener(call.data as never, call as never);
    });
  }

  /**
   * For a client with `poll`: applies what has come, calls the listeners, and returns the events.
   * Call it once a frame. What the game sends leaves when the frame's code has run.
   */
  update(): RoomEvent<G>[] {
    if (!this.#seat.host.config.poll) throw invalid("update() needs the option poll");
    if (this.#seat.isOver) this.#seat.deliverEvents();
    else this.#seat.host.update();
    return this.#polled.splice(0);
  }

  /** @internal */
  deliver(untyped: RoomEvent[]): void {
    const events = untyped as unknown as RoomEvent<G>[];
    for (const event of events) this.emit(event);
    if (this.#seat.host.config.poll) this.#polled = events;
  }

  /** Sends an event reliably and in order. */
  raise<C extends EventCode<G>>(
    code: C,
    data: EventsOf<G>[C] | Raw,
    options: RaiseOptions = {},
  ): Promise<void> {
    const { requests } = this.#seat;
    checkOptions(options, ["to", "cache"]);
    const target = this.#target(options.to);
    const cache = writeCache(options.cache, this.#seat.host.limits);
    const epoch = cache && requests.epochToStore(cache[0] === 1);
    const level = cache && requests.level;
    return requests.send("raise", [
      Out.raise,
      checkCode(code),
      target,
      requests.stamp,
      requests.payload(data),
      cache,
      epoch,
      level,
    ]);
  }

  /** Sends an event that the next one replaces. It may be lost, but never comes after a newer one. */
  raiseUnreliable<C extends EventCode<G>>(
    code: C,
    data: EventsOf<G>[C] | Raw,
    options: Pick<RaiseOptions, "to"> = {},
  ): void {
    const { requests } = this.#seat;
    requests.checkInRoom();
    if (this.#seat.isSpectator) throw new RoomwireError("forbidden", "a spectator cannot send");
    checkOptions(options, ["to"]);
    checkCode(code);
    const target = this.#target(options.to);
    const payload = requests.payload(data);
    requests.sendUnreliable(
      encodeMessage([
        Out.raiseUnreliable,
        code,
        target,
        requests.stamp,
        ++this.#seat.sequence,
        payload,
      ]),
    );
  }

  /** Removes cached events: this actor's, the room's if it may write those, and anyone's for the master. */
  removeCached(filter: CacheFilter = {}): Promise<void> {
    const { hasMasterRole } = this.#seat;
    checkOptions(filter, ["code", "key", "sender", "object"]);
    const object = filter.object && parseObjectId(filter.object.id);
    return this.#seat.requests.send("removeCached", [
      Out.uncache,
      { ...filter, object },
      hasMasterRole ? this.#seat.mirror.epoch : undefined,
    ]);
  }

  /** Starts hearing the events, and seeing the states, of these interest groups. */
  subscribe(groups: Iterable<number>): Promise<void> {
    return this.#seat.requests.send("subscribe", [Out.subscribe, checkGroups(groups)]);
  }

  unsubscribe(groups: Iterable<number>): Promise<void> {
    return this.#seat.requests.send("unsubscribe", [Out.subscribe, [], checkGroups(groups)]);
  }

  /**
   * Says which of the objects that have a position this client gets, or with `null` none. It can
   * be called every frame: a centre that moves is sent on the beat.
   */
  setView(view: View | null): Promise<void> {
    const seat = this.#seat;
    seat.requests.checkInRoom();
    seat.requests.require("interest");
    const result = seat.view.set(view);
    if (seat.view.due) seat.host.requestFlush();
    return result;
  }

  /** Writes the room's properties. They show in `properties` once the promise has resolved. */
  setProperties(patch: Patch, options: WriteOptions = {}): Promise<void> {
    return this.#seat.requests.write(0, patch, options, this.#seat.mirror.epoch);
  }

  /** Creates an object, which can be used at once. Everyone, this client too, then hears `spawned`. */
  spawn<A extends Archetype<G>>(
    archetype: A,
    state: StatesOf<G>[A] | Raw,
    options: SpawnOptions = {},
  ): RoomObject<G, A> {
    return spawn(this.#seat, archetype, state, options) as unknown as RoomObject<G, A>;
  }

  /** The first object of an archetype that this client owns, counting one that it has just spawned. */
  ownedObject<A extends Archetype<G>>(archetype: A): RoomObject<G, A> | undefined {
    const all = [...this.#seat.objects.live.values(), ...this.#seat.objects.unborn.values()];
    return all.find((object) => object.archetype === archetype && object.isMine) as
      RoomObject<G, A> | undefined;
  }

  /** For the master: removes another actor. With `ban`, that player stays out. */
  kick(actor: number, options: { ban?: boolean | undefined } = {}): Promise<void> {
    checkOptions(options, ["ban"]);
    return this.#sendAsMaster("kick", Out.kick, checkActor(actor), options.ban ?? false);
  }

  /** For the master: lifts the ban of the player who was this actor. */
  unban(actor: number): Promise<void> {
    return this.#sendAsMaster("unban", Out.unban, checkActor(actor));
  }

  /** For the master: hands the role to another active actor. */
  setMaster(actor: number): Promise<void> {
    this.#seat.replicator.send(Reason.handOver);
    const result = this.#sendAsMaster("setMaster", Out.setMaster, checkActor(actor));
    this.#seat.handover = this.#seat.outbox.queued;
    return result;
  }

  /** For the master: changes the options that are given. */
  setOptions(options: RoomOptions): Promise<void> {
    checkOptions(options, ROOM_OPTIONS);
    const written = writeOptions(options);
    for (const capability of capabilitiesFor(options)) this.#seat.requests.require(capability);
    return this.#sendAsMaster("setOptions", Out.setOptions, written);
  }

  /**
   * For the master: makes a group private, removes members, and then adds members. No state that
   * this client sets after the call reaches those who are removed.
   */
  setMembers(
    group: number,
    change: { add?: Iterable<number> | undefined; remove?: Iterable<number> | undefined } = {},
  ): Promise<void> {
    checkOptions(change, ["add", "remove"]);
    this.#seat.requests.require("privacy");
    const lists = [change.add, change.remove].map((list = []) => checkEach(list, checkActor));
    const result = this.#sendAsMaster("setMembers", Out.setMembers, checkGroup(group), ...lists);
    this.#seat.replicator.staysBehind = this.#seat.outbox.queued;
    return result;
  }

  /** For the master: replaces what the room keeps for whoever is master next. */
  storeCheckpoint(data: unknown): Promise<void> {
    const { mirror, requests } = this.#seat;
    const { epoch } = mirror;
    const { stamp } = requests;
    const payload = requests.payload(data);
    return requests.send(
      "storeCheckpoint",
      [Out.storeCheckpoint, stamp, payload, epoch],
      (error) => {
        // Once the role has moved, another master may have stored a newer one.
        if (!error && mirror.epoch === epoch)
          mirror.checkpoint = readCheckpoint(this.#seat.actor, stamp, payload);
      },
    );
  }

  /** For the master: writes room properties, and removes all that does not outlive the level. */
  changeLevel(patch: Patch = {}): Promise<void> {
    const { level } = this.#seat.requests;
    checkProperties(patch, this.#seat.host.limits);
    const result = this.#seat.requests.send(
      "changeLevel",
      [Out.changeLevel, level, patch, this.#seat.mirror.epoch],
      (error) => {
        if (error) this.#seat.requests.levelAsked = 0;
      },
    );
    this.#seat.requests.levelAsked = level + 1;
    return result;
  }

  /**
   * Says that the game may be busy for this many milliseconds, so that it does not count as stalled.
   * Await it before the long task. Zero ends the pause early.
   */
  declareLoading(time: number): Promise<void> {
    checkInteger("a time", time, 0, this.#seat.host.limits.loading);
    this.#seat.replicator.send(Reason.rest);
    return this.#seat.requests.send("declareLoading", [Out.loading, time]);
  }

  /** Frees the seat, after all that was sent before. The client stays connected. It never rejects. */
  leave(): Promise<void> {
    return this.#seat.leave();
  }

  #target(target: Target | undefined): unknown {
    if (isNear(target)) this.#seat.requests.require("interest");
    return writeTarget(target ?? "others", this.#seat.host.limits);
  }

  #sendAsMaster(operation: string, tag: number, ...fields: unknown[]): Promise<void> {
    return this.#seat.requests.send(operation, [tag, ...fields, this.#seat.mirror.epoch]);
  }
}
