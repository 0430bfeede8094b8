import type { Room, RoomObject } from "roomwire";
import {
  distance,
  HEIGHT,
  HOLE_RADIUS,
  holeAt,
  isPoint,
  type Point,
  type Ship,
  SHIP_RADIUS,
  STAR_RADIUS,
  type Stardust,
  startOf,
  WIDTH,
} from "./world.ts";

/** In pixels a second. */
const SPEED = 260;

/** This client's own ship and score. */
export class Player {
  /** Where the ship is flying to, if anywhere. */
  target: Point | undefined;
  readonly #room: Room<Stardust>;
  readonly #object: RoomObject<Stardust, "ship">;
  readonly #reachedStars = new WeakSet<object>();
  #ship: Ship;
  #score: number;

  constructor(room: Room<Stardust>) {
    this.#room = room;
    // After a reload the seat is the same, and has its ship and its score already.
    this.#object =
      room.ownedObject("ship") ?? room.spawn("ship", startOf(room.me.id), { outlivesLevel: true });
    this.#ship = this.#object.state ?? startOf(room.me.id);
    this.#score = Number(room.me.properties.score ?? 0);

    // Two ships may reach a star together. The relay names the one that was first.
    room.on("despawned", ({ reason, by }) => {
      if (reason !== "taken" || by !== room.me.id || !room.isJoined) return;
      void room.me.setProperties({ score: ++this.#score });
    });
  }

  /** `keys` is the direction that the arrow keys point in. */
  update(seconds: number, keys: Point): void {
    if (!this.#object.hasStateAuthority) return;
    this.#fly(SPEED * seconds, keys);
    if (distance(this.#ship, holeAt(this.#room.time)) < HOLE_RADIUS) {
      this.target = undefined;
      this.#ship = startOf(this.#room.me.id);
      this.#object.teleport(this.#ship);
      return;
    }
    this.#object.setState(this.#ship);
    this.#collect();
  }

  #fly(step: number, keys: Point): void {
    const { x, y } = this.#ship;
    const isSteering = keys.x !== 0 || keys.y !== 0;
    const goal = isSteering ? { x: x + keys.x * step, y: y + keys.y * step } : this.target;
    if (!goal) return;
    const left = distance(this.#ship, goal);
    if (isSteering || left <= step) this.target = undefined;
    const angle = Math.atan2(goal.y - y, goal.x - x);
    const length = Math.min(step, left);
    this.#ship = {
      x: Math.min(Math.max(x + Math.cos(angle) * length, SHIP_RADIUS), WIDTH - SHIP_RADIUS),
      y: Math.min(Math.max(y + Math.sin(angle) * length, SHIP_RADIUS), HEIGHT - SHIP_RADIUS),
      angle,
    };
  }

  #collect(): void {
    for (const star of this.#room.objects.values()) {
      if (star.archetype !== "star" || this.#reachedStars.has(star) || !isPoint(star.state))
        continue;
      if (distance(this.#ship, star.state) > SHIP_RADIUS + STAR_RADIUS) continue;
      this.#reachedStars.add(star);
      void star.take();
    }
  }
}
