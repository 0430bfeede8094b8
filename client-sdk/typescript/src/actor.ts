import type { Presence } from "./events.ts";
import type { Patch, Properties, WriteOptions } from "./properties.ts";
import { Freshness } from "./seat/freshness.ts";
import { LastWrites } from "./seat/last-writes.ts";
import type { Seat } from "./seat/seat.ts";
import { emptyRecord } from "./wire/encode.ts";

/** One player, or other client, in a room. */
export class Actor {
  /** It counts from 1, and the room never reuses it. */
  readonly id: number;
  readonly properties: Properties = emptyRecord();
  /** @internal */
  currentPresence: Presence = "active";
  /** @internal */
  userName: string | undefined;
  /** @internal */
  readonly freshness = new Freshness();
  /** @internal */
  readonly lastWrites = new LastWrites();
  readonly #seat: Seat;

  /** @internal */
  constructor(seat: Seat, id: number) {
    this.#seat = seat;
    this.id = id;
  }

  /** The user that its token names. Unlike a property, this is not the player's own word. */
  get user(): string | undefined {
    return this.userName;
  }

  get presence(): Presence {
    return this.currentPresence;
  }

  /** Whether it is connected, stalled or not. */
  get isActive(): boolean {
    return this.presence !== "inactive";
  }

  /**
   * Writes its properties. On `room.me`, a value that only repeats is not sent, so this can be
   * called every frame. Writing another actor's takes the master and `masterWritesActors`.
   */
  setProperties(patch: Patch, options: WriteOptions = {}): Promise<void> {
    if (this.id === this.#seat.actor)
      return this.#seat.requests.write(undefined, patch, options, undefined, this.lastWrites);
    return this.#seat.requests.write(this.id, patch, options, this.#seat.mirror.epoch);
  }
}
