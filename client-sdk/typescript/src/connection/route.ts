import { RoomwireError } from "../error.ts";
import { parseAddress } from "./address.ts";

/** A race for a name takes two redirects, and a random join a few more. */
const MOST_REDIRECTS = 8;
const MOST_NODES = 64;

/** Which address to dial: one of the game's relays, or a node of that relay's cluster. */
export class Route {
  readonly relays: readonly string[];
  /** The place in `relays` of the one in use. */
  relay = 0;
  url = "";
  /** Where the client's seat or join is, as far as it knows. */
  #home = "";
  #nodes: string[] = [];
  #nextNode = 0;
  #redirects = 0;
  /** What the node that sent the client on said to tell the next, and which that is. */
  #hint: string | undefined;
  #hintFor = "";

  constructor(relays: readonly string[]) {
    this.relays = relays;
    this.startAt(0);
  }

  get isHome(): boolean {
    return this.url === this.#home;
  }

  get hint(): string | undefined {
    return this.#hintFor === this.url ? this.#hint : undefined;
  }

  startAt(relay: number): void {
    this.relay = relay % this.relays.length;
    this.url = this.#named;
    this.#nodes = [];
    this.arrive();
  }

  /** Takes the present node's list, which leaves that node itself out. */
  learn(nodes: readonly string[]): void {
    const others = nodes.slice(0, MOST_NODES).flatMap((node) => this.#vet(node) ?? []);
    this.#nodes = [...others, this.url];
  }

  /** Returns why it will not follow, if it will not. */
  redirect(address: string, hint: string | undefined): RoomwireError | undefined {
    if (++this.#redirects > MOST_REDIRECTS) {
      return new RoomwireError("unavailable", "the relay redirects too often");
    }
    const url = this.#vet(address);
    if (!url) {
      return new RoomwireError(
        "protocol_error",
        `the relay redirects to ${address}: no address, or no TLS`,
      );
    }
    this.url = this.#hintFor = url;
    this.#hint = hint;
    return undefined;
  }

  /** Makes the present address the one to come back to. */
  settle(): void {
    this.#home = this.url;
  }

  /** The request that was being sent round has its answer. */
  arrive(): void {
    this.settle();
    this.#hint = undefined;
    this.#redirects = 0;
  }

  /**
   * Chooses where to try next, and says whether there was a cluster to choose from. Every other
   * try is at home, which needs nobody's help to find the room.
   */
  fallBack(failures: number, isHomeStopping: boolean, random: number): boolean {
    if (failures === 0) this.#nextNode = Math.floor(random * MOST_NODES);
    this.#redirects = 0;
    const others = [...new Set([...this.#nodes, this.#named])].filter((url) => url !== this.#home);
    const goesHome = isHomeStopping ? failures % 3 === 2 : failures % 2 === 0;
    this.url = (goesHome ? undefined : others[++this.#nextNode % others.length]) ?? this.#home;
    return others.length > 0;
  }

  get #named(): string {
    return this.relays[this.relay] ?? "";
  }

  /** The token must not be sent in the clear on a relay's word. */
  #vet(address: string): string | undefined {
    try {
      const url = parseAddress(address);
      return this.#named.startsWith("wss:") && !url.startsWith("wss:") ? undefined : url;
    } catch {
      return undefined;
    }
  }
}
