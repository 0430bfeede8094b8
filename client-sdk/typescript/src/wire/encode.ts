import { Encoder } from "@msgpack/msgpack";
import { invalid, kindOf, RoomwireError } from "../error.ts";
import { concat } from "./bytes.ts";

/** How many arrays and maps a payload may nest. */
export const MAX_DEPTH = 128;

/** Bytes that the game has encoded itself. They travel as they are, in place of MessagePack. */
export class Raw {
  readonly bytes: Uint8Array;

  constructor(bytes: Uint8Array) {
    if (!(bytes instanceof Uint8Array)) throw invalid("Raw takes a Uint8Array");
    this.bytes = bytes;
  }
}

const encoder = new Encoder({ useBigInt64: true, maxDepth: 2 * MAX_DEPTH });

/** Whether `prepare` has met a `Map`, which the library cannot write. */
const found = { map: false };

/** Whether a value travels as a map of its own enumerable keys. Instances of classes do. */
export function isRecord(value: unknown): value is Record<string, unknown> {
  return kindOf(value) === "[object Object]";
}

/** An object with no prototype, in which every key is plain data. */
export function emptyRecord<T = unknown>(): Record<string, T> {
  return Object.create(null) as Record<string, T>;
}

/** Gives an object a key of its own, even `__proto__`, which an assignment would take for its prototype. */
export function defineKey(object: Record<string, unknown>, key: string, value: unknown): void {
  if (key !== "__proto__") object[key] = value;
  else
    Object.defineProperty(object, key, {
      value,
      enumerable: true,
      writable: true,
      configurable: true,
    });
}

/** Copies a value into the form that the library writes correctly, or says why it cannot travel. */
function prepare(value: unknown, depth: number): unknown {
  // Half of a surrogate pair has no UTF-8.
  if (typeof value === "string") return value.toWellFormed();
  if (typeof value === "number" || typeof value === "bigint") return prepareNumber(value);
  if (!value || value === true || value instanceof Uint8Array) return value;
  if (depth === 0) {
    throw new RoomwireError("too_deep", "a value nests too deeply, or contains itself");
  }
  const prepareItem = (item: unknown) => prepare(item, depth - 1);
  if (Array.isArray(value)) return value.map(prepareItem);
  if (isRecord(value) && !(value instanceof Raw)) {
    const copy = emptyRecord();
    for (const key of Object.keys(value)) {
      if (value[key] !== undefined) copy[key.toWellFormed()] = prepareItem(value[key]);
    }
    return copy;
  }
  if (value instanceof Map) {
    found.map = true;
    return new Map(Array.from(value, ([key, item]) => [prepareItem(key), prepareItem(item)]));
  }
  if (ArrayBuffer.isView(value) && "length" in value) {
    return Array.from(value as Float64Array, prepareItem);
  }
  const kind = value instanceof Raw ? "nested Raw" : kindOf(value);
  throw invalid(`${kind} cannot be sent; use numbers, text, arrays or objects`);
}

/** The library writes every bigint in 64 bits, and every number past 32 bits as a float. */
function prepareNumber(value: number | bigint): number | bigint {
  if (value >= -(2 ** 31) && value < 2 ** 32) return Number(value);
  if (typeof value === "number") return Number.isSafeInteger(value) ? BigInt(value) : value;
  if (value < -(2 ** 63) || value >= 2 ** 64)
    throw invalid(`${value} is over the limit of 64 bits`);
  return value;
}

/** Writes the containers here and the rest by the library, so that a `Map` keeps its keys' types. */
function encodeWithMaps(value: unknown): Uint8Array {
  const isMap = value instanceof Map || isRecord(value);
  if (!isMap && !Array.isArray(value)) return encoder.encode(value);
  const items: unknown[] = isMap
    ? [...(value instanceof Map ? value : Object.entries(value))]
    : value;
  const { length } = items;
  const header = Uint8Array.of(
    isMap ? 0xdf : 0xdd,
    length >> 24,
    length >> 16,
    length >> 8,
    length,
  );
  return concat([header, ...(isMap ? items.flat() : items).map(encodeWithMaps)]);
}

export function encode(value: unknown, depth = MAX_DEPTH): Uint8Array {
  found.map = false;
  const prepared = prepare(value, depth);
  return (found.map as boolean) ? encodeWithMaps(prepared) : encoder.encode(prepared);
}

export function encodePayload(data: unknown): Uint8Array {
  return data instanceof Raw ? new Uint8Array(data.bytes) : encode(data);
}

/** A message that the client sends: its tag, and then its fields. */
export type ClientMessage = [tag: number, ...fields: unknown[]];

/** Leaves out the fields at the end that are `undefined`. */
export function encodeMessage(message: ClientMessage): Uint8Array {
  const length = message.findLastIndex((field) => field !== undefined) + 1;
  return encode(message.slice(0, length), MAX_DEPTH + 2);
}
