/** After this much silence the client shows the room that it is still running. */
const IDLE_INTERVAL = 500;

/** How often a busy link is measured. That ping waits for other traffic to travel with. */
const BUSY_INTERVAL = 1000;

/** A new seat's first pings come quickly, so that its clock is soon right. */
const EAGER_PINGS = 4;
const EAGER_INTERVAL = 100;

/** When to ping, what the round trip is, and whether the link is dead. */
export class Heartbeat {
  roundTrip = 0;
  jitter = 0;
  lastSent = 0;
  #lastHeard = 0;
  #lastPing = -Infinity;
  #eagerPings = 0;
  /** The first ping since the last message came, and the first since the last pong. */
  #unheardSince = Infinity;
  #unansweredSince = Infinity;

  /** When a ping must go, even alone. */
  get pingAt(): number {
    return this.#eagerPings > 0 ? this.#lastPing + EAGER_INTERVAL : this.lastSent + IDLE_INTERVAL;
  }

  /** Starts on a new link or seat. */
  restart(): void {
    this.#unansweredSince = Infinity;
    this.#lastPing = -Infinity;
    this.#eagerPings = EAGER_PINGS;
  }

  heard(now: number): void {
    this.#lastHeard = now;
    this.#unheardSince = Infinity;
  }

  /** Whether to ping now. `hasCompany` is whether something else is about to be sent. */
  takePing(now: number, hasCompany: boolean): boolean {
    if (this.pingAt > now && !(hasCompany && this.#lastPing + BUSY_INTERVAL <= now)) return false;
    this.#lastPing = this.lastSent = now;
    this.#eagerPings--;
    this.#unheardSince = Math.min(this.#unheardSince, now);
    this.#unansweredSince = Math.min(this.#unansweredSince, now);
    return true;
  }

  handlePong(roundTrip: number): void {
    const mean = this.roundTrip || roundTrip;
    this.#unansweredSince = Infinity;
    this.jitter = (3 * this.jitter + Math.abs(mean - roundTrip)) / 4;
    this.roundTrip = (7 * mean + roundTrip) / 8;
  }

  /** Whether the way to the relay and back has been blocked for a while. */
  isBlocked(now: number): boolean {
    return now - this.#unansweredSince > 2 * BUSY_INTERVAL;
  }

  /** Silence means nothing unless a ping has asked for an answer: a frozen page has not asked. */
  deadAt(silence: number): number {
    return Math.max(this.#lastHeard + silence, this.#unheardSince + silence / 2);
  }
}
