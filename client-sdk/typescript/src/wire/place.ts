// Positions, and the circles around them, as they travel.

import { invalid, mustBe } from "../error.ts";

/** A point in the game's own units. A vector fits. In two dimensions `z` is left out. */
export type Point =
  | { readonly x: number; readonly y: number; readonly z?: number | undefined }
  | readonly [x: number, y: number, z?: number];

/** The actors whose view has a point in it, or with `radius` is centred that close to it. */
export interface Near {
  near: Point;
  radius?: number | undefined;
}

export type WirePoint = [x: number, y: number, z?: number];

export function writePoint(point: Point): WirePoint {
  const parts = Object(point) as Record<string, unknown>;
  const [x, y, z = 0, ...more] = Array.isArray(point)
    ? (point as unknown[])
    : [parts.x, parts.y, parts.z];
  // The relay keeps 32 bits of each.
  const isFinite = (part: unknown) =>
    typeof part === "number" && Number.isFinite(Math.fround(part));
  if (more.length > 0 || ![x, y, z].every(isFinite)) {
    throw invalid("a point must be {x,y,z?} or [x,y,z?], with finite numbers");
  }
  return (z ? [x, y, z] : [x, y]) as WirePoint;
}

export function distance(a: WirePoint, b: WirePoint): number {
  return Math.hypot(a[0] - b[0], a[1] - b[1], (a[2] ?? 0) - (b[2] ?? 0));
}

export function checkRadius(radius: unknown): number {
  if (typeof radius === "number" && radius >= 0) return radius;
  throw mustBe("a radius", "a number from 0", radius);
}
