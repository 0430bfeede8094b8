// The relay's limits, and the checks that refuse a bad call before anything is sent.

import { invalid, mustBe, RoomwireError } from "../error.ts";

import { encode, isRecord } from "./encode.ts";
import { readKeyedMap } from "./keyed-map.ts";
import type { WireMap } from "./messages.ts";
import { utf8Count } from "./utf8.ts";

/** What a relay lets one client send. Sizes are in bytes, and times in milliseconds. */
export interface Limits {
  readonly payload: number;
  readonly depth: number;
  readonly name: number;
  readonly actors: number;
  readonly groups: number;
  readonly messagesPerSecond: number;
  readonly bytesPerSecond: number;
  readonly silence: number;
  readonly ttl: number;
  readonly loading: number;
}

export const DEFAULT_LIMITS: Limits = {
  payload: 65_536,
  depth: 16,
  name: 128,
  actors: 1024,
  groups: 1024,
  messagesPerSecond: 5000,
  bytesPerSecond: 2_097_152,
  silence: 10_000,
  ttl: 604_800_000,
  loading: 300_000,
};

export const BATCH_BYTES = 65_536;

export function readLimits(map: WireMap | null | undefined): Limits {
  return readKeyedMap(map, DEFAULT_LIMITS);
}

/** A relay ends the seat of a client that sends more than this at once. */
export function checkMessageSize(bytes: Uint8Array, limits: Limits): Uint8Array {
  const { payload, name, actors, groups } = limits;
  const limit = Math.max(BATCH_BYTES, 2 * payload + 24 * name + 8 * (actors + groups) + 16_384);
  return checkSize("the message", bytes, limit);
}

export function checkSize(what: string, bytes: Uint8Array, limit: number): Uint8Array {
  if (bytes.length <= limit) return bytes;
  const message = `${what} is over the limit of ${limit} bytes, at ${bytes.length}`;
  throw new RoomwireError("too_large", message);
}

export function checkInteger(
  what: string,
  value: unknown,
  least: number,
  most = 0xffffffff,
): number {
  if (Number.isInteger(value) && (value as number) >= least && (value as number) <= most)
    return value as number;
  throw mustBe(what, `a whole number from ${least} to ${most}`, value);
}

export function checkCode(code: unknown): number {
  return checkInteger("a code", code, 0, 0xffff);
}

export function checkGroup(group: unknown): number {
  return checkInteger("a group", group, 0, 0xffff);
}

export function checkActor(value: unknown): number {
  return checkInteger("an actor's id", value, 1);
}

/** What is no list counts as its one item, as `Array.from` would take it for an empty one. */
export function checkEach(list: Iterable<number>, check: (item: unknown) => number): number[] {
  return Array.from<unknown, number>(Symbol.iterator in Object(list) ? list : [list], check);
}

export function checkGroups(groups: Iterable<number>): number[] {
  return checkEach(groups, checkGroup);
}

export function checkName(what: string, name: unknown, limit = Infinity): string {
  if (typeof name !== "string" || !name) throw invalid(`${what} must be text, and not empty`);
  if (utf8Count(name) > limit) throw invalid(`${what} is over the limit of ${limit} bytes`);
  return name;
}

export function checkRecord(what: string, value: unknown): asserts value is object {
  if (!isRecord(value)) throw mustBe(what, "an object", value);
}

export function checkProperties<T>(properties: T, limits: Limits): T {
  checkRecord("properties", properties);
  for (const key of Object.keys(properties)) checkName("a property's key", key, limits.name);
  checkSize("the patch", encode(properties, limits.depth + 1), limits.payload);
  return properties;
}

/** The number that a choice has on the wire, which is its place among `choices`. */
export function checkChoice<T>(what: string, value: T, choices: readonly T[]): number {
  const number = choices.indexOf(value);
  if (number >= 0) return number;
  throw mustBe(what, `one of ${choices.join(", ")}`, value);
}

/** A misspelt option would otherwise do the wrong thing without a word. */
export function checkOptions(options: object, known: readonly string[]): void {
  checkRecord("options", options);
  for (const key of Object.keys(options)) checkChoice("an option", key, known);
}
