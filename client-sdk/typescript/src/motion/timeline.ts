import type { Actor } from "../actor.ts";
import type { Unsubscribe } from "../emitter.ts";
import type { RoomEvent, StateEvent } from "../events.ts";
import type { Archetype, Game, StatesOf } from "../game.ts";
import { applyPatch, type Properties, toProperties } from "../properties.ts";
import type { AnyObject, RoomObject } from "../room-object.ts";
import type { Room } from "../room.ts";
import { checkOptions } from "../wire/limits.ts";
import type { WireMap } from "../wire/messages.ts";
import { DelayedEvents } from "./delayed-events.ts";
import { type Interpolate, interpolate } from "./interpolate.ts";
import { Playback } from "./playback.ts";
import { Trail } from "./trail.ts";

/** A timeline that gets no frames for this long, as in a hidden tab, moves on by itself. */
const LONGEST_FRAME = 5000;

export interface TimelineOptions<G extends Game = Game> {
  /** How to blend an archetype's states, where blending every number is wrong. */
  interpolate?: { [A in Archetype<G>]?: Interpolate<StatesOf<G>[A]> };
}

function ownerOf(
  event: RoomEvent & { type: "actorProperties" | "objectProperties" },
): Actor | RoomObject {
  return "actor" in event ? event.actor : event.object;
}

/** Shows others' objects a little in the past, between two states that have both arrived. */
export class Timeline<G extends Game = Game> {
  /** With `false`, states are the newest that have come, and nothing is delayed. */
  smoothing = true;
  /** Stops following the room. */
  readonly close: Unsubscribe;

  readonly #room: Room;
  readonly #blends: Map<string, Interpolate<unknown>>;
  readonly #senders = new Map<number, Playback>();
  readonly #trails = new Map<RoomObject, Trail>();
  /** The trails that have not come to rest. The others cost a frame no time. */
  readonly #moving = new Set<Trail>();
  readonly #delayed = new DelayedEvents();
  readonly #shown = new Set<RoomObject>();
  readonly #properties = new WeakMap<object, WireMap>();
  /** The objects whose `despawned` the last advance returned. They can be looked up until the next. */
  #ended: RoomObject[] = [];
  /** The spawns and despawns that were shown while there were no frames. */
  #unseen: RoomEvent[] = [];
  #now: number;

  constructor(room: Room<G>, options: TimelineOptions<G> = {}) {
    checkOptions(options, ["interpolate"]);
    this.#room = room;
    this.#blends = new Map(
      Object.entries((options.interpolate ?? {}) as Record<string, Interpolate<unknown>>),
    );
    this.#now = room.time;
    for (const actor of room.actors.values()) this.#follow(actor);
    for (const object of this.#room.objects.values()) {
      this.#follow(object);
      this.#shown.add(object);
    }
    this.close = this.#room.onAny((event) => this.#observe(event));
  }

  /** The objects to draw. One appears when its spawn is shown, and stays until its way has been. */
  get objects(): ReadonlySet<AnyObject<G>> {
    return this.#shown as unknown as Set<AnyObject<G>>;
  }

  /**
   * Moves on to the room's present time. Call it once a frame. It returns the events, calls, spawns,
   * despawns and changes of actors' and objects' properties that their senders are now shown making.
   */
  advance(): RoomEvent<G>[] {
    const now = this.#room.time;
    const elapsed = Math.max(now - this.#now, 0);
    this.#now = now;
    for (const object of this.#ended.splice(0)) this.#dropTrail(object);
    for (const playback of this.#senders.values()) playback.advance(now);

    // Until a new authority's first state has come, it is taken to be as far away as this client.
    const fallback = now - this.#room.roundTrip - 100;
    for (const trail of this.#moving) {
      const time = this.#senders.get(trail.sender ?? 0)?.time ?? fallback;
      if (!trail.advance(time, elapsed)) this.#moving.delete(trail);
    }
    const due = this.#delayed.release(
      (sender) => (this.smoothing ? this.#senders.get(sender)?.time : undefined) ?? Infinity,
    );
    for (const event of due) this.#show(event);
    return [...this.#unseen.splice(0), ...due] as unknown as RoomEvent<G>[];
  }

  /** The state to draw: smoothed if it is another's, and as it was last set if it is this client's. */
  state<A extends Archetype<G>>(object: RoomObject<G, A>): StatesOf<G>[A] | undefined {
    const isSmoothed = this.smoothing && object.stateAuthority !== this.#room.me.id;
    const trail = isSmoothed ? this.#trails.get(object) : undefined;
    return trail
      ? (trail.shownState(this.#blendOf(object.archetype)) as StatesOf<G>[A])
      : object.state;
  }

  /** Where a moving object probably is by now. Carry on from here after taking it over. */
  presentState<A extends Archetype<G>>(object: RoomObject<G, A>): StatesOf<G>[A] | undefined {
    const trail = this.#trails.get(object);
    const carriedOn = trail?.presentState(this.#room.time, this.#blendOf(object.archetype));
    return (carriedOn as StatesOf<G>[A] | undefined) ?? object.state;
  }

  /** An actor's or an object's properties, as of the changes that have been shown. */
  properties(owner: Actor | AnyObject<G>): Properties {
    return this.#properties.get(owner) ?? owner.properties;
  }

  /** How many milliseconds in the past an actor is shown, once it has sent anything. */
  delay(actor: number): number | undefined {
    const playback = this.#senders.get(actor);
    return playback && this.#now - playback.time;
  }

  #blendOf(archetype: string): Interpolate<unknown> {
    return this.#blends.get(archetype) ?? interpolate;
  }

  #follow(owner: Actor | RoomObject): void {
    this.#properties.set(owner, toProperties(owner.properties));
  }

  #dropTrail(object: RoomObject): void {
    const trail = this.#trails.get(object);
    if (trail) this.#moving.delete(trail);
    this.#trails.delete(object);
  }

  #playbackOf(sender: number): Playback {
    let playback = this.#senders.get(sender);
    if (!playback) this.#senders.set(sender, (playback = new Playback()));
    return playback;
  }

  /** Keeps for the next frame what a scene is built from, and drops the rest, so that nothing piles up. */
  #moveOnUnseen(): void {
    const unseen = new Map<RoomObject, RoomEvent>();
    for (const event of this.advance() as unknown as RoomEvent[]) {
      if (event.type !== "spawned" && event.type !== "despawned") continue;
      if (!unseen.delete(event.object)) unseen.set(event.object, event);
    }
    this.#unseen = [...unseen.values()];
  }

  #observe(event: RoomEvent): void {
    const now = this.#room.time;
    if (now - this.#now > LONGEST_FRAME) this.#moveOnUnseen();
    const delay = (owner: number | string, sender: number | undefined, time: number) => {
      if (sender !== undefined && sender !== this.#room.me.id && this.#room.actors.has(sender)) {
        this.#playbackOf(sender).observe(time, now);
      }
      this.#delayed.push(owner, event, sender, time);
    };
    switch (event.type) {
      case "state":
        this.#observeState(event, now);
        break;
      case "event":
      case "call":
        delay(
          event.type === "call" ? event.objectId : event.sender,
          event.replayed ? undefined : event.sender,
          event.time,
        );
        break;
      case "actorProperties":
      case "objectProperties":
        delay(ownerOf(event).id, event.author, event.time);
        break;
      case "actorJoined":
        this.#follow(event.actor);
        break;
      case "actorLeft":
        this.#senders.delete(event.actor.id);
        break;
      case "spawned": {
        const { object } = event;
        this.#follow(object);
        const sender = event.entered ? object.stateAuthority : object.spawner;
        this.#delayed.push(object.id, event, sender, object.current?.time ?? 0);
        break;
      }
      case "despawned": {
        const { object } = event;
        if (object.stateAuthority === this.#room.me.id) this.#dropTrail(object);
        const trail = this.#trails.get(object);
        this.#delayed.push(object.id, event, trail?.sender, trail?.endTime ?? 0);
        break;
      }
      case "hidden":
        this.#dropTrail(event.object);
        break;
      default:
    }
  }

  #observeState(event: StateEvent, now: number): void {
    const { object, sender } = event;
    let trail = this.#trails.get(object);
    if (!trail) this.#trails.set(object, (trail = new Trail()));
    if (sender === undefined) {
      trail.takeStored(event);
    } else if (sender === this.#room.me.id) {
      trail.takeOwn(event);
    } else {
      const playback = this.#playbackOf(sender);
      // The outer part of a view comes less often. Only those objects wait longer, not their sender.
      const { fullRateInterval } = this.#room;
      playback.observeState(event.time, now, fullRateInterval);
      if (fullRateInterval) trail.observeGap(event.time, playback.interval);
      trail.takeLive(event, sender, playback.interval, this.#moving.has(trail));
    }
    this.#moving.add(trail);
  }

  #show(event: RoomEvent): void {
    if (event.type === "spawned") {
      this.#shown.add(event.object);
    } else if (event.type === "despawned") {
      this.#shown.delete(event.object);
      this.#ended.push(event.object);
    } else if (event.type === "actorProperties" || event.type === "objectProperties") {
      const shown = this.#properties.get(ownerOf(event));
      if (shown) applyPatch(shown, event.changed);
    }
  }
}
