/** What the game has had is acknowledged after this long, or this many bytes. */
const ACK_DELAY = 200;
const ACK_BYTES = 65_536;

/** What the relay spends on keeping a message, beyond its bytes. */
const OVERHEAD = 64;

/**
 * How much of the room's stream has come, and when the relay is told.
 *
 * An event is acknowledged only once the game has had it. Until then the relay keeps it for whoever
 * reclaims the seat or, if it is for the master, for the next master.
 */
export class Acks {
  received = 0;
  /** When an acknowledgement must be sent. */
  dueAt: number;
  /** How many messages the game has had, and how many of those the relay knows of. */
  #handled = 0;
  #acknowledged = 0;
  #owedBytes = 0;
  #holdsEventForMaster = false;
  /**
   * The game's answers to events for the master, while they have not been sent. If the
   * acknowledgement went first and the game then died, nobody would have either.
   */
  #answers: { lastNumber: number; handledBefore: number } | undefined;

  /** The first is due at once: the relay holds a seat only briefly until it hears from its client. */
  constructor(now: number) {
    this.dueAt = now;
  }

  /** Whether something has come that the game has not had. */
  get isHolding(): boolean {
    return this.#handled < this.received;
  }

  count(size: number): void {
    this.received++;
    this.#owedBytes += size + OVERHEAD;
  }

  noteEventForMaster(): void {
    this.#holdsEventForMaster = true;
  }

  /**
   * The game has had every event so far, and its answers are its messages up to `lastAnswer`. With
   * `undefined`, nothing waits for answers.
   */
  release(now: number, lastAnswer: number | undefined): void {
    if (lastAnswer === undefined) this.#answers = undefined;
    if (this.#answers || !this.isHolding) return;
    const isUrgent =
      this.#holdsEventForMaster || this.#owedBytes >= ACK_BYTES || this.#acknowledged === 0;
    if (this.#holdsEventForMaster && lastAnswer !== undefined) {
      this.#answers = { lastNumber: lastAnswer, handledBefore: this.#handled };
    }
    this.#holdsEventForMaster = false;
    this.#handled = this.received;
    this.dueAt = Math.min(this.dueAt, isUrgent ? now : now + ACK_DELAY);
  }

  /** The count to send, if it is news. */
  take(): number | undefined {
    const count = this.#answers?.handledBefore ?? this.#handled;
    this.dueAt = Infinity;
    if (count <= this.#acknowledged) return undefined;
    this.#acknowledged = count;
    this.#owedBytes = 0;
    return count;
  }

  /** The count that has waited for answers, if the first `sent` messages include them all. */
  takeBehind(sent: number): number | undefined {
    if (!this.#answers || this.#answers.lastNumber > sent) return undefined;
    this.#answers = undefined;
    return this.take();
  }
}
