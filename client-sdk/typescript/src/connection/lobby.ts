import { Deferred } from "../deferred.ts";
import { callListener } from "../emitter.ts";
import { RoomwireError } from "../error.ts";
import { type Properties, sameValue, toProperties } from "../properties.ts";
import { checkCapability } from "../wire/capabilities.ts";
import * as Out from "../wire/client-tags.ts";
import type { ClientMessage } from "../wire/encode.ts";
import type { WireFriend, WireRoomInfo } from "../wire/messages.ts";

/** One room in a listing. */
export interface RoomInfo {
  readonly name: string;
  /** The seats that are taken, by active and inactive actors. */
  readonly actors: number;
  /** How many of those have dropped or stalled. */
  readonly absent: number;
  readonly maxActors: number;
  readonly open: boolean;
  readonly hasPassword: boolean;
  /** The further seats that are kept for parties. */
  readonly reserved: number;
  /** Those of its properties that it lists. */
  readonly properties: Properties;
}

export interface RoomPage {
  /** In the order of their names. */
  readonly rooms: RoomInfo[];
  /** Whether further rooms match. */
  readonly more: boolean;
}

/** A watched listing, and what has just changed in it. */
export interface RoomsChange extends RoomPage {
  readonly changed: RoomInfo[];
  readonly removed: string[];
}

/** A user who is online. */
export interface Friend {
  readonly user: string;
  /** Whether the user is in a room. */
  readonly playing: boolean;
  /** That room's name, unless it is hidden or for another version of the game. */
  readonly room: string | undefined;
}

/** A request that needs no seat, and is asked again on each new link. */
interface Question<T> {
  message: ClientMessage;
  isAsked?: boolean;
  result: Deferred<T>;
}

interface Watch extends Question<void> {
  request: number;
  listener: (change: RoomsChange) => void;
  /** These are absent until the first answer. */
  rooms?: Map<string, RoomInfo>;
  more?: boolean;
  isAnsweredOnThisLink?: boolean;
}

function readRoomInfo([
  name,
  actors,
  maxActors,
  open,
  hasPassword,
  reserved,
  properties,
  absent,
]: WireRoomInfo): RoomInfo {
  return {
    name,
    actors,
    absent: absent ?? 0,
    maxActors,
    open: open ?? false,
    hasPassword: hasPassword ?? false,
    reserved,
    properties: toProperties(properties),
  };
}

/** The requests for pages of rooms and for friends, and the one listing that the client follows. */
export class Lobby {
  /** Asked one at a time, oldest first, as each costs the relay as much as 20 messages. */
  readonly #questions = new Map<number, Question<unknown>>();
  #watch: Watch | undefined;
  #owesUnwatch = false;
  /** Whether the user may be found, and what the present link has said of that. */
  isFindable = true;
  saidFindable = true;

  get pending(): number {
    return this.#questions.size + (this.#watch && !this.#watch.rooms ? 1 : 0);
  }

  get hasQuestion(): boolean {
    return this.#owesUnwatch || this.isFindable !== this.saidFindable || this.#unasked.length > 0;
  }

  /** Asks a `list` or a `find_friends`. */
  ask<T extends RoomPage | Friend[]>(
    tag: number,
    request: number,
    ...fields: unknown[]
  ): Promise<T> {
    const result = new Deferred<unknown>();
    this.#questions.set(request, { message: [tag, request, ...fields], result });
    return result.promise as Promise<T>;
  }

  watch(request: number, filter: unknown, listener: (change: RoomsChange) => void): Promise<void> {
    this.#endWatch(new RoomwireError("interrupted", "a newer watchRooms() replaced it"));
    const result = new Deferred();
    const message: ClientMessage = [Out.watch, request, filter];
    this.#watch = {
      request,
      message,
      listener,
      result,
    };
    return result.promise;
  }

  unwatch(request: number): void {
    if (this.#watch?.request !== request) return;
    this.#watch = undefined;
    this.#owesUnwatch = true;
  }

  takeQuestions(capabilities: readonly string[]): ClientMessage[] {
    const messages: ClientMessage[] = this.#owesUnwatch ? [[Out.unwatch]] : [];
    this.#owesUnwatch = false;
    // A relay that lacks friends finds nobody anyway.
    if (this.isFindable !== this.saidFindable && capabilities.includes("friends")) {
      messages.push([Out.setFindable, this.isFindable]);
    }
    this.saidFindable = this.isFindable;
    for (const [request, { message }] of this.#questions) {
      try {
        if (message[0] === Out.findFriends) checkCapability(capabilities, "friends");
        break;
      } catch (error) {
        this.handleFailure(request, error as RoomwireError);
      }
    }
    for (const question of this.#unasked) {
      question.isAsked = true;
      messages.push(question.message);
    }
    return messages;
  }

  handlePage(request: number, rooms: WireRoomInfo[], more: boolean): void {
    this.#answer(request, { rooms: rooms.map(readRoomInfo), more });
  }

  handleFriends(request: number, friends: WireFriend[]): void {
    this.#answer(
      request,
      friends.map(([user, playing, room]) => ({
        user,
        playing: playing ?? false,
        room: room ?? undefined,
      })),
    );
  }

  handleChange(request: number, news: WireRoomInfo[], gone: string[], more: boolean): void {
    const watch = this.#watch;
    if (watch?.request !== request) return;

    const rooms = (watch.rooms ??= new Map<string, RoomInfo>());
    const listed = news.map(readRoomInfo);
    // A new link starts with the whole listing, of which the game needs only what differs.
    const missing = watch.isAnsweredOnThisLink
      ? gone
      : [...rooms.keys()].filter((name) => listed.every((room) => room.name !== name));
    const removed = missing.filter((name) => rooms.delete(name));
    const changed = listed.filter((room) => !sameValue(room, rooms.get(room.name)));
    for (const room of changed) rooms.set(room.name, room);
    const isNews = more !== watch.more || changed.length + removed.length > 0;
    watch.isAnsweredOnThisLink = true;
    watch.more = more;
    watch.result.resolve();
    if (!isNews) return;
    const sorted = [...rooms.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
    // Later, so that the game never runs in the middle of a batch.
    queueMicrotask(() => callListener(watch.listener, { rooms: sorted, changed, removed, more }));
  }

  handleFailure(request: number, error: RoomwireError): void {
    this.#questions.get(request)?.result.reject(error);
    this.#questions.delete(request);
    if (this.#watch?.request === request) this.#endWatch(error, true);
  }

  handleLinkLost(): void {
    this.#owesUnwatch = false;
    for (const question of this.#questions.values()) question.isAsked = false;
    if (this.#watch) this.#watch.isAsked = this.#watch.isAnsweredOnThisLink = false;
  }

  failAll(error: RoomwireError): void {
    for (const request of this.#questions.keys()) this.handleFailure(request, error);
    this.#endWatch(error);
  }

  #answer(request: number, answer: RoomPage | Friend[]): void {
    this.#questions.get(request)?.result.resolve(answer);
    this.#questions.delete(request);
  }

  get #unasked(): (Question<unknown> | Watch)[] {
    const [first] = this.#questions.values();
    return [first, this.#watch].flatMap((question) =>
      !question || question.isAsked ? [] : question,
    );
  }

  /** With `empties`, a game that has been shown rooms is told that they are gone. */
  #endWatch(error: RoomwireError, empties = false): void {
    const watch = this.#watch;
    if (empties && watch?.rooms)
      this.handleChange(watch.request, [], [...watch.rooms.keys()], false);
    watch?.result.reject(error);
    this.#watch = undefined;
  }
}
