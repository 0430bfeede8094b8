import type { StateEvent } from "../events.ts";
import type { Interpolate } from "./interpolate.ts";

/** How long a thing keeps its speed when its states stop coming. */
const MOST_EXTRAPOLATION = 250;

/** Past this many waiting states the oldest go. That is two seconds at 120 a second. */
const MOST_SAMPLES = 256;

export type Sample = Pick<StateEvent, "time" | "state" | "teleported" | "rests">;

/** The recent states of one thing, and its state at any time among them. */
export class Track {
  readonly #samples: Sample[] = [];

  get latestTime(): number | undefined {
    return this.#samples.at(-1)?.time;
  }

  /** Adds a sample, unless there is a newer one. `interval` is the sender's usual one. */
  push(sample: Sample, interval: number): void {
    const samples = this.#samples;
    const last = samples.at(-1);
    if (last && sample.time < last.time) return;
    if (last?.time === sample.time) {
      samples[samples.length - 1] = { ...sample, teleported: sample.teleported || last.teleported };
      return;
    }
    // It set off one interval ago. Spread over the whole rest, the first step would crawl.
    if (last?.rests && sample.time - interval > last.time) {
      samples.push({
        time: sample.time - interval,
        state: last.state,
        teleported: false,
        rests: true,
      });
    }
    samples.push(sample);
    while (samples.length > MOST_SAMPLES) samples.shift();
  }

  /** Gives a lone sample an earlier one, which is never shown and only tells its speed. */
  addPast({ time, state }: Sample): void {
    if (this.#samples.length === 1)
      this.#samples.unshift({ time, state, teleported: false, rests: false });
  }

  /** Drops the samples that `time` is past, keeping two to tell the speed from. */
  discardBefore(time: number): void {
    for (let left = this.#passed(time); left > 0; left--) this.#samples.shift();
  }

  discardAfter(time: number): void {
    while (this.#samples.length > 1 && (this.latestTime ?? 0) > time) this.#samples.pop();
  }

  stateAt(time: number, blend: Interpolate<unknown>): unknown {
    const index = this.#passed(time);
    const from = this.#samples[index];
    const to = this.#samples[index + 1];
    if (!from || !to || time <= from.time) return from?.state;
    if (time >= to.time && (to.rests || to.teleported)) return to.state;
    return to.teleported ? from.state : between(from, to, time, blend);
  }

  /** The state at `time` on the line through the last two samples up to `newest`, rest or no rest. */
  stateBeyond(newest: number, time: number, blend: Interpolate<unknown>): unknown {
    const index = this.#samples.findLastIndex((sample) => sample.time <= newest);
    const from = this.#samples[index - 1];
    const to = this.#samples[index];
    if (!from || !to || to.teleported) return to?.state;
    return between(from, to, Math.max(time, to.time), blend);
  }

  /** Whether nothing changes from `time` on, until another sample comes. */
  isStillFrom(time: number): boolean {
    const last = this.#samples.at(-1);
    return !last || time >= last.time + (last.rests ? 0 : MOST_EXTRAPOLATION);
  }

  /** How many samples `time` is past, not counting the last two. */
  #passed(time: number): number {
    let index = 0;
    while (index + 2 < this.#samples.length && (this.#samples[index + 1]?.time ?? Infinity) <= time)
      index++;
    return index;
  }
}

function between(from: Sample, to: Sample, time: number, blend: Interpolate<unknown>): unknown {
  if (from.state === undefined || to.state === undefined) return to.state;
  const elapsed = Math.min(time, to.time + MOST_EXTRAPOLATION) - from.time;
  return blend(from.state, to.state, elapsed / (to.time - from.time));
}
