import { invalid } from "../error.ts";
import type { Ban, Checkpoint } from "../events.ts";
import { emptyRecord } from "../wire/encode.ts";
import type {
  RelayMessage,
  SnapshotStart,
  Spawned,
  WireMap,
  WireObjectId,
  WireOwner,
} from "../wire/messages.ts";
import * as In from "../wire/relay-tags.ts";
import { readBans, readCheckpoint } from "./mirror.ts";
import { State } from "./state.ts";

export function objectId([spawner, serial]: WireObjectId): string {
  return `${spawner}.${serial}`;
}

export function parseObjectId(id: string): number[] {
  if (/^\d+\.\d+$/.test(id)) return id.split(".").map(Number);
  throw invalid("expected an object of the room");
}

/** A snapshot of the room, built aside while it arrives. */
export class Snapshot {
  readonly start: SnapshotStart;
  readonly properties = emptyRecord();
  readonly actors = new Map<
    number,
    { presence: number; user: string | undefined; properties: WireMap }
  >();
  readonly objects = new Map<string, { spawned: Spawned; state?: State; properties: WireMap }>();
  /** For each sender whose events were dropped, how many. */
  readonly lost = new Map<number, number>();
  checkpoint: Checkpoint | undefined;
  bans: Ban[] = [];
  readonly members = new Map<number, number[]>();
  spectators = 0;

  constructor(start: SnapshotStart) {
    this.start = start;
  }

  /** Takes a message if it is part of a snapshot, and says whether it was. */
  add(message: RelayMessage): boolean {
    switch (message[0]) {
      case In.snapshotActor:
        this.actors.set(message[1], {
          presence: message[2],
          user: message[3] ?? undefined,
          properties: emptyRecord(),
        });
        break;
      case In.snapshotProperty:
        this.#propertiesOf(message[1])[message[2]] = message[3];
        break;
      case In.spawned:
        this.objects.set(objectId(message[1]), { spawned: message, properties: emptyRecord() });
        break;
      case In.objectState:
        known(this.objects.get(objectId(message[1]))).state = State.stored(message);
        break;
      case In.checkpoint:
        this.checkpoint = readCheckpoint(message[1], message[2], message[3]);
        break;
      case In.bans:
        this.bans = readBans(message[1]);
        break;
      case In.members:
        this.members.set(message[1], message[2] ?? []);
        break;
      case In.spectators:
        this.spectators = message[1];
        break;
      case In.lost:
        this.lost.set(message[1], message[2]);
        break;
      default:
        return false;
    }
    return true;
  }

  #propertiesOf(owner: WireOwner): WireMap {
    if (owner === 0) return this.properties;
    return known(
      typeof owner === "number" ? this.actors.get(owner) : this.objects.get(objectId(owner)),
    ).properties;
  }
}

function known<T>(item: T | undefined): T {
  if (!item) throw invalid("a snapshot has no such actor or object");
  return item;
}
