import { Deferred } from "../deferred.ts";
import type { RoomwireError } from "../error.ts";
import type { Seat } from "../seat/seat.ts";
import type { Capability } from "../wire/capabilities.ts";
import * as Out from "../wire/client-tags.ts";
import type { ClientMessage } from "../wire/encode.ts";

/** The fields of a `join` that a `reclaim` does not have, as they travel. */
export type NewSeat = [
  mode: number,
  options: unknown,
  roomProperties: unknown,
  matching: unknown,
  party: unknown,
  spectate: true | undefined,
];

/** With both `ticket` and `newSeat`, the ticket is tried first. */
export interface SeatWanted {
  room?: string | undefined;
  properties: unknown;
  groups: number[];
  needs: Capability[];
  ticket?: Uint8Array | undefined;
  newSeat?: NewSeat;
}

/** Why a ticket may fail while a fresh join would work, besides its seat being gone. */
const WORTH_A_JOIN = ["protocol_error", "no_such_room", "version_mismatch"];

/** A request for a seat, from the game's call to the end of the room's first snapshot. */
export class JoinRequest {
  readonly id: number;
  readonly result = new Deferred<Seat>();
  /** When it last went out, on any link. Its answer is the first reading of the room's clock. */
  sentAt: number | undefined;
  readonly wanted: SeatWanted;

  constructor(id: number, wanted: SeatWanted) {
    this.id = id;
    this.wanted = wanted;
  }

  message(key: Uint8Array | undefined, attempt: number, hint: string | undefined): ClientMessage {
    const { room, properties, groups, ticket, newSeat } = this.wanted;
    if (ticket || !newSeat)
      return [Out.reclaim, this.id, key, attempt, ticket, properties, groups, room];
    const [mode, options, roomProperties, matching, party, spectate] = newSeat;
    return [
      Out.join,
      this.id,
      key,
      attempt,
      mode,
      room,
      options,
      properties,
      groups,
      roomProperties,
      matching,
      party,
      hint,
      spectate,
    ];
  }

  /** Turns a refused reclaim into the join behind it, and says whether it did. */
  fallBack(error: RoomwireError): boolean {
    if (!this.wanted.ticket || !this.wanted.newSeat) return false;
    if (!error.isSeatGone && !WORTH_A_JOIN.includes(error.code)) return false;
    this.wanted.ticket = undefined;
    return true;
  }
}
