import { isRecord } from "../wire/encode.ts";

/** Blends two states. `t` runs from 0 to 1, and goes past 1 while states are late, so do not clamp it. */
export type Interpolate<T> = (from: T, to: T, t: number) => T;

/** Blends every number, in arrays and objects too. Any other value changes when `t` reaches 1. */
export function interpolate<T>(from: T, to: T, t: number): T;
export function interpolate(from: unknown, to: unknown, t: number): unknown {
  if (typeof from === "number" && typeof to === "number")
    return from === to ? to : from + (to - from) * t;
  if (Array.isArray(from) && Array.isArray(to) && from.length === to.length) {
    return from.map((item, index) => interpolate<unknown>(item, to[index], t));
  }
  const nearer = t < 1 ? from : to;
  if (!isRecord(from) || !isRecord(to)) return nearer;
  // The spread gives the copy every key as its own, so no assignment below reaches a prototype.
  const blended = { ...(nearer as Record<string, unknown>) };
  for (const key of Object.keys(blended)) {
    if (Object.hasOwn(from, key) && Object.hasOwn(to, key))
      blended[key] = interpolate(from[key], to[key], t);
  }
  return blended;
}

/** Turns the short way round. The angles are in radians. */
export function interpolateAngle(from: number, to: number, t: number): number {
  const turn = to - from;
  return from + Math.atan2(Math.sin(turn), Math.cos(turn)) * t;
}

export type Quaternion = readonly [x: number, y: number, z: number, w: number];

/** Turns the short way round, and returns a unit quaternion. */
export function interpolateQuaternion(from: Quaternion, to: Quaternion, t: number): Quaternion {
  const dot = from[0] * to[0] + from[1] * to[1] + from[2] * to[2] + from[3] * to[3];
  const near = dot < 0 ? to.map((part) => -part) : to;
  const blended = interpolate<readonly number[]>(from, near, t);
  const length = Math.hypot(...blended) || 1;
  return blended.map((part) => part / length) as unknown as Quaternion;
}
