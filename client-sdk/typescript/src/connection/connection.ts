import { invalid, RoomwireError } from "../error.ts";
import type { Platform } from "../platform/platform.ts";
import { type LastEvent, Seat, type SeatHost } from "../seat/seat.ts";
import { DEFAULT_SETTINGS } from "../settings.ts";
import { CAPABILITIES, checkCapability } from "../wire/capabilities.ts";
import * as Out from "../wire/client-tags.ts";
import { type ClientMessage, encodeMessage } from "../wire/encode.ts";
import { checkMessageSize, DEFAULT_LIMITS, readLimits } from "../wire/limits.ts";
import type { Joined, RelayMessage, Welcome } from "../wire/messages.ts";
import * as In from "../wire/relay-tags.ts";
import { Dialer } from "./dialer.ts";
import { Heartbeat } from "./heartbeat.ts";
import { JoinRequest, type SeatWanted } from "./join-request.ts";
import { Link, type LinkHost } from "./link.ts";
import { Lobby } from "./lobby.ts";
import { Pacer } from "./pacer.ts";
import * as Phase from "./phases.ts";

const VERSION = 1;

/** How long a relay that said `restarting` is waited for. It is enough for a machine to reboot. */
const RESTART_TIME = 300_000;

export interface Config {
  relays: string[];
  app: string;
  appVersion: string;
  token?: string;
  connectTimeout: number;
  giveUpAfter: number | undefined;
  beatsPerSecond: number;
  queueBytes: number;
  datagrams: boolean;
  poll: boolean;
  platform: Platform;
}

/** What runs a connection, and passes its news on to the game. */
export interface ConnectionOwner {
  requestFlush(): void;
  update(): void;
  onInput(now: number): void;
  /** A join has succeeded. The game needs a turn to add its listeners before the room goes on. */
  onJoined(seat: Seat): void;
  onDisconnected(error: RoomwireError): void;
}

/** The talk with a relay: dialling, the welcome, getting a seat, and getting it back on a new link. */
export class Connection implements SeatHost, LinkHost {
  readonly config: Config;
  readonly dialer: Dialer;
  readonly heartbeat = new Heartbeat();
  readonly lobby = new Lobby();
  bytesSent = 0;
  bytesReceived = 0;
  limits = DEFAULT_LIMITS;
  capabilities: readonly string[] = [];
  reconnects = 0;
  link: Link | undefined;
  seat: Seat | undefined;
  joining: JoinRequest | undefined;
  /** The tag of the message that `readMessage` last applied. */
  lastTag = 0;

  readonly #owner: ConnectionOwner;
  /** From the first welcome. It lets the relay recognise a repeated join. */
  #key: Uint8Array | undefined;
  #lastRequest = 0;
  /** Whether the present link has carried the join, reclaim or resume. */
  #hasAskedForSeat = false;

  constructor(config: Config, owner: ConnectionOwner) {
    this.config = config;
    this.dialer = new Dialer(config.relays, config.connectTimeout);
    this.#owner = owner;
  }

  get roundTrip(): number {
    return this.heartbeat.roundTrip;
  }

  now(): number {
    return this.config.platform.now();
  }

  requestFlush(): void {
    this.#owner.requestFlush();
  }

  update(): void {
    this.#owner.update();
  }

  onInput(now: number): void {
    this.#owner.onInput(now);
  }

  nextRequest(): number {
    return ++this.#lastRequest;
  }

  join(wanted: SeatWanted): Promise<Seat> {
    const request = new JoinRequest(this.nextRequest(), wanted);
    // A value that cannot be sent is an error of this call, not of a later flush.
    encodeMessage(request.message(undefined, 0, undefined));
    this.joining = request;
    this.#hasAskedForSeat = false;
    this.needLink();
    return request.result.promise;
  }

  /** Brings an idle client back, for a call that needs the relay. */
  needLink(): void {
    if (this.dialer.phase === Phase.idle || this.dialer.phase === Phase.suspended) this.reconnect();
    this.requestFlush();
  }

  reconnect(): void {
    const { dialer } = this;
    if (
      dialer.phase === Phase.greeting ||
      (dialer.phase === Phase.open && dialer.outageSince !== undefined)
    )
      return;
    if (dialer.hasConnected && dialer.phase !== Phase.waiting) {
      dialer.beginOutage(this.now());
      this.seat?.announceOutage(new RoomwireError("link_lost", "the game called reconnect()"));
    }
    this.#dial();
  }

  suspend(): void {
    if (this.dialer.phase === Phase.idle) return;
    this.dialer.suspend();
    this.#dropLink();
  }

  /** Ends the connection, any seat, and every request. A later join connects again. */
  end(error: RoomwireError): void {
    const wasIdle = this.dialer.phase === Phase.idle;
    this.#dropLink();
    this.dialer.reset();
    this.#endSeat(error, { type: "disconnected", error });
    this.lobby.failAll(error);
    if (!wasIdle) this.#owner.onDisconnected(error);
  }

  /** Applies the link's next message, and returns its size. Gives `undefined` if there is none. */
  readMessage(now: number): number | undefined {
    const { link } = this;
    if (!link) return undefined;
    try {
      const message = link.inbox.next();
      if (message) {
        this.lastTag = message[0];
        this.#handle(message, link, now);
        return link.inbox.size;
      }
    } catch (error) {
      const fault =
        this.dialer.phase === Phase.open ? "broke the protocol" : "is not a Roomwire relay";
      this.end(
        new RoomwireError("protocol_error", `${this.#host} ${fault}: ${(error as Error).message}`),
      );
      return undefined;
    }
    if (link.ending) this.#retry(link.ending);
    return undefined;
  }

  /** Gives up a closed link without reading it. A resume brings all of its reliable messages again. */
  abandonLink(now: number): void {
    let last: RelayMessage | undefined;
    try {
      last = this.link?.inbox.takeLast();
    } catch {
      // What cannot be read is no farewell, and the link's own ending stands.
    }
    if (last?.[0] === In.closed) this.#handleClosed(new RoomwireError(...last[1]), last[2]);
    else this.readMessage(now);
  }

  runTimers(now: number): void {
    if (now < this.timerAt) return;
    const { phase } = this.dialer;
    if (phase === Phase.waiting) {
      this.#dial();
      return;
    }
    const hint = phase === Phase.greeting ? "; check the address and any firewall" : "";
    this.#retry(new RoomwireError("timeout", `${this.#host} does not answer${hint}`));
  }

  /** When `runTimers` next has work. */
  get timerAt(): number {
    const { phase, until } = this.dialer;
    if (phase === Phase.open) return this.heartbeat.deadAt(this.limits.silence);
    return this.link || phase === Phase.waiting ? until : Infinity;
  }

  /** When `transmit` next has work, if nothing comes before. */
  transmitAt(now: number): number {
    const { link, seat } = this;
    if (!link || this.dialer.phase !== Phase.open) return Infinity;
    if (this.#mustAskForSeat || this.lobby.hasQuestion) return now;
    if (!seat?.isAttached) return this.heartbeat.pingAt;
    const probeAt = link.path.deadline(now, this.heartbeat.roundTrip);
    return Math.min(this.heartbeat.pingAt, seat.deadline(now, link.pacer), probeAt);
  }

  /** Sends all that may go now. */
  transmit(now: number): void {
    const { link } = this;
    if (!link || this.dialer.phase !== Phase.open) return;

    if (this.#mustAskForSeat) this.#askForSeat(link, now);
    if (this.lobby.hasQuestion)
      for (const question of this.lobby.takeQuestions(this.capabilities)) link.say(question, now);

    const seat = this.seat?.isAttached ? this.seat : undefined;
    if (seat && link.path.tend(now, this.heartbeat.roundTrip)) link.say([Out.renew], now);
    const isSeatDue = (seat?.sendsAt(now, link.pacer) ?? Infinity) <= now;
    if (this.heartbeat.takePing(now, isSeatDue || link.hasUnflushed) && link.hasSpaceForControl) {
      const roundTrip = Math.round(this.heartbeat.roundTrip * 1000) || undefined;
      link.say([Out.ping, Math.round(now * 1000), roundTrip], now);
    }
    if (isSeatDue || link.hasUnflushed) seat?.transmit(link, now, this.heartbeat.isBlocked(now));
    link.flush();
  }

  get #host(): string {
    return new URL(this.dialer.route.url).host;
  }

  get #mustAskForSeat(): boolean {
    return !this.#hasAskedForSeat && (this.seat ?? this.joining) !== undefined;
  }

  /** Replaces any link with a new one. */
  #dial(): void {
    if (this.link) this.#dropLink();
    const { app, appVersion, token, datagrams, platform } = this.config;
    const capabilities = datagrams ? ["datagrams", ...CAPABILITIES] : CAPABILITIES;
    this.lobby.saidFindable = this.lobby.isFindable;
    const hello: ClientMessage = [
      Out.hello,
      VERSION,
      app,
      appVersion,
      capabilities,
      token,
      this.seat && true,
      !this.lobby.isFindable || undefined,
    ];
    this.dialer.dial(this.now());
    this.link = new Link(this.dialer.route.url, hello, platform, this);
  }

  #dropLink(): void {
    this.link?.close();
    this.link = undefined;
    this.#hasAskedForSeat = false;
    this.seat?.handleLinkLost();
    this.lobby.handleLinkLost();
  }

  #retry(cause: RoomwireError, wasDismissed?: boolean): void {
    const { seat } = this;
    this.#dropLink();
    this.dialer.awaitsRestart ||= cause.code === "restarting";
    const { actorTtl } = seat?.mirror.settings ?? DEFAULT_SETTINGS;
    const heldFor = actorTtl + this.limits.silence + (this.dialer.awaitsRestart ? RESTART_TIME : 0);
    const lastError = this.dialer.fail(this.now(), cause, {
      patience: this.config.giveUpAfter ?? heldFor,
      mustStay: (seat ?? this.joining?.sentAt) !== undefined,
      wasDismissed,
      random: this.config.platform.random(),
    });
    if (lastError) this.end(lastError);
    else seat?.announceOutage(cause);
  }

  #askForSeat(link: Link, now: number): void {
    const { attempt } = this.dialer;
    const { joining, seat } = this;
    this.#hasAskedForSeat = true;
    if (seat) {
      link.say(seat.resumeMessage(attempt), now);
    } else if (joining) {
      joining.sentAt = now;
      try {
        for (const capability of joining.wanted.needs)
          checkCapability(this.capabilities, capability);
        const message = encodeMessage(joining.message(this.#key, attempt, this.dialer.route.hint));
        link.send(checkMessageSize(message, this.limits), now);
      } catch (error) {
        this.#refuseJoin(error as RoomwireError);
      }
    }
  }

  #handle(message: RelayMessage, link: Link, now: number): void {
    const { arrivedAt, size } = link.inbox;
    switch (message[0]) {
      case In.welcome:
        this.#handleWelcome(message, link);
        break;
      case In.nodes:
        this.dialer.route.learn(message[1] ?? []);
        break;
      case In.offer:
        link.path.handleOffer(message[1], arrivedAt);
        break;
      case In.pong: {
        const [, sent, clock, , held] = message;
        const roundTrip = Math.max(arrivedAt - (sent + (held ?? 0)) / 1000, 0);
        this.heartbeat.handlePong(roundTrip);
        if (typeof clock === "number") this.seat?.clock.read(clock / 1000, roundTrip, arrivedAt);
        break;
      }
      case In.rooms:
        this.lobby.handlePage(message[1], message[2] ?? [], message[3] ?? false);
        break;
      case In.friends:
        this.lobby.handleFriends(message[1], message[2] ?? []);
        break;
      case In.roomsChanged:
        this.lobby.handleChange(
          message[1],
          message[2] ?? [],
          message[3] ?? [],
          message[4] ?? false,
        );
        break;
      case In.redirect:
        this.#handleRedirect(message[1], message[2] ?? undefined);
        break;
      case In.failed:
        this.#handleFailed(new RoomwireError(...message[1]), message[2]);
        break;
      case In.joined:
        this.#handleJoined(message, link, now);
        break;
      case In.resumed:
        if (!this.seat || this.seat.isAttached) throw outOfTurn();
        this.seat.handleResumed(
          message[1],
          message[2] ?? false,
          now,
          this.dialer.othersLongestWait(now),
        );
        link.path.beginStay();
        this.#endOutage();
        break;
      case In.left:
        this.#passToSeat(message, size, now);
        this.#handleLeft();
        break;
      case In.closed:
        if (this.seat?.isAttached) this.#passToSeat(message, size, now);
        this.#handleClosed(new RoomwireError(...message[1]), message[2]);
        break;
      default:
        // With no seat, a message that is not counted is from a newer relay, or trails a leave.
        if (message[0] % 2 === 1 || this.seat?.isAttached) this.#passToSeat(message, size, now);
    }
  }

  #passToSeat(message: RelayMessage, size: number, now: number): void {
    const { seat, joining } = this;
    if (!seat?.isAttached) throw outOfTurn();
    seat.receive(message, size, now);
    if (joining && seat.hasJoined) {
      this.joining = undefined;
      this.#owner.onJoined(seat);
      joining.result.resolve(seat);
    }
  }

  #handleWelcome([, version, key, limits, capabilities, nodes, offer]: Welcome, link: Link): void {
    if (this.dialer.phase === Phase.open) throw outOfTurn();
    if (version !== VERSION) throw invalid(`its version must be ${VERSION}, not ${version}`);
    this.#key ??= key.slice();
    this.limits = readLimits(limits);
    this.capabilities = capabilities ?? [];
    link.pacer = new Pacer(this.limits);
    if (this.config.datagrams) link.path.handleOffer(offer, link.inbox.arrivedAt);
    this.heartbeat.restart();
    this.dialer.handleWelcome();
    this.dialer.route.learn(nodes ?? []);
    if (this.seat) return;
    // A join whose answer is lost must be repeated where it was made.
    this.dialer.route.settle();
    if (this.joining?.sentAt === undefined) this.#endOutage();
  }

  #handleJoined(message: Joined, link: Link, now: number): void {
    const sentAt = this.joining?.sentAt;
    if (sentAt === undefined || this.seat) throw outOfTurn();
    const { arrivedAt } = link.inbox;
    this.seat = new Seat(this, message, arrivedAt - sentAt, arrivedAt, now);
    this.heartbeat.restart();
    link.path.beginStay();
    this.#endOutage();
  }

  #handleFailed(error: RoomwireError, request: number | null | undefined): void {
    if (!request) return;
    if (request === this.joining?.id && !this.seat) this.#refuseJoin(error);
    else this.lobby.handleFailure(request, error);
  }

  #refuseJoin(error: RoomwireError): void {
    this.#hasAskedForSeat = false;
    if (!this.joining?.fallBack(error)) this.#endSeat(error);
    this.#endOutage();
  }

  #handleRedirect(url: string, hint: string | undefined): void {
    if (!this.#hasAskedForSeat || this.seat?.isAttached) throw outOfTurn();
    const refusal = this.dialer.route.redirect(url, hint);
    if (refusal) this.#handleClosed(refusal, refusal.isRetryable);
    else this.#dial();
  }

  #handleLeft(): void {
    this.#endSeat(new RoomwireError("not_in_room", "the client has left the room"), {
      type: "left",
    });
  }

  #handleClosed(error: RoomwireError, retry: boolean | null | undefined): void {
    const { seat } = this;
    const isUnknownSeat = ["invalid_ticket", "room_gone", "seat_expired"].includes(error.code);
    // The room may be on its own node's disk, where no other node can see it.
    const mayBeAtHome =
      error.code === "room_gone" && this.dialer.awaitsRestart && !this.dialer.route.isHome;
    if (!retry && isUnknownSeat && seat?.isLeaving && !seat.isAttached) {
      // The leave went through, and the link dropped before the relay could say so.
      this.#handleLeft();
      this.#dial();
    } else if (retry || mayBeAtHome) {
      this.#retry(error, true);
    } else {
      this.end(error);
    }
  }

  #endOutage(): void {
    if (this.dialer.outageSince !== undefined) this.reconnects++;
    this.dialer.endOutage();
  }

  #endSeat(error: RoomwireError, lastEvent?: LastEvent): void {
    if (lastEvent) this.seat?.end(error, lastEvent);
    this.joining?.result.reject(error);
    this.seat = undefined;
    this.joining = undefined;
  }
}

function outOfTurn(): Error {
  return invalid("a message came out of turn");
}
