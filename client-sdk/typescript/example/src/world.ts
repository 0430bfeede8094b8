// What every player agrees on.

export const WIDTH = 800;
export const HEIGHT = 520;
export const SHIP_RADIUS = 14;
export const STAR_RADIUS = 11;
export const HOLE_RADIUS = 42;

export interface Point {
  x: number;
  y: number;
}

export interface Ship extends Point {
  angle: number;
}

export interface Stardust {
  states: { ship: Ship; star: Point };
}

const COLOURS = ["#5ad1ff", "#ff7a90", "#8cf07a", "#c79bff", "#ffb057", "#6ff2d4"];

export function colourOf(actor: number): string {
  return COLOURS[(actor - 1) % COLOURS.length] ?? "#ffffff";
}

export function startOf(actor: number): Ship {
  return { x: 40, y: 60 + (((actor - 1) * 80) % (HEIGHT - 120)), angle: 0 };
}

/** The black hole costs no traffic: everyone works out its place from the room's clock. */
export function holeAt(time: number): Point {
  return {
    x: WIDTH / 2 + 220 * Math.sin(time / 3100),
    y: HEIGHT / 2 + 150 * Math.sin(time / 2300),
  };
}

export function distance(a: Point, b: Point): number {
  return Math.hypot(a.x - b.x, a.y - b.y);
}

/** Another player wrote the state, so it may be anything. */
export function isPoint(state: unknown): state is Point {
  const { x, y } = (state ?? {}) as Partial<Point>;
  return Number.isFinite(x) && Number.isFinite(y);
}
