import type { Room } from "roomwire";
import { HEIGHT, type Stardust, WIDTH } from "./world.ts";

const STARS_IN_A_WAVE = 12;

/** The master's job: scatters each wave's stars, and starts the next wave when they are gone. */
export class Dealer {
  readonly #room: Room<Stardust>;
  #dealtLevel = -1;
  #isBusy = false;

  constructor(room: Room<Stardust>) {
    this.#room = room;
  }

  update(): void {
    const room = this.#room;
    if (!room.isMaster || this.#isBusy) return;
    if (this.#dealtLevel !== room.level) {
      this.#dealtLevel = room.level;
      this.#waitFor(Array.from({ length: STARS_IN_A_WAVE }, (_, number) => this.#deal(number)));
    } else if (![...room.objects.values()].some((object) => object.archetype === "star")) {
      this.#waitFor([room.changeLevel()]);
    }
  }

  /** A new master deals the wave again. The key makes the relay refuse each star that has been. */
  #deal(number: number): Promise<void> {
    const place = { x: 100 + Math.random() * (WIDTH - 140), y: 40 + Math.random() * (HEIGHT - 80) };
    const rules = { key: `star ${number}`, forRoom: true, pickup: true, sync: "off" } as const;
    return this.#room.spawn("star", place, rules).ready;
  }

  #waitFor(requests: Promise<void>[]): void {
    this.#isBusy = true;
    void Promise.allSettled(requests).then(() => (this.#isBusy = false));
  }
}
