import { inspect } from "node:util";

/** How long to wait for anything. No scenario that passes comes near it. */
export const DEADLINE = Number(process.env.CONFORMANCE_DEADLINE ?? 60) * 1000;

/** Things that have happened, in order, and a way to wait for the next of a kind. */
export class Log<T> {
  readonly items: T[] = [];
  readonly #name: string;
  readonly #taken = new Set<number>();
  readonly #waiters = new Set<() => void>();
  #ending: string | undefined;

  constructor(name: string) {
    this.#name = name;
  }

  add(item: T): void {
    this.items.push(item);
    for (const check of this.#waiters) check();
  }

  /** Nothing more will come, so whoever waits in vain fails at once. */
  end(reason: string): void {
    this.#ending = reason;
    for (const check of this.#waiters) check();
  }

  /** Takes the oldest match that has not been taken, and waits for one if need be. */
  next(wanted: unknown, matches: (item: T) => boolean): Promise<T> {
    // Made here, so that its stack shows the scenario's line.
    const failure = new Error();
    return new Promise((resolve, reject) => {
      let index = 0;
      const stop = () => {
        clearTimeout(timer);
        this.#waiters.delete(check);
      };
      const fail = (why: string) => {
        stop();
        const last = inspect(this.items.slice(-15), {
          depth: 4,
          breakLength: 160,
          maxStringLength: 200,
        });
        failure.message = `${this.#name} ${why}, with no ${inspect(wanted, { depth: 4 })}. The last were:\n${last}`;
        failure.stack = String(failure.stack).replace("Error", () => `Error: ${failure.message}`);
        reject(failure);
      };
      const check = () => {
        for (; index < this.items.length; index++) {
          const item = this.items[index] as T;
          if (this.#taken.has(index) || !matches(item)) continue;
          this.#taken.add(index);
          stop();
          resolve(item);
          return;
        }
        if (this.#ending !== undefined) fail(this.#ending);
      };
      const timer = setTimeout(fail, DEADLINE, "timed out");
      this.#waiters.add(check);
      check();
    });
  }
}
