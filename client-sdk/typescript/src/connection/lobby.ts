import { Deferred } from "../deferred.ts";
import { callListener } from "../emitter.ts";
import { RoomwireError } from "../error.ts";
import { type Properties, sameValue, toProperties } from "../properties.ts";
import * as Out from "../wire/client-tags.ts";
import type { ClientMessage } from "../wire/encode.ts";
import type { WireRoomInfo } from "../wire/messages.ts";

/** One room in a listing. */
export interface RoomInfo {
  readonly name: string;
  /** The seats that are taken, by active and inactive actors. */
  readonly actors: number;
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

/** A request that needs no seat, and is asked again on each new link. */
interface Question<T> {
  message: ClientMessage;
  isAsked: boolean;
  result: Deferred<T>;
}

interface Watch extends Question<void> {
  request: number;
  listener: (change: RoomsChange) => void;
  /** Absent until the first answer. */
  rooms?: Map<string, RoomInfo>;
  more: boolean;
  isAnsweredOnThisLink: boolean;
}

function readRoomInfo([
  name,
  actors,
  maxActors,
  open,
  hasPassword,
  reserved,
  properties,
]: WireRoomInfo): RoomInfo {
  return {
    name,
    actors,
    maxActors,
    open: open ?? false,
    hasPassword: hasPassword ?? false,
    reserved,
    properties: toProperties(properties),
  };
}

/** The requests for pages of rooms, and the one listing that the client follows. */
export class Lobby {
  /** Asked one at a time, oldest first, as each costs the relay as much as 20 messages. */
  readonly #pages = new Map<number, Question<RoomPage>>();
  #watch: Watch | undefined;
  #owesUnwatch = false;

  get pending(): number {
    return this.#pages.size + (this.#watch && !this.#watch.rooms ? 1 : 0);
  }

  get hasQuestion(): boolean {
    return (
      this.#owesUnwatch || this.#watch?.isAsked === false || this.#firstPage?.isAsked === false
    );
  }

  list(
    request: number,
    filter: unknown,
    after: string | undefined,
    limit: number | undefined,
  ): Promise<RoomPage> {
    const result = new Deferred<RoomPage>();
    this.#pages.set(request, {
      message: [Out.list, request, after, filter, limit],
      isAsked: false,
      result,
    });
    return result.promise;
  }

  watch(request: number, filter: unknown, listener: (change: RoomsChange) => void): Promise<void> {
    this.#endWatch(new RoomwireError("interrupted", "a newer watch replaced this one"));
    const result = new Deferred();
    const message: ClientMessage = [Out.watch, request, filter];
    this.#watch = {
      request,
      message,
      listener,
      result,
      isAsked: false,
      isAnsweredOnThisLink: false,
      more: false,
    };
    return result.promise;
  }

  unwatch(request: number): void {
    if (this.#watch?.request !== request) return;
    this.#watch = undefined;
    this.#owesUnwatch = true;
  }

  takeQuestions(): ClientMessage[] {
    const messages: ClientMessage[] = this.#owesUnwatch ? [[Out.unwatch]] : [];
    this.#owesUnwatch = false;
    for (const question of [this.#firstPage, this.#watch]) {
      if (!question || question.isAsked) continue;
      question.isAsked = true;
      messages.push(question.message);
    }
    return messages;
  }

  handlePage(request: number, rooms: WireRoomInfo[], more: boolean): void {
    this.#pages.get(request)?.result.resolve({ rooms: rooms.map(readRoomInfo), more });
    this.#pages.delete(request);
  }

  handleChange(request: number, news: WireRoomInfo[], gone: string[], more: boolean): void {
    const watch = this.#watch;
    if (watch?.request !== request) return;
    const isFirst = !watch.rooms;
    const rooms = (watch.rooms ??= new Map<string, RoomInfo>());
    const listed = news.map(readRoomInfo);
    // A new link starts with the whole listing, of which the game needs only what differs.
    const missing = watch.isAnsweredOnThisLink
      ? gone
      : [...rooms.keys()].filter((name) => listed.every((room) => room.name !== name));
    const removed = missing.filter((name) => rooms.delete(name));
    const changed = listed.filter((room) => !sameValue(room, rooms.get(room.name)));
    for (const room of changed) rooms.set(room.name, room);
    const isNews = isFirst || more !== watch.more || changed.length + removed.length > 0;
    watch.isAnsweredOnThisLink = true;
    watch.more = more;
    watch.result.resolve();
    if (!isNews) return;
    const sorted = [...rooms.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
    // Later, so that the game never runs in the middle of a batch.
    queueMicrotask(() => callListener(watch.listener, { rooms: sorted, changed, removed, more }));
  }

  handleFailure(request: number, error: RoomwireError): void {
    this.#pages.get(request)?.result.reject(error);
    this.#pages.delete(request);
    if (this.#watch?.request === request) this.#endWatch(error, true);
  }

  handleLinkLost(): void {
    this.#owesUnwatch = false;
    for (const page of this.#pages.values()) page.isAsked = false;
    if (this.#watch) this.#watch.isAsked = this.#watch.isAnsweredOnThisLink = false;
  }

  failAll(error: RoomwireError): void {
    for (const request of this.#pages.keys()) this.handleFailure(request, error);
    this.#endWatch(error);
  }

  get #firstPage(): Question<RoomPage> | undefined {
    return this.#pages.size > 0 ? this.#pages.values().next().value : undefined;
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
