// Whom an event or a call is for, who may make a call, and how either is cached.

import {
  checkActor,
  checkChoice,
  checkInteger,
  checkName,
  checkOptions,
  checkGroup,
  type Limits,
} from "./limits.ts";
import { checkRadius, type Near, writePoint } from "./place.ts";

/** Who gets an event: a named audience, one actor, several, a group's subscribers, or those near a point. */
export type Target =
  "others" | "all" | "master" | number | readonly number[] | { group: number } | Near;

/** Who gets a call. */
export type Callee =
  "others" | "all" | "master" | "stateAuthority" | "inputAuthority" | number | Near;

/** A role that an actor may have on an object. */
export type Role = "anyone" | "master" | "owner" | "stateAuthority" | "inputAuthority";

/** How an event or a call is kept for those who join later. */
export interface CacheOptions {
  /** Replaces the owner's last entry with this key. Without one, every entry is kept. */
  key?: string | undefined;
  /** Makes the entry the room's, so that it stays when its sender leaves. */
  forRoom?: boolean | undefined;
  /** Keeps it through level changes. */
  outlivesLevel?: boolean | undefined;
}

const AUDIENCES = ["others", "all", "master"];
const ACTORS = 3;
const GROUP = 4;
const NEAR = 7;
/** The two authorities come after `ACTORS` and `GROUP`. */
const CALLEES = [...AUDIENCES, "stateAuthority", "inputAuthority"];
const ROLES: readonly Role[] = ["anyone", "master", "owner", "stateAuthority", "inputAuthority"];

export function writeTarget(target: Target, limits: Limits): unknown {
  if (typeof target === "string") return checkChoice("`to`", target, AUDIENCES);
  if (typeof target !== "object" || isNear(target)) return writeCallee(target);
  if (!Array.isArray(target)) return [GROUP, checkGroup((target as { group: unknown }).group)];
  checkInteger("the number of actors", target.length, 1, limits.actors);
  return [ACTORS, ...target.map(checkActor)];
}

export function writeCallee(callee: Callee): unknown {
  if (typeof callee === "number") return [ACTORS, checkActor(callee)];
  if (isNear(callee)) return writeNear(callee);
  const number = checkChoice("`to`", callee, CALLEES);
  return number < ACTORS ? number : number + 2;
}

export function isNear(target: Target | Callee | undefined): target is Near {
  return typeof target === "object" && "near" in target;
}

function writeNear(target: Near): unknown {
  checkOptions(target, ["near", "radius"]);
  const { near, radius } = target;
  return [NEAR, writePoint(near), radius === undefined ? radius : checkRadius(radius)];
}

export function writeRoles(roles: readonly Role[] = ["anyone"]): number {
  return roles.reduce((bits, role) => bits | (1 << checkChoice("a role", role, ROLES)), 0);
}

export function readRoles(bits: number): Role[] {
  return ROLES.filter((_, bit) => (bits >> bit) & 1);
}

export type WireCache = [forRoom: number, key: string | undefined, outlivesLevel: boolean];

export function writeCache(
  cache: boolean | CacheOptions | undefined,
  limits: Limits,
): WireCache | undefined {
  if (!cache) return undefined;
  const options = cache === true ? {} : cache;
  checkOptions(options, ["key", "forRoom", "outlivesLevel"]);
  if (options.key !== undefined) checkName("a key", options.key, limits.name);
  return [options.forRoom ? 1 : 0, options.key, options.outlivesLevel ?? false];
}
