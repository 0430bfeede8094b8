/** How many arrivals the delay is judged from. */
const WINDOW = 40;

/** The send interval that is assumed until one is measured: the default beat. */
const FIRST_INTERVAL = 50;

/** A longer gap between two states is a rest, and says nothing of the send rate. */
const LONGEST_INTERVAL = 1100;

/** The most that playback runs fast or slow to reach the right delay. The eye misses 4%. */
const MOST_DRIFT = 0.04;

/** However late a sender's messages come, it is shown no further back than this. */
const MOST_DELAY = 2500;

/** A larger error is corrected at once, by a jump or a wait. */
const MOST_ERROR = 400;

/** Messages that come this close together are one rush. */
const RUSH = 2;

/** The latest values of something, kept both in the order that they came and sorted. */
class Window {
  readonly #values: number[] = [];
  readonly #sorted: number[] = [];

  get length(): number {
    return this.#values.length;
  }

  push(value: number): void {
    if (this.length === WINDOW) this.#unsort(this.#values.shift());
    this.#sorted.splice(this.#sorted.findLastIndex((other) => other <= value) + 1, 0, value);
    this.#values.push(value);
  }

  pop(): void {
    this.#unsort(this.#values.pop());
  }

  keep(isKept: (value: number) => boolean): void {
    this.#sorted.length = 0;
    for (const value of this.#values.splice(0).filter(isKept)) this.push(value);
  }

  /** The value that this share of the window lies at or below, which a few outliers do not move. */
  percentile(share: number): number | undefined {
    return this.#sorted[Math.floor((this.length - 1) * share)];
  }

  #unsort(value: number | undefined): void {
    if (value !== undefined) this.#sorted.splice(this.#sorted.indexOf(value), 1);
  }
}

/** How far in the past to show one sender: its usual way here, its jitter, and two send intervals. */
export class Playback {
  /** The time to show. It never runs backwards. */
  time = 0;
  /** The usual time between two of the sender's states. */
  interval = FIRST_INTERVAL;
  readonly #lateness = new Window();
  readonly #intervals = new Window();
  #lastSent = -Infinity;
  #lastCame = -Infinity;
  #target = 0;
  #delay = 0;
  #now = 0;

  /** Notes that a periodic state stamped `sent` has come. Its interval counts as at most `longest`. */
  observeState(sent: number, now: number, longest = Infinity): void {
    if (sent <= this.#lastSent) return;
    if (sent - this.#lastSent <= LONGEST_INTERVAL) {
      this.#intervals.push(sent - this.#lastSent);
      this.interval = Math.min(this.#intervals.percentile(0.5) ?? FIRST_INTERVAL, longest);
    }
    this.#lastSent = sent;
    this.observe(sent, now);
  }

  /** Notes any message, which tells how late the sender is but not how often it sends. */
  observe(sent: number, now: number): void {
    const lateness = Math.max(now - sent, 0);
    const pause = now - this.#lastCame;
    this.#lastCame = now;
    // Of a rush after a stall, only the newest message says how late things are now. Nor may one
    // stall long ago outvote the few messages of a quiet sender.
    if (pause < RUSH) this.#lateness.pop();
    else if (pause > LONGEST_INTERVAL)
      this.#lateness.keep((old) => Math.abs(old - lateness) <= MOST_ERROR);
    this.#lateness.push(lateness);
    this.#target = Math.min((this.#lateness.percentile(0.9) ?? 0) + 2 * this.interval, MOST_DELAY);
    if (this.#lateness.length === 1) {
      this.#delay = this.#target;
      this.#now = now;
    }
  }

  advance(now: number): void {
    // The room's clock was set back.
    if (this.#now - now > MOST_ERROR) this.time = this.#lastSent = -Infinity;
    const error = Math.abs(this.#target - this.#delay);
    // Small errors are mostly noise, and are worked off gently.
    const drift = Math.min(error / 2000, MOST_DRIFT);
    const step = error > MOST_ERROR ? error : Math.min(Math.max(now - this.#now, 0) * drift, error);
    this.#delay += this.#delay < this.#target ? step : -step;
    this.#now = now;
    this.time = Math.max(this.time, now - this.#delay);
  }
}
