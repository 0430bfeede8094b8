import type { RelayMessage } from "../wire/messages.ts";
import * as In from "../wire/relay-tags.ts";

/** Past this many bytes set aside, the game gets them, and the rest as they come. */
const MOST_HELD = 16 * 1024 * 1024;

/** What another player needs, beyond its wait to dial, to connect and send what it had queued. */
const RETURN_TIME = 500;

/**
 * Keeps a master from acting on a room that it has only partly caught up with.
 *
 * After a gap the client waits for the result of one of its own messages, the *marker*. The relay
 * acknowledges in the room's order, so whatever waited for the client comes before that result.
 * Until then a master sets the room's stream aside, and the game then gets all of it at once.
 */
export class CatchUp {
  isActive = false;
  /** The newest acknowledgement that has come meanwhile, applied or not. */
  acknowledged = 0;
  readonly #me: number;
  /** Whether the stream, as far as it has come, makes this client the master. */
  #isMaster = false;
  #marker = Infinity;
  /** They are not counted yet, so a new link brings them again. */
  #held: [message: RelayMessage, size: number][] = [];
  #heldBytes = 0;
  /** Those who lost the relay together with this client, and when they will all have dialled again. */
  #absent = new Set<number>();
  #absentUntil = 0;

  constructor(me: number) {
    this.#me = me;
  }

  get isHolding(): boolean {
    return this.isActive && this.#isMaster;
  }

  /** When `mark` should be called. */
  get markAt(): number {
    if (!this.isActive || this.#marker < Infinity) return Infinity;
    return this.#isMaster && this.#absent.size > 0 ? this.#absentUntil : -Infinity;
  }

  begin(isMaster: boolean): void {
    this.isActive = true;
    this.acknowledged = 0;
    this.#isMaster = isMaster;
    this.#marker = Infinity;
  }

  /** If the relay itself was away, what the others sent meanwhile still waits at their end. */
  waitFor(actors: number[], dialledBy: number): void {
    this.#absent = new Set(actors);
    this.#absentUntil = dialledBy + RETURN_TIME;
  }

  /** Unreliable data is never kept through an outage, so its sender is back. */
  heardFrom(actor: number): void {
    if (this.isActive) this.#absent.delete(actor);
  }

  mark(number: number): void {
    this.#marker = number;
  }

  /** Sets a message aside if it must wait, and says whether it did. */
  hold(message: RelayMessage, size: number): boolean {
    const [tag] = message;
    if (tag === In.master || tag === In.snapshot) this.#isMaster = message[1] === this.#me;
    if (tag === In.ack) this.acknowledged = message[1];
    const endsStream =
      tag === In.overflowed || tag === In.left || (tag === In.closed && !message[2]);
    if (endsStream || this.acknowledged >= this.#marker || this.#heldBytes > MOST_HELD) {
      this.isActive = false;
      this.#absent.clear();
    }
    if (!this.isHolding || (tag % 2 === 0 && tag !== In.ack)) return false;
    this.#held.push([message, size]);
    this.#heldBytes += size + 64;
    return true;
  }

  takeHeld(): [message: RelayMessage, size: number][] {
    this.#heldBytes = 0;
    return this.#held.splice(0);
  }

  handleLinkLost(): void {
    this.isActive = false;
    this.takeHeld();
  }
}
