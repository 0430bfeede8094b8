// The shapes that fields have in a line. The SDK checks their values, so the driver does not.

import { Filter, type RoomOptions, RoomwireError } from "../src/index.ts";
import { camelCase, renameKeys } from "./values.ts";

export function invalid(message: string): RoomwireError {
  return new RoomwireError("invalid", message);
}

/** Returns the object without its null fields, which count as absent. */
export function readObject(
  value: unknown,
  known: readonly string[] | undefined,
): Record<string, unknown> {
  if (typeof value !== "object" || value === null || Array.isArray(value)) {
    throw invalid("expected a JSON object");
  }
  const unknown = Object.keys(value).find((key) => known?.includes(key) === false);
  if (unknown !== undefined) throw invalid(`unknown field "${unknown}"`);
  return Object.fromEntries(Object.entries(value).filter(([, field]) => field !== null));
}

export function readOptions(value: unknown): RoomOptions {
  return renameKeys(readObject(value, undefined), camelCase);
}

interface FilterFields {
  key?: string;
  one_of?: unknown[];
  min?: number;
  max?: number;
  free_seats?: number;
  all?: unknown[];
  any?: unknown[];
  not?: unknown;
}

/** A room must meet every condition that the object has. */
export function readFilter(value: unknown): Filter {
  const known = ["key", "one_of", "min", "max", "free_seats", "all", "any", "not"];
  const {
    key = "",
    one_of,
    min,
    max,
    free_seats,
    all = [],
    any,
    not,
  }: FilterFields = readObject(value, known);
  const conditions = all.map(readFilter);
  if (one_of) conditions.push(Filter.oneOf(key, one_of));
  if ((min ?? max) !== undefined) conditions.push(Filter.range(key, min, max));
  if (free_seats !== undefined) conditions.push(Filter.freeSeats(free_seats));
  if (any) conditions.push(Filter.any(...any.map(readFilter)));
  if (not) conditions.push(Filter.not(readFilter(not)));
  return conditions.length === 1 && conditions[0] ? conditions[0] : Filter.all(...conditions);
}
