import { RoomwireError } from "../error.ts";
import * as Phase from "./phases.ts";
import { Route } from "./route.ts";

const FIRST_BACKOFF = 150;
const LONGEST_BACKOFF = 5000;

/** The longest wait between two tries of a host that is waking. */
const WAKING_BACKOFF = 1000;

/** How long one attempt to reconnect may take. A new one beats TCP's own, ever slower, retries. */
const ATTEMPT_TIME = 5000;

/** What a failed link leads to. */
export interface RetryPolicy {
  /** How long to keep reconnecting. */
  patience: number;
  /** Whether a seat or a join ties the client to this relay's cluster. */
  mustStay: boolean;
  /** Whether the relay itself said to try again. */
  wasDismissed: boolean | undefined;
  random: number;
}

/** When to connect, and when to stop trying. */
export class Dialer {
  readonly route: Route;
  phase: (typeof Phase)[keyof typeof Phase] = Phase.idle;
  /** When `waiting` or `greeting` ends. */
  until = 0;
  attempt = 0;
  hasConnected = false;
  /** Whether the relay has said `restarting` in this outage. */
  awaitsRestart = false;
  outageSince: number | undefined;

  readonly #connectTimeout: number;
  #dialedAt = 0;
  #failures = 0;
  /** Whether anything in this outage has shown that the relay is away for everyone. */
  #isRelayDown = false;
  #firstDeadline: number | undefined;
  /** Why each of the game's relays failed the first connection. */
  #firstFailures: RoomwireError[] = [];

  constructor(relays: readonly string[], connectTimeout: number) {
    this.route = new Route(relays);
    this.#connectTimeout = connectTimeout;
  }

  dial(now: number): void {
    let time = ATTEMPT_TIME;
    if (!this.hasConnected) {
      this.#firstDeadline ??= now + this.#connectTimeout;
      const share = this.#connectTimeout / this.route.relays.length;
      time = Math.max(Math.min(share, this.#firstDeadline - now), FIRST_BACKOFF);
    }
    this.phase = Phase.greeting;
    this.until = now + time;
    this.#dialedAt = now;
    this.attempt++;
  }

  handleWelcome(): void {
    this.phase = Phase.open;
    if (!this.hasConnected) this.#failures = 0;
    this.hasConnected = true;
  }

  beginOutage(now: number): void {
    this.outageSince = now;
    this.#failures = 0;
  }

  endOutage(): void {
    this.route.arrive();
    this.awaitsRestart = false;
    this.#isRelayDown = false;
    this.outageSince = undefined;
  }

  /**
   * If the relay was away for everyone, the longest that another client may now wait before it
   * dials. Waits double and may be halved by jitter, so one is at most twice all before it.
   */
  othersLongestWait(now: number): number | undefined {
    if (!this.#isRelayDown || this.outageSince === undefined) return undefined;
    return Math.min(2 * (now - this.outageSince) + FIRST_BACKOFF, LONGEST_BACKOFF);
  }

  /** Plans the next attempt, or returns why there is none. */
  fail(now: number, cause: RoomwireError, policy: RetryPolicy): RoomwireError | undefined {
    if (!this.hasConnected) return this.#failFirstConnection(now, cause);
    this.#isRelayDown ||= ["restarting", "connection_refused", "unavailable"].includes(cause.code);

    if (this.outageSince === undefined) {
      // A relay that lets the client in only to send it away again must not be hammered.
      const isTurnedAway = policy.wasDismissed && cause.code !== "restarting";
      if (!isTurnedAway || now - this.#dialedAt >= LONGEST_BACKOFF) this.#failures = 0;
      this.outageSince = now;
    } else if (this.#dialedAt >= this.outageSince + policy.patience) {
      // Only an attempt begun too late counts, so that a page that was frozen gets its try.
      return new RoomwireError(cause.code, `gave up reconnecting: ${cause.message}`);
    }

    const isInCluster = this.route.fallBack(this.#failures, this.awaitsRestart, policy.random);
    // With nothing at stake, a cluster gets a few tries before the game's next relay gets one.
    const hasHadItsTries = this.#failures > 0 && (!isInCluster || this.#failures % 4 === 0);
    if (!policy.mustStay && hasHadItsTries && this.route.relays.length > 1)
      this.route.startAt(this.route.relay + 1);

    const wait = this.#backOff() * (0.5 + policy.random / 2);
    this.#waitUntil(Math.min(now + wait, this.outageSince + policy.patience));
    return undefined;
  }

  suspend(): void {
    this.phase = Phase.suspended;
    this.#firstDeadline = undefined;
  }

  /** Whatever comes next is a first connection again. */
  reset(): void {
    this.phase = Phase.idle;
    this.hasConnected = false;
    this.#failures = 0;
    this.#firstDeadline = undefined;
    this.#firstFailures = [];
    this.route.startAt(0);
    this.endOutage();
  }

  /** Each relay gets one try. While any is only `unavailable`, they all get more until the deadline. */
  #failFirstConnection(now: number, cause: RoomwireError): RoomwireError | undefined {
    const { route } = this;
    // An attempt that the deadline cut short says less than the answer before it.
    if (cause.code === "timeout") this.#firstFailures[route.relay] ??= cause;
    else this.#firstFailures[route.relay] = cause;
    route.startAt(route.relay + 1);
    if (route.relay > 0) {
      this.#waitUntil(now);
      return undefined;
    }
    const isWaking = this.#firstFailures.some((failure) => failure.code === "unavailable");
    const timeLeft = (this.#firstDeadline ?? now) - now;
    if (isWaking && timeLeft > FIRST_BACKOFF) {
      this.#waitUntil(now + Math.min(this.#backOff(), WAKING_BACKOFF, timeLeft / 2));
      return undefined;
    }
    const causes = this.#firstFailures.map((failure) => failure.message).join("; ");
    return new RoomwireError(isWaking ? "unavailable" : cause.code, causes);
  }

  #backOff(): number {
    return Math.min(FIRST_BACKOFF * 2 ** this.#failures++, LONGEST_BACKOFF);
  }

  #waitUntil(time: number): void {
    this.phase = Phase.waiting;
    this.until = time;
  }
}
