import type { SeatWanted } from "./connection/join-request.ts";

import { Filter } from "./filter.ts";
import type { Patch } from "./properties.ts";
import { capabilitiesFor, ROOM_OPTIONS, type RoomOptions, writeOptions } from "./settings.ts";

import {
  checkChoice,
  checkGroups,
  checkInteger,
  checkName,
  checkOptions,
  checkRecord,
} from "./wire/limits.ts";

/** Players who must end up in one room. Each makes the same join with it, in any order. */
export interface Party {
  /** Whoever knows it can take a reserved seat, so others must not be able to guess it. */
  id: string;
  size: number;
  /** How many milliseconds the seats are reserved: 30,000 by default, and at most 300,000. */
  hold?: number | undefined;
}

export interface ReclaimOptions {
  /** This actor's first properties. */
  properties?: Patch | undefined;
  /** Interest groups to start in. They bring their cached events, which a later `subscribe` does not. */
  groups?: Iterable<number> | undefined;
}

/** The room's options count only if the join creates it, except that `password` also opens one. */
export type JoinOptions = RoomOptions &
  ReclaimOptions & {
    /** The room's first properties, if the join creates it. */
    roomProperties?: Patch | undefined;
    party?: Party | undefined;
    /** Tries to reclaim this seat first, and joins afresh if it is gone or in another room. */
    ticket?: string | undefined;
  };

export type RandomJoinOptions = JoinOptions & {
  filter?: Filter | undefined;
  /** The matching room with the most actors (the default), the fewest, or any. */
  pick?: "fill" | "even" | "random" | undefined;
};

export type SpectateOptions = Pick<JoinOptions, "password" | "groups" | "ticket">;

/** @internal The modes of a join, as they travel. */
export const JOIN = 0;
/** @internal */
export const CREATE = 1;
/** @internal */
export const JOIN_OR_CREATE = 2;

const JOIN_OPTIONS = [...ROOM_OPTIONS, "properties", "groups", "roomProperties", "party", "ticket"];

/** @internal Checks a join's options, and puts them as they travel. With no room, a join is random. */
export function describeJoin(
  mode: number,
  room: string | undefined,
  options: RandomJoinOptions,
  spectate?: true,
): SeatWanted {
  const isRandom = room === undefined && mode !== CREATE;
  checkOptions(options, isRandom ? [...JOIN_OPTIONS, "filter", "pick"] : JOIN_OPTIONS);
  const { properties, groups, roomProperties, party, filter, pick = "fill" } = options;
  return {
    ...describeReclaim({ properties, groups }),
    room,
    needs: spectate ? ["spectators"] : capabilitiesFor(options),
    newSeat: [
      mode,
      writeOptions(options),
      copy(roomProperties),
      isRandom
        ? [checkChoice("pick", pick, ["fill", "even", "random"]), Filter.write(filter)]
        : undefined,
      party && [
        checkName("a party's id", party.id),
        checkInteger("a party's size", party.size, 1),
        checkInteger("a party's hold", party.hold ?? 30_000, 0, 300_000),
      ],
      spectate,
    ],
  };
}

/** @internal */
export function describeReclaim(options: ReclaimOptions): SeatWanted {
  checkOptions(options, ["properties", "groups"]);
  return {
    properties: copy(options.properties),
    groups: checkGroups(options.groups ?? []),
    needs: [],
  };
}

function copy(properties: Patch = {}): Patch {
  checkRecord("properties", properties);
  return { ...properties };
}
