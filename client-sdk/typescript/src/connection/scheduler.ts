import type { RoomwireError } from "../error.ts";
import type { Seat } from "../seat/seat.ts";
import * as In from "../wire/relay-tags.ts";
import { Alarm } from "./alarm.ts";
import { type Config, Connection, type ConnectionOwner } from "./connection.ts";

/** One `update()` stops after this many bytes, so that a backlog cannot hold up a frame. */
const BYTES_PER_UPDATE = 2 * 1024 * 1024;

/** Most messages are these. They move no deadline but that of the next acknowledgement. */
const ROUTINE: number[] = [In.event, In.unreliableEvent, In.states, In.unreliableStates];

/** Why a turn is taken: something is due, something has come, or the game has called `update()`. */
const DUE = 0;
const INPUT = 1;
const UPDATE = 2;
type Cause = typeof DUE | typeof INPUT | typeof UPDATE;

/** How soon to look again at a socket that holds too much. */
const BACKLOG_POLL = 5;

/** How long a closed link waits for a polling game to read it, before the client dials without it. */
const UPDATE_GRACE = 500;

/**
 * Decides when a connection reads, tells the game, and sends.
 *
 * By default that is whenever a message comes or a timer is due. For a game that polls, it is only
 * in `update()` while the seat has a link. Joining, reconnecting and leaving always run by
 * themselves, so they can be awaited, and they go on in a hidden tab.
 */
export class Scheduler implements ConnectionOwner {
  readonly connection: Connection;
  readonly #alarm: Alarm;
  readonly #onDisconnected: (error: RoomwireError) => void;
  /** The seat whose events the game gets. It outlasts the connection's, for the last of them. */
  #seat: Seat | undefined;
  #isRunning = false;
  #isFlushQueued = false;
  /** Set from a join until the next task, so that the code after its `await` runs first. */
  #isPaused = false;

  constructor(config: Config, onDisconnected: (error: RoomwireError) => void) {
    this.connection = new Connection(config, this);
    this.#alarm = new Alarm(config.platform, () => this.#run());
    this.#onDisconnected = onDisconnected;
  }

  onInput(now: number): void {
    this.#run(INPUT, now);
  }

  update(): void {
    this.#isPaused = false;
    this.#run(UPDATE);
  }

  onJoined(seat: Seat): void {
    this.#seat = seat;
    this.#isPaused = true;
    this.connection.config.platform.setTimer(() => {
      this.#isPaused = false;
      this.#run();
    }, 0);
  }

  onDisconnected(error: RoomwireError): void {
    queueMicrotask(() => this.#onDisconnected(error));
  }

  /** Sends once the game's present code has run, so that its calls share one batch. */
  requestFlush(): void {
    if (this.#isFlushQueued) return;
    this.#isFlushQueued = true;
    queueMicrotask(() => {
      this.#isFlushQueued = false;
      if (this.#waitsForGame) this.#flush(this.connection.now());
      else this.#run();
    });
  }

  /** The game is done with the events that it has been given: acknowledges them, and sends. */
  #flush(startedAt: number, isRoutine?: boolean): void {
    const { connection } = this;
    connection.seat?.finishUpdate(startedAt);
    if (isRoutine && connection.seat?.canRestUntil(this.#alarm.setFor)) return;
    let transmitAt = connection.transmitAt(startedAt);
    if (transmitAt <= startedAt) {
      // The game's listeners have taken time. Most messages need no answer, and no second reading.
      const now = connection.now();
      connection.transmit(now);
      transmitAt = connection.transmitAt(now);
      if (transmitAt <= now && !connection.link?.hasSpace) transmitAt = now + BACKLOG_POLL;
    }
    const next = this.#waitsForGame ? this.#abandonAt : Math.min(transmitAt, connection.timerAt);
    this.#alarm.set(next);
  }

  get #waitsForGame(): boolean {
    const { seat } = this.connection;
    return (
      this.connection.config.poll &&
      seat !== undefined &&
      seat.hasJoined &&
      seat.isAttached &&
      !seat.isLeaving
    );
  }

  #run(cause: Cause = DUE, now = this.connection.now()): void {
    if (this.#isRunning) return;
    const isUpdate = cause === UPDATE;
    if (!isUpdate && this.#waitsForGame) {
      if (now < this.#abandonAt) {
        this.#alarm.set(this.#abandonAt);
        return;
      }
      this.connection.abandonLink(now);
    }

    let isRoutine;
    this.#isRunning = true;
    try {
      // Any other cause has work of its own, whatever messages were waiting.
      isRoutine = this.#read(now, isUpdate) && cause === INPUT && now < this.#alarm.setFor;
      if (!isRoutine) this.connection.runTimers(now);
      if (isUpdate || !this.connection.config.poll) {
        // A beat that anyone needs has the alarm set for it.
        if (!isRoutine) this.connection.seat?.tick(now);
        if (!this.#isPaused) this.#seat?.deliverEvents();
      }
    } finally {
      this.#isRunning = false;
    }
    // A polling game handles its events after `update()` has returned.
    if (isUpdate) this.requestFlush();
    else this.#flush(now, isRoutine);
  }

  /** Says whether there were messages, and all of them were routine. */
  #read(now: number, isUpdate: boolean): boolean {
    let isRoutine: boolean | undefined;
    let budget = isUpdate ? BYTES_PER_UPDATE : Infinity;
    while (budget > 0 && !this.#isPaused && (isUpdate || !this.#waitsForGame)) {
      const size = this.connection.readMessage(now);
      if (size === undefined) break;
      isRoutine = (isRoutine ?? true) && ROUTINE.includes(this.connection.lastTag);
      budget -= size;
    }
    return isRoutine ?? false;
  }

  get #abandonAt(): number {
    return (this.connection.link?.closedAt ?? Infinity) + UPDATE_GRACE;
  }
}
