// A state's layout names its fields once, so that each state can travel as a bare array.

import { invalid } from "../error.ts";
import { decodePayload } from "./decode.ts";
import { defineKey, encode, encodePayload, isRecord, MAX_DEPTH, Raw } from "./encode.ts";
import { utf8Count } from "./utf8.ts";

const STRUCT = 0;
const LIST = 1;
const TUPLE = 2;
const MAP = 3;
const ENUM = 4;

const LONGEST_NAME = 64;
const LONGEST_LAYOUT = 8192;

/** A state whose keys keep changing stops getting new layouts after this many. */
const MOST_LAYOUTS = 4;

/** A shape as it travels: null, or a kind followed by names and shapes. */
type Shape = null | unknown[];

export class Layout {
  readonly id: number;
  readonly bytes: Uint8Array;
  #shape: unknown;

  constructor(id: number, bytes: Uint8Array) {
    this.id = id;
    this.bytes = bytes.slice();
  }

  /** Puts the names back into a decoded state. Gives `undefined` if the two do not agree. */
  name(value: unknown): unknown {
    try {
      return withNames(value, (this.#shape ??= decodePayload(this.bytes)));
    } catch {
      return undefined;
    }
  }
}

function withNames(value: unknown, shape: unknown): unknown {
  if (shape === null) return value;
  if (!Array.isArray(shape)) throw invalid("a layout is damaged");
  const kind: unknown = shape[0];
  if (Array.isArray(value)) {
    if (kind === STRUCT) return structWithNames(value, shape);
    if (kind === LIST) return value.map((item) => withNames(item, shape[1]));
    if (kind === TUPLE)
      return value.map((item, index) => withNames(item, shape[index + 1] ?? null));
  } else if ((kind === MAP || kind === ENUM) && isRecord(value)) {
    const entries = Object.entries(value);
    // An enum is a map of one entry, whose key picks the shape of its value.
    const variant = entries.length === 1 ? shape.indexOf(entries[0]?.[0]) : -1;
    const inner: unknown = kind === MAP ? shape[2] : variant > 0 ? shape[variant + 1] : null;
    return Object.fromEntries(entries.map(([key, item]) => [key, withNames(item, inner)]));
  }
  return value;
}

function structWithNames(fields: unknown[], shape: unknown[]): unknown {
  if (shape.length !== 1 + 2 * fields.length) throw invalid("a layout is damaged");
  const struct: Record<string, unknown> = {};
  for (let index = 0; index < fields.length; index++) {
    const name = shape[1 + 2 * index];
    if (typeof name !== "string") throw invalid("a layout is damaged");
    defineKey(struct, name, withNames(fields[index], shape[2 + 2 * index]));
  }
  return struct;
}

function definedKeys(value: Record<string, unknown>): string[] {
  return Object.keys(value).filter((key) => value[key] !== undefined);
}

/** Every object counts as a struct, and an array's items take the shape of its first object. */
function shapeOf(value: unknown, depth: number): Shape {
  if (depth === 0) return null;
  if (Array.isArray(value)) {
    const item = shapeOf(
      value.find((it) => typeof it === "object" && it !== null),
      depth - 1,
    );
    return item && [LIST, item];
  }
  if (!isRecord(value) || value instanceof Raw) return null;
  const names = definedKeys(value);
  if (names.some((name) => utf8Count(name) > LONGEST_NAME)) return null;
  return [STRUCT, ...names.flatMap((name) => [name, shapeOf(value[name], depth - 1)])];
}

export interface EncodedState {
  bytes: Uint8Array;
  layout: Uint8Array | undefined;
}

/**
 * Encodes one object's states, and keeps its layout steady.
 *
 * A reader takes a map as it is wherever it stands. So an object that does not fit the layout can
 * always travel with its names, and only an array in the place of a struct forces a new layout.
 */
export class StateEncoder {
  #shape: Shape = null;
  #layout: Uint8Array | undefined;
  #layouts = 0;
  #hasSentNames = false;
  #isAmbiguous = false;

  encode(state: unknown): EncodedState {
    if (state instanceof Raw) return { bytes: encodePayload(state), layout: undefined };
    let packed = this.#pack(state);
    if (this.#isAmbiguous || (this.#hasSentNames && this.#layouts < MOST_LAYOUTS)) {
      this.#learn(state);
      packed = this.#pack(state);
    }
    if (this.#isAmbiguous) return { bytes: encode(state), layout: undefined };
    return { bytes: encode(packed), layout: this.#layout };
  }

  #learn(state: unknown): void {
    const shape = shapeOf(state, MAX_DEPTH / 2);
    const layout = encode(shape);
    const isUsable = shape !== null && layout.length <= LONGEST_LAYOUT;
    this.#shape = isUsable ? shape : null;
    this.#layout = isUsable ? layout : undefined;
    this.#layouts++;
  }

  #pack(state: unknown): unknown {
    this.#hasSentNames = false;
    this.#isAmbiguous = false;
    return this.#withoutNames(state, this.#shape);
  }

  #withoutNames(value: unknown, shape: Shape): unknown {
    if (typeof value !== "object" || value === null) return value;
    if (Array.isArray(value)) {
      if (shape?.[0] === LIST) return value.map((it) => this.#withoutNames(it, shape[1] as Shape));
      if (shape) this.#isAmbiguous = true;
      else if (value.some(isRecord)) this.#hasSentNames = true;
      return value;
    }
    if (ArrayBuffer.isView(value) && !(value instanceof Uint8Array) && shape) {
      this.#isAmbiguous = true;
    }
    if (!isRecord(value)) return value;
    const keys = definedKeys(value);
    if (shape?.[0] === STRUCT && shape.length === 1 + 2 * keys.length) {
      const names = shape.filter((_, index) => index % 2 === 1) as string[];
      if (names.every((name, index) => name === keys[index] || keys.includes(name))) {
        return names.map((name, index) =>
          this.#withoutNames(value[name], shape[2 + 2 * index] as Shape),
        );
      }
    }
    this.#hasSentNames = true;
    return value;
  }
}
