import type { RoomEvent } from "../events.ts";

/**
 * The events that the game has not had yet.
 *
 * The relay gives a master's unacknowledged events to its successor. So that no two games act on
 * one, this withholds those that it knows will go that way.
 */
export class EventQueue {
  #events: RoomEvent[] = [];
  /** The master's epoch that each event for the master came in. */
  readonly #epochs = new Map<RoomEvent, number>();

  get isEmpty(): boolean {
    return this.#events.length === 0;
  }

  push(event: RoomEvent): void {
    this.#events.push(event);
  }

  pushForMaster(event: RoomEvent, epoch: number): void {
    this.#epochs.set(event, epoch);
    this.push(event);
  }

  /**
   * Takes those that the game should act on. While it is giving the role up, the master's events
   * stay here, in case it keeps the role after all.
   */
  take(epoch: number | undefined, isGivingUpRole: boolean): RoomEvent[] {
    const events = this.#events;
    this.#events = [];
    if (this.#epochs.size === 0) return events;
    const due = [];
    for (const event of events) {
      const cameIn = this.#epochs.get(event);
      if (cameIn !== undefined && cameIn === epoch && isGivingUpRole) {
        this.push(event);
        continue;
      }
      this.#epochs.delete(event);
      if (cameIn === undefined || cameIn === epoch) due.push(event);
    }
    return due;
  }
}
