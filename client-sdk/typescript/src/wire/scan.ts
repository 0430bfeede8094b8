import { invalid } from "../error.ts";

/** How many bytes follow each MessagePack marker from 0xca (float 32) to 0xd8 (fixext 16). */
const FIXED_SIZES = [4, 8, 1, 2, 4, 8, 1, 2, 4, 8, 2, 3, 5, 9, 17];

/**
 * Walks over MessagePack without decoding it.
 *
 * The library allocates each array at its declared length, so a few kilobytes of false lengths
 * could use up all memory. Bytes from the network go through here before they go there.
 */
export class Scanner {
  offset = 0;
  /** Whether it has passed a 64-bit integer, or a text that may be `__proto__`. */
  needsRepair = false;
  hasExtension = false;
  readonly #bytes: Uint8Array;

  constructor(bytes: Uint8Array) {
    this.#bytes = bytes;
  }

  /** Passes one value. Throws if it is cut off, or nests more than `depth` arrays and maps. */
  skip(depth: number): void {
    const marker = this.#read(1);
    if (marker < 0x80 || marker >= 0xe0) return;
    if (marker < 0x90) this.#skipItems(2 * (marker - 0x80), depth);
    else if (marker < 0xa0) this.#skipItems(marker - 0x90, depth);
    else if (marker < 0xc0) this.#skipText(marker - 0xa0);
    else if (marker < 0xc4) return;
    else if (marker < 0xc7) this.#skipBytes(this.#read(1 << (marker - 0xc4)));
    else if (marker < 0xca) this.#skipExtension(1 + this.#read(1 << (marker - 0xc7)));
    else if (marker < 0xd4) this.#skipNumber(marker);
    else if (marker < 0xd9) this.#skipExtension(FIXED_SIZES[marker - 0xca] ?? 0);
    else if (marker < 0xdc) this.#skipText(this.#read(1 << (marker - 0xd9)));
    else if (marker < 0xde) this.#skipItems(this.#read(2 << (marker - 0xdc)), depth);
    else this.#skipItems(2 * this.#read(2 << (marker - 0xde)), depth);
  }

  /** Passes an array's header and returns its length, or gives `undefined` for another value. */
  enterArray(): number | undefined {
    const marker = this.#read(1);
    if (marker >> 4 === 9) return marker - 0x90;
    return marker === 0xdc ? this.#read(2) : undefined;
  }

  #read(size: number): number {
    let value = 0;
    for (let left = size; left > 0; left--) {
      const byte = this.#bytes[this.offset++];
      if (byte === undefined) throw invalid("a value is cut off");
      value = value * 256 + byte;
    }
    return value;
  }

  #skipBytes(size: number): void {
    this.offset += size;
    if (this.offset > this.#bytes.length) throw invalid("a value is cut off");
  }

  #skipNumber(marker: number): void {
    if (marker === 0xcf || marker === 0xd3) this.needsRepair = true;
    this.#skipBytes(FIXED_SIZES[marker - 0xca] ?? 0);
  }

  #skipText(size: number): void {
    const underscore = 0x5f;
    if (size === 9 && this.#bytes[this.offset] === underscore) this.needsRepair = true;
    this.#skipBytes(size);
  }

  #skipExtension(size: number): void {
    this.hasExtension = true;
    this.#skipBytes(size);
  }

  #skipItems(count: number, depth: number): void {
    if (depth === 0) throw invalid("a value nests too deeply");
    for (let left = count; left > 0; left--) this.skip(depth - 1);
  }
}
