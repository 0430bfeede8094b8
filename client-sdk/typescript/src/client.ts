import { parseAddress } from "./connection/address.ts";
import type { Connection } from "./connection/connection.ts";
import type { SeatWanted } from "./connection/join-request.ts";
import type { Friend, RoomInfo, RoomPage, RoomsChange } from "./connection/lobby.ts";
import * as Phase from "./connection/phases.ts";
import { Scheduler } from "./connection/scheduler.ts";
import { Deferred } from "./deferred.ts";
import { checkListener, Emitter, type Unsubscribe } from "./emitter.ts";
import { mustBe, RoomwireError } from "./error.ts";
import { Filter } from "./filter.ts";
import type { Game } from "./game.ts";
import {
  CREATE,
  describeJoin,
  describeReclaim,
  JOIN,
  JOIN_OR_CREATE,
  type JoinOptions,
  type RandomJoinOptions,
  type ReclaimOptions,
  type SpectateOptions,
} from "./join.ts";
import type { Platform } from "./platform/platform.ts";
import { standardPlatform } from "./platform/standard.ts";
import type { Room } from "./room.ts";
import { StoredTicket, type TicketStorage } from "./tickets.ts";
import { fromHex } from "./wire/bytes.ts";
import * as Out from "./wire/client-tags.ts";
import { checkChoice, checkInteger, checkName, checkOptions, type Limits } from "./wire/limits.ts";

/** How long `close()` waits for the relay to confirm a leave. */
const LEAVE_TIMEOUT = 2000;

/** A listing stops here, whatever the relay says. */
const MOST_ROOMS = 100_000;

const MOST_FRIENDS = 512;

/** Times are in milliseconds. */
export interface ClientOptions {
  /** The game's id. Clients with different ones never meet. */
  app: string;
  /** Which builds play together. */
  appVersion?: string | undefined;
  /** What to show a relay that asks for a token. */
  token?: string | undefined;
  /** Whether `findFriends` of other users may find this one. By default it may. */
  findable?: boolean | undefined;
  /** Where to keep tickets, so that a join after a reload gets the same seat. */
  tickets?: TicketStorage | undefined;
  /** Makes a room wait for `room.update()`, for a game with a frame loop. */
  poll?: boolean | undefined;
  /** The deadline of the first connection. By default 10,000. */
  connectTimeout?: number | undefined;
  /** How long to keep reconnecting. By default, for as long as the seat can be held. */
  giveUpAfter?: number | undefined;
  /** By default 20. */
  beatsPerSecond?: number | undefined;
  /** How many bytes may wait for the relay. By default 4 MiB. */
  queueBytes?: number | undefined;
  /** Whether unreliable data goes by WebTransport where that works. By default it does. */
  datagrams?: boolean | undefined;
  platform?: Platform | undefined;
}

const CLIENT_OPTIONS = [
  "app",
  "appVersion",
  "token",
  "findable",
  "tickets",
  "poll",
  "connectTimeout",
  "giveUpAfter",
  "beatsPerSecond",
  "queueBytes",
  "datagrams",
  "platform",
];

export type ClientState =
  | "disconnected"
  | "connecting"
  | "connected"
  | "joining"
  | "inRoom"
  | "leaving"
  | "reconnecting"
  | "suspended";

/** The connection has ended for good, with any seat and any watch. A new call connects again. */
export interface ClientEvent {
  type: "disconnected";
  error: RoomwireError;
}

export interface Stats {
  /** The smoothed time to the relay and back, and how far it strays. Zero until measured. */
  roundTrip: number;
  jitter: number;
  /** Whether unreliable data goes by WebTransport just now. */
  onDatagrams: boolean;
  bytesSent: number;
  bytesReceived: number;
  reconnects: number;
  /** In the present room. */
  resyncs: number;
  /** Requests and reliable states that have no result yet. */
  pendingRequests: number;
  /** What counts against `queueBytes`, and the part of it that has not been sent. */
  queuedBytes: number;
  unsentBytes: number;
}

export interface PageOptions {
  filter?: Filter | undefined;
  /** The name of the last room of the page before. */
  after?: string | undefined;
  /** At most 256, which is the default. */
  limit?: number | undefined;
}

/** A connection to a relay, with at most one seat in one room. It connects when first needed. */
export class Client<G extends Game = Game> extends Emitter<ClientEvent> {
  readonly #connection: Connection;
  readonly #storage: TicketStorage | undefined;

  /** An address is `host`, `host:port` or a URL. Of several, the first that answers is used. */
  constructor(address: string | readonly string[], options: ClientOptions) {
    super();
    checkOptions(options, CLIENT_OPTIONS);
    const { app, appVersion = "", token, giveUpAfter, platform = standardPlatform } = options;
    const relays = [address].flat().map(parseAddress);
    checkInteger("the number of addresses", relays.length, 1);
    if (typeof appVersion !== "string") throw mustBe("appVersion", "text", appVersion);
    const positive = (what: string, value: number) => checkInteger(what, value, 1, 2 ** 53 - 1);
    this.#connection = new Scheduler(
      {
        relays,
        app: checkName("app", app),
        appVersion,

        connectTimeout: positive("connectTimeout", options.connectTimeout ?? 10_000),
        giveUpAfter: giveUpAfter && positive("giveUpAfter", giveUpAfter),
        beatsPerSecond: checkInteger("beatsPerSecond", options.beatsPerSecond ?? 20, 1, 1000),
        queueBytes: positive("queueBytes", options.queueBytes ?? 4 * 1024 * 1024),
        datagrams: (options.datagrams ?? true) && platform.openDatagrams !== undefined,
        poll: options.poll ?? false,
        platform,
      },
      (error) => this.emit({ type: "disconnected", error }),
    ).connection;
    this.#storage = options.tickets;
    this.setFindable(options.findable ?? true);
    if (token !== undefined) this.setToken(token);
  }

  get state(): ClientState {
    const { seat, joining } = this.#connection;
    if (this.#connection.dialer.phase === Phase.idle) return "disconnected";
    if (this.#connection.dialer.phase === Phase.suspended) return "suspended";
    if (!this.#connection.dialer.hasConnected) return "connecting";
    if (joining) return "joining";
    if (seat ? seat.isReconnecting : this.#connection.dialer.phase !== Phase.open)
      return "reconnecting";
    if (!seat) return "connected";
    return seat.isLeaving ? "leaving" : "inRoom";
  }

  /** What the relay lets this client send. Until it has answered, these are a relay's defaults. */
  get limits(): Limits {
    return this.#connection.limits;
  }

  get stats(): Stats {
    const connection = this.#connection;
    const { heartbeat, seat } = connection;
    const unsettled = seat ? seat.outbox.queued - seat.outbox.acknowledged : 0;
    return {
      bytesSent: connection.bytesSent,
      bytesReceived: connection.bytesReceived,
      roundTrip: heartbeat.roundTrip,
      jitter: heartbeat.jitter,
      onDatagrams: connection.link?.path.works(connection.now()) ?? false,
      reconnects: connection.reconnects,
      resyncs: seat?.resyncs ?? 0,
      pendingRequests: unsettled + connection.lobby.pending + (connection.joining ? 1 : 0),
      queuedBytes: seat?.outbox.cost ?? 0,
      unsentBytes: seat?.outbox.unsentCost ?? 0,
    };
  }

  /** Replaces the token, from the next connection on. A seat outlasts its token, but a join does not. */
  setToken(token: string): void {
    this.#connection.config.token = checkName("a token", token, 16 * 1024);
  }

  /** Joins by name or code, or fails with `no_such_room`. */
  async join(name: string, options: JoinOptions = {}): Promise<Room<G>> {
    return this.#join(JOIN, checkName("a room's name", name), options);
  }

  /** Creates a room, or fails with `room_exists`. */
  async create(name: string, options: JoinOptions = {}): Promise<Room<G>> {
    return this.#join(CREATE, checkName("a room's name", name), options);
  }

  async joinOrCreate(name: string, options: JoinOptions = {}): Promise<Room<G>> {
    return this.#join(JOIN_OR_CREATE, checkName("a room's name", name), options);
  }

  /** Creates a room whose name is a short code. It is private unless it is `visible` or `listed`. */
  createWithCode(options: JoinOptions = {}): Promise<Room<G>> {
    return this.#join(CREATE, undefined, options);
  }

  /** Joins a visible, open room that matches, or fails with `no_match`. */
  joinRandom(options: RandomJoinOptions = {}): Promise<Room<G>> {
    return this.#join(JOIN, undefined, options);
  }

  /** With no match it creates a room, which must match the filter too. */
  joinRandomOrCreate(options: RandomJoinOptions = {}): Promise<Room<G>> {
    return this.#join(JOIN_OR_CREATE, undefined, options);
  }

  /** Watches a room without a seat. It fails with `forbidden` unless the room has `maxSpectators`. */
  async spectate(name: string, options: SpectateOptions = {}): Promise<Room<G>> {
    checkOptions(options, ["password", "groups", "ticket"]);
    return this.#join(JOIN, checkName("a room's name", name), options, true);
  }

  /** Takes back the seat of a `room.ticket`, even in a closed or full room. */
  async reclaim(ticket: string, options: ReclaimOptions = {}): Promise<Room<G>> {
    return this.#enter({ ...describeReclaim(options), ticket: readTicket(ticket) });
  }

  /** One page of the visible rooms. */
  async listPage(options: PageOptions = {}): Promise<RoomPage> {
    checkOptions(options, ["filter", "after", "limit"]);
    const { filter, after, limit } = options;
    if (after !== undefined) checkName("after", after, this.limits.name);
    if (limit !== undefined) checkInteger("limit", limit, 1);
    return this.#ask(Out.list, after, Filter.write(filter), limit);
  }

  /** All the visible rooms that match. */
  async listRooms(filter?: Filter): Promise<RoomInfo[]> {
    const all: RoomInfo[] = [];
    for (;;) {
      const { rooms, more } = await this.listPage({ filter, after: all.at(-1)?.name });
      all.push(...rooms);
      if (!more || rooms.length === 0 || all.length >= MOST_ROOMS) return all;
    }
  }

  /** Follows a listing of up to 256 rooms, through joins and reconnects, in place of any earlier one. */
  async watchRooms(listener: (change: RoomsChange) => void, filter?: Filter): Promise<Unsubscribe> {
    checkListener(listener);
    const connection = this.#connection;
    const request = connection.nextRequest();
    const answered = connection.lobby.watch(request, Filter.write(filter), listener);
    connection.needLink();
    await answered;
    return () => {
      connection.lobby.unwatch(request);
      connection.requestFlush();
    };
  }

  /** Those of up to 512 users who are online, and where. It needs a token. */
  async findFriends(users: readonly string[]): Promise<Friend[]> {
    if (!Array.isArray(users)) throw mustBe("users", "an array", users);
    checkInteger("the number of users", users.length, 0, MOST_FRIENDS);
    return this.#ask(
      Out.findFriends,
      users.map((user) => checkName("a user", user, this.limits.name)),
    );
  }

  /** Says whether other users' `findFriends` may find this one. */
  setFindable(isFindable: boolean): void {
    checkChoice("findable", isFindable, [true, false]);
    this.#connection.lobby.isFindable = isFindable;
    if (this.#connection.link) this.#connection.requestFlush();
  }

  /** Disconnects and keeps the seat for the room's `actorTtl`. Reliable sends wait for `reconnect()`. */
  suspend(): void {
    this.#drain();
    this.#connection.suspend();
    this.#connection.requestFlush();
  }

  /** Connects at once: after `suspend()`, or in place of a link that is known to be dead. */
  reconnect(): void {
    this.#connection.reconnect();
    this.#connection.requestFlush();
  }

  /**
   * Sends what is queued, frees the seat, and disconnects, which lets a Node.js process end. With
   * `keepSeat`, whose default is the room's `keepSeatOnDrop`, the seat is held for a reclaim.
   */
  async close(options: { keepSeat?: boolean | undefined } = {}): Promise<void> {
    checkOptions(options, ["keepSeat"]);
    const { seat } = this.#connection;
    // If a listener has called this, its event is acknowledged first.
    await Promise.resolve();
    if (seat && (seat.isLeaving || !(options.keepSeat ?? seat.mirror.settings.keepSeatOnDrop))) {
      const timeout = new Deferred();
      const cancel = this.#connection.config.platform.setTimer(timeout.resolve, LEAVE_TIMEOUT);
      await Promise.race([seat.leave(), timeout.promise]);
      cancel();
    }
    this.#drain();
    this.#connection.end(new RoomwireError("interrupted", "the game called close()"));
    this.#connection.requestFlush();
  }

  #ask<T extends RoomPage | Friend[]>(tag: number, ...fields: unknown[]): Promise<T> {
    const answer = this.#connection.lobby.ask<T>(tag, this.#connection.nextRequest(), ...fields);
    this.#connection.needLink();
    return answer;
  }

  /** A spectator's are apart, so that a join never reclaims a place to watch from, nor the other way round. */
  #storedTicket(room: string | undefined, isSpectator: boolean | undefined): StoredTicket {
    const { app } = this.#connection.config;
    return new StoredTicket(
      this.#storage,
      isSpectator ? [app, "spectator", room ?? ""] : [app, room ?? ""],
    );
  }

  #drain(): void {
    if (this.#connection.link)
      this.#connection.seat?.drain(this.#connection.link, this.#connection.now());
  }

  async #join(
    mode: number,
    name: string | undefined,
    options: RandomJoinOptions,
    spectate?: true,
  ): Promise<Room<G>> {
    const wanted = describeJoin(mode, name, options, spectate);
    // A stored ticket that is damaged is as good as none.
    wanted.ticket =
      options.ticket === undefined
        ? fromHex(this.#storedTicket(name, spectate).get() ?? "")
        : readTicket(options.ticket);
    return this.#enter(wanted);
  }

  async #enter(wanted: SeatWanted): Promise<Room<G>> {
    const connection = this.#connection;
    if (connection.seat?.isLeaving) await connection.seat.leave();
    if (connection.seat ?? connection.joining) {
      throw new RoomwireError(
        "already_in_room",
        "the client is in a room, or joining one; leave first",
      );
    }
    const seat = await connection.join(wanted);
    const { room } = seat;
    // A player who was matched at random, or typed a code in lower case, comes back either way.
    const stored = [wanted.newSeat ? wanted.room : room.name, room.name].map((name) =>
      this.#storedTicket(name, seat.isSpectator),
    );
    for (const place of stored) place.set(room.ticket);
    seat.onEnd = (error) => {
      if (error && !error.isSeatGone && !seat.isLeaving) return;
      for (const place of stored) place.remove(room.ticket);
    };
    return room;
  }
}

function readTicket(text: string): Uint8Array {
  const ticket = typeof text === "string" ? fromHex(text.trim()) : undefined;
  if (!ticket)
    throw new RoomwireError("invalid_ticket", "a ticket must be the text of room.ticket");
  return ticket;
}
