import { invalid } from "../error.ts";
import { defineKey } from "./encode.ts";

const utf8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

/** A number is copied here to be read, as a view for each message would cost more. */
const scratch = new DataView(new ArrayBuffer(8));

/** Short ASCII texts that have come lately, by a hash. Most are the same few keys. */
const recentTexts = Array<string>(256).fill("");
const LONGEST_RECENT = 16;

/**
 * Reads MessagePack that nobody has vouched for, in one pass.
 *
 * The library's decoder would need a pass before it and another after. It allocates each array at
 * its declared length, has no limit on depth, refuses the key `__proto__`, and either rounds 64-bit
 * integers or makes bigints of them all.
 */
export class Reader {
  offset = 0;
  /** Whether it has passed an extension, which it reads as `undefined`. */
  hasExtension = false;
  readonly #bytes: Uint8Array;

  constructor(bytes: Uint8Array) {
    this.#bytes = bytes;
  }

  /** Throws if the value is cut off or broken, or nests more than `depth` arrays and maps. */
  value(depth: number): unknown {
    const marker = this.#bytes[this.#pass(1)] ?? 0;
    if (marker < 0x80) return marker;
    if (marker < 0x90) return this.#map(marker - 0x80, depth);
    if (marker < 0xa0) return this.#array(marker - 0x90, depth);
    if (marker < 0xc0) return this.#text(marker - 0xa0);
    if (marker === 0xc0) return null;
    if (marker === 0xc1) throw invalid("a value has no type");
    if (marker < 0xc4) return marker === 0xc3;
    if (marker < 0xc7) return this.#slice(this.#unsigned(1 << (marker - 0xc4)));
    if (marker < 0xca) return this.#extension(this.#unsigned(1 << (marker - 0xc7)));
    if (marker === 0xca) return this.#copy(4).getFloat32(0);
    if (marker === 0xcb) return this.#copy(8).getFloat64(0);
    if (marker < 0xcf) return this.#unsigned(1 << (marker - 0xcc));
    if (marker === 0xcf) return exact(this.#copy(8).getBigUint64(0));
    if (marker < 0xd3) return this.#signed(1 << (marker - 0xd0));
    if (marker === 0xd3) return exact(this.#copy(8).getBigInt64(0));
    if (marker < 0xd9) return this.#extension(1 << (marker - 0xd4));
    if (marker < 0xdc) return this.#text(this.#unsigned(1 << (marker - 0xd9)));
    if (marker < 0xde) return this.#array(this.#unsigned(2 << (marker - 0xdc)), depth);
    if (marker < 0xe0) return this.#map(this.#unsigned(2 << (marker - 0xde)), depth);
    return marker - 0x100;
  }

  /** Passes an array's header and returns its length, or gives `undefined` for another value. */
  enterArray(): number | undefined {
    const marker = this.#unsigned(1);
    if (marker >> 4 === 9) return marker - 0x90;
    return marker === 0xdc ? this.#unsigned(2) : undefined;
  }

  /** Passes this many bytes, and returns where they start. */
  #pass(size: number): number {
    const start = this.offset;
    this.offset += size;
    if (this.offset > this.#bytes.length) throw invalid("a value is cut off");
    return start;
  }

  #unsigned(size: number): number {
    let value = 0;
    for (let at = this.#pass(size); at < this.offset; at++)
      value = value * 256 + (this.#bytes[at] ?? 0);
    return value;
  }

  #signed(size: number): number {
    const unused = 32 - 8 * size;
    return (this.#unsigned(size) << unused) >> unused;
  }

  #copy(size: number): DataView {
    const start = this.#pass(size);
    for (let at = 0; at < size; at++) scratch.setUint8(at, this.#bytes[start + at] ?? 0);
    return scratch;
  }

  #slice(size: number): Uint8Array {
    return this.#bytes.subarray(this.#pass(size), this.offset);
  }

  #extension(size: number): unknown {
    this.#pass(1 + size);
    this.hasExtension = true;
    return undefined;
  }

  #text(size: number): string {
    if (size > LONGEST_RECENT) return utf8.decode(this.#slice(size));
    const start = this.#pass(size);
    let hash = 0;
    for (let at = start; at < this.offset; at++) hash = (31 * hash + (this.#bytes[at] ?? 0)) & 0xff;
    const recent = recentTexts[hash] ?? "";
    let same = 0;
    while (same < recent.length && recent.charCodeAt(same) === this.#bytes[start + same]) same++;
    if (same === size && recent.length === size) return recent;

    const text = utf8.decode(this.#bytes.subarray(start, this.offset));
    if (text.length === size) recentTexts[hash] = text;
    return text;
  }

  /** It grows item by item, so that a false length allocates nothing. */
  #array(length: number, depth: number): unknown[] {
    checkDepth(depth);
    const array = [];
    while (array.length < length) array.push(this.value(depth - 1));
    return array;
  }

  #map(size: number, depth: number): Record<string, unknown> {
    checkDepth(depth);
    const map: Record<string, unknown> = {};
    for (let left = size; left > 0; left--) {
      const key = this.value(depth - 1);
      if (typeof key !== "string" && typeof key !== "number" && typeof key !== "bigint") {
        throw invalid("a key must be text or a number");
      }
      defineKey(map, String(key), this.value(depth - 1));
    }
    return map;
  }
}

function checkDepth(depth: number): void {
  if (depth === 0) throw invalid("a value nests too deeply");
}

/** An integer is a bigint only if a number cannot hold it. */
function exact(integer: bigint): number | bigint {
  return Number.isSafeInteger(Number(integer)) ? Number(integer) : integer;
}
