import type { RoomwireError } from "./error.ts";

/** A promise, and the means to settle it from outside. */
export class Deferred<T = void> {
  resolve!: (value: T) => void;
  reject!: (error: RoomwireError) => void;
  readonly promise = new Promise<T>((resolve, reject) => {
    this.resolve = resolve;
    this.reject = reject;
  });
}
