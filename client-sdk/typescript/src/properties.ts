import { sameBytes } from "./wire/bytes.ts";
import { emptyRecord, isRecord } from "./wire/encode.ts";
import type { WireMap } from "./wire/messages.ts";

/** Values under text keys. The object has no prototype, so any key is plain data. */
export type Properties = Readonly<Record<string, unknown>>;

/** Properties to write. `null` deletes a key, and `undefined` leaves it alone. */
export type Patch = Readonly<Record<string, unknown>>;

export interface WriteOptions {
  /** Writes only if these keys have these values, with `null` or `undefined` for absent. Otherwise: `conflict`. */
  expect?: Patch | undefined;
}

export function toProperties(map: WireMap | null | undefined): WireMap {
  return Object.assign(emptyRecord(), map);
}

export function applyPatch(properties: WireMap, patch: Patch): void {
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) Reflect.deleteProperty(properties, key);
    else properties[key] = value;
  }
}

/** The patch that turns `before` into `after`. */
export function difference(before: Properties, after: Properties): WireMap {
  const patch = emptyRecord();
  for (const key of [...Object.keys(before), ...Object.keys(after)]) {
    if (!sameValue(before[key], after[key])) patch[key] = after[key] ?? null;
  }
  return patch;
}

/** Compares two decoded values. */
export function sameValue(a: unknown, b: unknown): boolean {
  if (a instanceof Uint8Array && b instanceof Uint8Array) return sameBytes(a, b);
  if (Array.isArray(a) && Array.isArray(b)) {
    return a.length === b.length && a.every((item, index) => sameValue(item, b[index]));
  }
  if (!isRecord(a) || !isRecord(b)) return Object.is(a, b);
  const keys = Object.keys(a);
  const hasSame = (key: string) => Object.hasOwn(b, key) && sameValue(a[key], b[key]);
  return keys.length === Object.keys(b).length && keys.every(hasSame);
}
