/** How many codes are tracked for one sender. Past it they share one mark, which is only stricter. */
const MOST_CODES = 256;

/** Keeps one sender's unreliable events in order, for each code. */
export class Freshness {
  readonly #newest = new Map<number, number>();
  #floor = 0;

  /** Whether an event is newer than every other with its code. */
  admit(code: number, sequence: number): boolean {
    if (this.#newest.size > MOST_CODES) {
      this.#floor = Math.max(...this.#newest.values());
      this.#newest.clear();
    }
    if (sequence <= (this.#newest.get(code) ?? this.#floor)) return false;
    this.#newest.set(code, sequence);
    return true;
  }
}
