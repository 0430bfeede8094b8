import type { Link } from "../connection/link.ts";
import type { Pacer } from "../connection/pacer.ts";
import { Deferred } from "../deferred.ts";
import { invalid, RoomwireError } from "../error.ts";
import type { RoomEvent } from "../events.ts";
import { Room } from "../room.ts";
import { ViewWriter } from "../view.ts";
import * as Out from "../wire/client-tags.ts";
import { type ClientMessage, encodeMessage } from "../wire/encode.ts";
import type { Limits } from "../wire/limits.ts";
import type { Joined, RelayMessage } from "../wire/messages.ts";
import * as In from "../wire/relay-tags.ts";
import { Acks } from "./acks.ts";
import { CatchUp } from "./catch-up.ts";
import { RoomClock } from "./clock.ts";
import { EventQueue } from "./event-queue.ts";
import { Mirror } from "./mirror.ts";
import { ObjectMirror } from "./object-mirror.ts";
import { Outbox } from "./outbox.ts";
import { Replicator } from "./replicator.ts";
import { Requests } from "./requests.ts";
import * as Reason from "./send-reasons.ts";
import { Snapshot } from "./snapshot.ts";
import { RoomStream } from "./stream.ts";

/** No actor has this number or a higher one. */
const FIRST_SPECTATOR = 2 ** 31;

export type LastEvent = RoomEvent & { type: "left" | "disconnected" };

/** What a seat needs from its connection. */
export interface SeatHost {
  readonly config: { poll: boolean; beatsPerSecond: number; queueBytes: number };
  readonly limits: Limits;
  readonly capabilities: readonly string[];
  readonly roundTrip: number;
  now(): number;
  requestFlush(): void;
  /** Reads what has come, for a game that polls. */
  update(): void;
  needLink(): void;
}

/** One seat in one room, from `joined` to its end: the two reliable streams, across any number of links. */
export class Seat {
  readonly host: SeatHost;
  readonly roomName: string;
  readonly actor: number;
  readonly ticket: Uint8Array;
  readonly incarnation: number;
  /** The last numbers used for unreliable events and states, and for spawns. */
  sequence: number;
  serial: number;

  readonly clock: RoomClock;
  readonly events = new EventQueue();
  readonly outbox = new Outbox();
  readonly requests = new Requests(this);
  readonly replicator = new Replicator(this);
  readonly view = new ViewWriter(this.requests);
  readonly objects = new ObjectMirror(this);
  readonly mirror: Mirror;
  readonly room: Room;

  /** Whether the relay knows the present link as this seat's. */
  isAttached = true;
  /** Whether the first snapshot is complete. */
  hasJoined = false;
  isOver = false;
  /** Whether the game has heard `reconnecting`, and not yet how that ended. */
  isReconnecting = false;
  resyncs = 0;
  /** The number of the newest message that gives the master's role away, or zero. */
  handover = 0;
  /** Called when the seat ends: with the reason, or with nothing after a leave. */
  onEnd: ((error?: RoomwireError) => void) | undefined;

  readonly #acks: Acks;
  readonly #catchUp: CatchUp;
  readonly #stream = new RoomStream(this);
  #snapshot: Snapshot | undefined;
  /** Whether the relay has dropped messages that no snapshot has made up for yet. */
  #hasGap = false;
  #mustAskResync = false;
  #owesResumed = false;
  /** Whether the game is being given part of the stream. A master acts on that, even if the link has since dropped. */
  #hasNews = false;
  #isBeatOwed = false;
  #leaving: Deferred | undefined;

  constructor(host: SeatHost, joined: Joined, roundTrip: number, arrivedAt: number, now: number) {
    const [, , roomName, actor, ticket, incarnation, sequence, time, serial] = joined;
    this.host = host;
    this.roomName = roomName;
    this.actor = actor;
    this.ticket = ticket.slice();
    this.incarnation = incarnation;
    this.sequence = sequence;
    this.serial = serial;
    this.clock = new RoomClock(time, roundTrip, arrivedAt, host.config.beatsPerSecond);
    this.mirror = new Mirror(this);
    this.room = new Room(this);
    this.#acks = new Acks(now);
    this.#catchUp = new CatchUp(actor);
    if (incarnation > 1) this.#catchUp.begin(false);
  }

  get isSpectator(): boolean {
    return this.actor >= FIRST_SPECTATOR;
  }

  get isLeaving(): boolean {
    return this.#leaving !== undefined;
  }

  /** Whether the game's calls still go here. */
  get isOpen(): boolean {
    return !this.isOver && !this.isLeaving;
  }

  /** Whether the role is this client's as far as it knows, even while it is behind. */
  get hasMasterRole(): boolean {
    return this.isOpen && this.mirror.master === this.actor;
  }

  /** Whether the client knows that the room has moved on from its mirror. */
  get isBehind(): boolean {
    return (!this.isAttached || this.#catchUp.isHolding) && !this.#hasNews;
  }

  /** The room's clock. For a game that polls, it stands still between updates. */
  get time(): number {
    return this.host.config.poll ? this.clock.time : this.clock.tick(this.host.now());
  }

  resumeMessage(attempt: number): ClientMessage {
    return [
      Out.resume,
      this.ticket,
      this.incarnation,
      attempt,
      this.#acks.received,
      this.#stream.cacheSeen,
      this.outbox.acknowledged || undefined,
    ];
  }

  /** `othersWait` is how long the others may take to dial, if the relay was away for everyone. */
  handleResumed(
    received: number,
    isComplete: boolean,
    now: number,
    othersWait: number | undefined,
  ): void {
    this.outbox.rewind(received);
    this.isAttached = true;
    this.#hasGap ||= !isComplete;
    this.#mustAskResync = false;
    this.#catchUp.begin(this.hasJoined && this.hasMasterRole);
    if (othersWait !== undefined) {
      const others = [...this.mirror.actors.values()].filter(
        (actor) => actor.isActive && actor.id !== this.actor,
      );
      this.#catchUp.waitFor(
        others.map((actor) => actor.id),
        now + othersWait,
      );
    }
    this.#owesResumed = isComplete;
    if (!this.#catchUp.isHolding) this.#announceResumed();
  }

  handleLinkLost(): void {
    this.isAttached = false;
    this.outbox.dropUnreliable();
    this.outbox.heldAck = 0;
    this.#catchUp.handleLinkLost();
  }

  announceOutage(error: RoomwireError): void {
    if (!this.hasJoined || this.isReconnecting) return;
    this.isReconnecting = true;
    this.events.push({ type: "reconnecting", error });
  }

  receive(message: RelayMessage, size: number, now: number): void {
    const catchUp = this.#catchUp;
    if (catchUp.isActive) {
      const isHeld = catchUp.hold(message, size);
      this.outbox.heldAck = catchUp.acknowledged;
      if (isHeld) return;
      if (!catchUp.isHolding) {
        this.#announceResumed();
        for (const [held, heldSize] of catchUp.takeHeld()) this.#apply(held, heldSize, now);
      }
    }
    this.#apply(message, size, now);
  }

  /** Reads the room's clock, and notices a beat. */
  tick(now: number): void {
    this.clock.tick(now);
    if (!this.hasJoined || !this.clock.takeBeat(this.host.roundTrip / 2)) return;
    this.#isBeatOwed = true;
    // For a game that neither polls nor listens, a beat must cost nothing.
    if (this.host.config.poll || this.room.hasListeners("beat")) this.events.push({ type: "beat" });
  }

  /** Gives the game the events that are due. */
  deliverEvents(): void {
    if (this.events.isEmpty) return;
    // A resume or a resync acknowledges all that has come, so before either the game must have them.
    const isWhole = this.isAttached && !this.#hasGap;
    const isGivingUpRole = isWhole && (this.isLeaving || this.outbox.acknowledged < this.handover);
    this.room.deliver(
      this.events.take(this.isOver ? undefined : this.mirror.epoch, isGivingUpRole),
    );
  }

  /** The game has acted on its events and set its states. Queues what follows from that. */
  finishUpdate(now: number): void {
    if (this.#isBeatOwed && this.isAttached && this.isOpen) {
      if (!this.replicator.isIdle) this.replicator.send(Reason.beat);
      this.view.beat();
    }
    this.#isBeatOwed = false;
    if (this.#catchUp.markAt <= now) this.#mark();
    if (!this.events.isEmpty) return;
    this.#hasNews = false;
    // Until the resync the relay acknowledges nothing, so the answers might never get out.
    this.#acks.release(now, this.#hasGap ? undefined : this.#lastBeforeHandover);
  }

  /** Whether the events and states that have just come leave nothing to do before `time`. */
  canRestUntil(time: number): boolean {
    return this.isAttached && !this.#hasGap && !this.#catchUp.isActive && this.#acks.dueAt >= time;
  }

  /** When `transmit` next has something to send. */
  sendsAt(now: number, pacer: Pacer): number {
    return this.#canAskResync ? now : Math.min(this.#acks.dueAt, this.outbox.readyAt(pacer));
  }

  /** When the seat next needs a turn. */
  deadline(now: number, pacer: Pacer): number {
    const needsBeat =
      this.isOpen &&
      this.hasJoined &&
      (!this.replicator.isIdle || this.view.due !== undefined || this.room.hasListeners("beat"));
    const beatAt = needsBeat ? this.clock.nextBeatAt(this.host.roundTrip / 2) : Infinity;
    return Math.min(this.sendsAt(now, pacer), beatAt, this.#catchUp.markAt);
  }

  transmit(link: Link, now: number, isBlocked: boolean): void {
    const acknowledge = (count: number | undefined) => {
      if (count !== undefined) link.say([Out.ack, count], now);
    };
    const acknowledgeBehindAnswers = () => acknowledge(this.#acks.takeBehind(this.outbox.sent));
    if (this.#canAskResync) {
      this.#mustAskResync = false;
      link.say([Out.resync, this.#acks.received, this.#stream.cacheSeen], now);
    }
    if (link.hasSpaceForControl) acknowledge(this.#acks.take());
    acknowledgeBehindAnswers();
    this.outbox.transmit(link, now, isBlocked, acknowledgeBehindAnswers);
  }

  /** The link is about to close with the seat kept: sends all that is queued, whatever the rates. */
  drain(link: Link, now: number): void {
    if (!this.isAttached) return;
    if (this.isOpen) this.replicator.send(Reason.rest);
    this.outbox.drain(link, now);
    this.finishUpdate(now);
    this.transmit(link, now, false);
    link.flush();
  }

  leave(): Promise<void> {
    if (this.isOpen) {
      this.replicator.send(Reason.rest);
      this.#leaving = new Deferred();
      // Past the queue's bound if need be: a game must always be able to leave.
      this.outbox.push(encodeMessage([Out.leave]));
      this.host.needLink();
    }
    return this.#leaving?.promise ?? Promise.resolve();
  }

  /** Fails every request that is left. However the seat ended, a leave has what it asked for. */
  end(cause: RoomwireError, lastEvent: LastEvent): void {
    this.isOver = true;
    this.isAttached = this.isReconnecting = false;
    this.outbox.settle(
      this.outbox.queued,
      new RoomwireError("interrupted", `the seat ended first: ${cause.message}`),
    );
    this.events.push(lastEvent);
    this.onEnd?.(lastEvent.type === "left" ? undefined : cause);
    this.#leaving?.resolve();
  }

  /** A resync acknowledges all that has come, so it waits until the game has had that. */
  get #canAskResync(): boolean {
    return this.#mustAskResync && !this.#acks.isHolding;
  }

  /** The number of the last queued message ahead of any that gives the master's role up. */
  get #lastBeforeHandover(): number {
    const { sent, queued } = this.outbox;
    return this.handover > sent ? this.handover - 1 : queued - (this.isLeaving ? 1 : 0);
  }

  /** Makes the newest queued message the marker. If all have been sent, it queues one that changes nothing. */
  #mark(): void {
    // Nothing may follow a leave, whose answer ends the wait as well.
    if (this.outbox.sent === this.outbox.queued && !this.isLeaving)
      this.outbox.push(encodeMessage([Out.subscribe]));
    this.#catchUp.mark(this.outbox.queued);
  }

  #announceResumed(): void {
    if (this.#owesResumed && this.isReconnecting) {
      this.isReconnecting = false;
      this.events.push({ type: "resumed" });
    }
    this.#owesResumed = false;
  }

  #apply(message: RelayMessage, size: number, now: number): void {
    const isCounted = message[0] % 2 === 1;
    if (isCounted) {
      this.#acks.count(size);
      this.#hasNews = true;
    }
    if (this.#snapshot?.add(message)) return;
    switch (message[0]) {
      case In.ack:
        this.outbox.settle(message[1]);
        break;
      case In.refused:
        this.outbox.settle(message[1] - 1);
        this.outbox.settle(message[1], new RoomwireError(...message[2]));
        break;
      case In.overflowed:
        this.#hasGap = this.#mustAskResync = true;
        this.#catchUp.begin(this.hasJoined && this.hasMasterRole);
        break;
      case In.snapshot:
        this.#snapshot = new Snapshot(message);
        break;
      case In.snapshotEnd:
        this.#stream.cacheTop = message[1];
        this.#applySnapshot(now);
        break;
      case In.unreliableEvent:
      case In.unreliableStates:
        this.#catchUp.heardFrom(message[1]);
        // It may have overtaken a snapshot, and the mirror is not the room until that has come.
        if (this.hasJoined && !this.#hasGap) this.#stream.apply(message);
        break;
      default:
        if (isCounted && this.#stream.apply(message)) this.#acks.noteEventForMaster();
    }
  }

  #applySnapshot(now: number): void {
    const snapshot = this.#snapshot;
    if (!snapshot) throw invalid("a snapshot has no start");
    const time = this.clock.tick(now);
    this.#snapshot = undefined;
    if (!this.hasJoined) {
      // The game reads what was there before it from the room. Only objects are announced.
      this.mirror.catchUp(snapshot, time);
      this.events.take(undefined, false);
      this.hasJoined = true;
    }
    if (this.#hasGap || snapshot.lost.size > 0) {
      this.#hasGap = this.isReconnecting = false;
      this.resyncs++;
      this.events.push({ type: "resynced", lost: snapshot.lost });
    }
    this.mirror.catchUp(snapshot, time);
    this.objects.catchUp(snapshot, time);
  }
}
