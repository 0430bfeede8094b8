import { invalid } from "./error.ts";
import type { Capability } from "./wire/capabilities.ts";
import { readKeyedMap, snakeCase } from "./wire/keyed-map.ts";
import { checkChoice, checkInteger } from "./wire/limits.ts";
import type { WireMap } from "./wire/messages.ts";

/** A room's options as they stand. Times are in milliseconds. */
export interface RoomSettings {
  /** The seats, which inactive actors hold too. */
  readonly maxActors: number;
  /** Whether newcomers may join. */
  readonly open: boolean;
  /** Whether listings show the room. */
  readonly visible: boolean;
  readonly hasPassword: boolean;
  /** Who may write the room's properties, cache for the room and spawn for it. */
  readonly roomWriters: "anyone" | "master";
  /** Whether the master may write other actors' properties. */
  readonly masterWritesActors: boolean;
  /** How long a dropped actor's seat is held. */
  readonly actorTtl: number;
  /** How long the room outlasts its last seat. */
  readonly emptyTtl: number;
  /** The silence after which an actor is stalled: at least 1000, or 0 for never. */
  readonly stallAfter: number;
  /** How long unreliable broadcasts may wait to share a write. */
  readonly batchWindow: number;
  /** Whether the master's role never moves. The room then closes with that seat. */
  readonly dedicatedMaster: boolean;
  /** Whether `client.close()` keeps the seat. */
  readonly keepSeatOnDrop: boolean;
  /** The keys of the properties that listings show. */
  readonly listed: readonly string[];
  /** Whether only the master may spawn. */
  readonly onlyMasterSpawns: boolean;
  /** Whether the others' events and calls may only be for the master. */
  readonly onlyToMaster: boolean;
  /** The groups whose members the master chooses, by `setMembers`. */
  readonly privateGroups: readonly number[];
  /** The keys of actors' properties that only that actor and the master get. */
  readonly privateActorProperties: readonly string[];
  /** How many may watch without a seat, and how far behind they are. The delay is set at creation. */
  readonly maxSpectators: number;
  readonly spectatorDelay: number;
}

/** The options to create a room with, or to change. */
export type RoomOptions = {
  [K in Exclude<keyof RoomSettings, "hasPassword">]?: RoomSettings[K] | undefined;
} & {
  /** The password to enter with, or to set. The empty text means none. */
  password?: string | undefined;
};

const WRITERS = ["anyone", "master"];

const SHARED_DEFAULTS = {
  maxActors: 1024,
  open: true,
  visible: true,
  roomWriters: "anyone",
  masterWritesActors: false,
  actorTtl: 30_000,
  emptyTtl: 0,
  stallAfter: 3000,
  batchWindow: 8,
  dedicatedMaster: false,
  keepSeatOnDrop: false,
  listed: [],
  onlyMasterSpawns: false,
  onlyToMaster: false,
  privateGroups: [],
  privateActorProperties: [],
  maxSpectators: 0,
  spectatorDelay: 0,
} as const;

export const DEFAULT_SETTINGS: RoomSettings = { ...SHARED_DEFAULTS, hasPassword: false };

/** A value of the right type for each option. */
const OPTION_SAMPLES: WireMap = { ...SHARED_DEFAULTS, password: "" };

export const ROOM_OPTIONS = Object.keys(OPTION_SAMPLES);

export function readSettings(map: WireMap | null | undefined): RoomSettings {
  return {
    ...readKeyedMap(map, DEFAULT_SETTINGS),
    roomWriters: map?.room_writers ? "master" : "anyone",
  };
}

/** Takes the room's options, and checks their types. The relay checks the ranges, which depend on its limits. */
export function writeOptions(options: RoomOptions): WireMap {
  const map: WireMap = {};
  for (const [key, value] of Object.entries(options)) {
    if (value === undefined || !ROOM_OPTIONS.includes(key)) continue;
    const type = typeof OPTION_SAMPLES[key];
    if (typeof value !== type) throw invalid(`${key} must be of type ${type}`);
    if (type === "number") checkInteger(key, value, 0, 2 ** 53 - 1);
    map[snakeCase(key)] = key === "roomWriters" ? checkChoice(key, value, WRITERS) : value;
  }
  return map;
}

/** What a relay must have to honour these options. */
export function capabilitiesFor(options: RoomOptions): Capability[] {
  const { onlyMasterSpawns, onlyToMaster, privateGroups, privateActorProperties } = options;
  const needed: Capability[] = [];
  if ((onlyMasterSpawns ?? onlyToMaster ?? privateGroups ?? privateActorProperties) !== undefined) {
    needed.push("privacy");
  }
  if ((options.maxSpectators ?? options.spectatorDelay) !== undefined) needed.push("spectators");
  return needed;
}
