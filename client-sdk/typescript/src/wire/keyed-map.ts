// Limits, options and settings travel as maps with keys in snake case.

import type { WireMap } from "./messages.ts";

export function snakeCase(name: string): string {
  return name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
}

/** Reads the keys that `defaults` has, and ignores any others. */
export function readKeyedMap<T extends object>(map: WireMap | null | undefined, defaults: T): T {
  const entries = Object.entries(defaults) as [string, unknown][];
  return Object.fromEntries(
    entries.map(([key, value]) => [key, map?.[snakeCase(key)] ?? value]),
  ) as T;
}
