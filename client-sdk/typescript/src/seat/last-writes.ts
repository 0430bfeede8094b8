import type { Patch } from "../properties.ts";
import { sameBytes } from "../wire/bytes.ts";
import { emptyRecord, encode } from "../wire/encode.ts";

/** Past this many keys it starts afresh, as nothing else would remove deleted ones. */
const MOST_KEYS = 1024;

/** The values that the game last wrote to one owner, so that it can set them every frame at no cost. */
export class LastWrites {
  readonly #values = new Map<string, Uint8Array>();

  /** The part of `patch` that does not repeat an earlier write. */
  news(patch: Patch): Patch {
    const news = emptyRecord();
    for (const [key, value] of Object.entries(patch)) {
      if (value !== undefined && !sameBytes(encode(value), this.#values.get(key)))
        news[key] = value;
    }
    return news;
  }

  remember(patch: Patch): void {
    if (this.#values.size > MOST_KEYS) this.clear();
    for (const [key, value] of Object.entries(patch)) this.#values.set(key, encode(value));
  }

  forget(patch: Patch): void {
    for (const key of Object.keys(patch)) this.#values.delete(key);
  }

  clear(): void {
    this.#values.clear();
  }
}
