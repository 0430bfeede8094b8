import type { RoomEvent } from "../events.ts";

/** Past this many events waiting for one actor or object, the oldest are shown early. */
const MOST_WAITING = 1024;

interface Waiting {
  event: RoomEvent;
  /** Whose timeline it is on. With none, it waits only for the events before it. */
  sender: number | undefined;
  time: number;
}

/** Events that wait for their sender's timeline to reach them. */
export class DelayedEvents {
  /** One queue for each actor and object, by its id, which keeps the room's order where it matters. */
  readonly #queues = new Map<number | string, Waiting[]>();

  push(owner: number | string, event: RoomEvent, sender: number | undefined, time: number): void {
    const queue = this.#queues.get(owner) ?? [];
    this.#queues.set(owner, queue);
    queue.push({ event, sender, time });
  }

  /** Takes out what has been reached. `shownTime` gives `Infinity` for a sender that is not delayed. */
  release(shownTime: (sender: number) => number): RoomEvent[] {
    const due: RoomEvent[] = [];
    for (const [owner, queue] of this.#queues) {
      const mustWait = ({ sender, time }: Waiting, index: number) =>
        queue.length - index <= MOST_WAITING && sender !== undefined && time > shownTime(sender);
      const count = queue.findIndex(mustWait);
      for (const { event } of queue.splice(0, count < 0 ? queue.length : count)) due.push(event);
      if (queue.length === 0) this.#queues.delete(owner);
    }
    return due;
  }
}
