import { Actor } from "../actor.ts";
import type { Ban, Checkpoint, LeaveReason, Presence } from "../events.ts";
import { applyPatch, difference, sameValue, toProperties } from "../properties.ts";
import type { RoomObject } from "../room-object.ts";
import { DEFAULT_SETTINGS, readSettings } from "../settings.ts";
import { decodePayload } from "../wire/decode.ts";
import { emptyRecord } from "../wire/encode.ts";
import type { WireBan, WireMap } from "../wire/messages.ts";
import type { Seat } from "./seat.ts";
import type { Snapshot } from "./snapshot.ts";

const PRESENCES: readonly Presence[] = ["active", "stalled", "inactive"];
const LEAVE_REASONS: readonly LeaveReason[] = ["unknown", "left", "expired", "kicked", "removed"];

export function readBans(bans: WireBan[] | null | undefined): Ban[] {
  return (bans ?? []).map(([actor, user, alsoRemoved, caveat]) => ({
    actor,
    user: user ?? undefined,
    alsoRemoved: alsoRemoved ?? [],
    caveat: caveat ?? undefined,
  }));
}

export function readCheckpoint(author: number, time: number, payload: Uint8Array): Checkpoint {
  const bytes = payload.slice();
  return { author, time, bytes, data: decodePayload(bytes) };
}

/** The client's copy of the room, its objects aside, and the events that each change gives the game. */
export class Mirror {
  master = 0;
  epoch = 0;
  level = 0;
  settings = DEFAULT_SETTINGS;
  readonly properties = emptyRecord();
  readonly actors = new Map<number, Actor>();
  readonly me: Actor;
  checkpoint: Checkpoint | undefined;
  bans: Ban[] = [];
  readonly members = new Map<number, number[]>();
  spectators = 0;
  readonly #seat: Seat;

  constructor(seat: Seat) {
    this.#seat = seat;
    this.me = new Actor(seat, seat.actor);
  }

  addActor(id: number, properties: WireMap | null | undefined, user: string | undefined): Actor {
    const actor = id === this.me.id ? this.me : new Actor(this.#seat, id);
    actor.userName = user;
    applyPatch(actor.properties, properties ?? {});
    this.actors.set(id, actor);
    this.#seat.events.push({ type: "actorJoined", actor });
    return actor;
  }

  removeActor(id: number, reason: number): void {
    const actor = this.actors.get(id);
    if (!actor) return;
    this.actors.delete(id);
    this.#seat.events.push({
      type: "actorLeft",
      actor,
      reason: LEAVE_REASONS[reason] ?? "unknown",
    });
  }

  setPresence(id: number, number: number): void {
    const actor = this.actors.get(id);
    const presence = PRESENCES[number] ?? "inactive";
    if (!actor || actor.presence === presence) return;
    this.#seat.events.push({ type: "presence", actor, presence, previous: actor.presence });
    actor.currentPresence = presence;
  }

  setMaster(master: number, epoch: number): void {
    if (master === this.master && epoch === this.epoch) return;
    this.master = master;
    this.epoch = epoch;
    if (master !== this.me.id) {
      this.checkpoint = undefined;
      this.bans = [];
    }
    this.#seat.events.push({ type: "masterChanged", master });
  }

  /** A new master gets the list before the role, and so is not told of each ban. */
  setBans(bans: Ban[]): void {
    const fresh = bans.filter((ban) => this.bans.every((known) => known.actor !== ban.actor));
    this.bans = bans;
    if (this.master !== this.me.id) return;
    for (const ban of fresh) this.#seat.events.push({ type: "banned", ban });
  }

  setMembers(group: number, actors: number[]): void {
    if (sameValue(actors, this.members.get(group) ?? [])) return;
    if (actors.length > 0) this.members.set(group, actors);
    else this.members.delete(group);
    this.#seat.events.push({ type: "membersChanged", group, actors });
  }

  setSpectators(count: number): void {
    if (count === this.spectators) return;
    this.spectators = count;
    this.#seat.events.push({ type: "spectatorsChanged", count });
  }

  setSettings(map: WireMap | null | undefined): void {
    const settings = readSettings(map);
    if (sameValue(settings, this.settings)) return;
    this.settings = settings;
    this.#seat.events.push({ type: "settingsChanged", settings });
  }

  /** Returns whether the level is another one. */
  setLevel(level: number): boolean {
    if (level === this.level) return false;
    this.level = level;
    this.#seat.events.push({ type: "levelChanged", level });
    return true;
  }

  /** Applies a patch to an actor, an object, or with `null` the room. */
  write(
    owner: Actor | RoomObject | null,
    patch: WireMap | null | undefined,
    author: number | undefined,
    time: number,
  ): void {
    const changed = toProperties(patch);
    if (Object.keys(changed).length === 0) return;
    applyPatch(owner?.properties ?? this.properties, changed);
    if (author !== this.me.id) owner?.lastWrites.forget(changed);
    if (!owner) this.#seat.events.push({ type: "roomProperties", changed, author, time });
    else if (owner instanceof Actor)
      this.#seat.events.push({ type: "actorProperties", actor: owner, changed, author, time });
    else this.#seat.events.push({ type: "objectProperties", object: owner, changed, author, time });
  }

  /** Becomes the snapshot, by the same steps and events as live changes take. */
  catchUp(snapshot: Snapshot, time: number): void {
    const [, master, epoch, settings, level] = snapshot.start;
    this.me.lastWrites.clear();
    for (const id of this.actors.keys()) {
      if (!snapshot.actors.has(id)) this.removeActor(id, 0);
    }
    for (const [id, { presence, user, properties }] of snapshot.actors) {
      const known = this.actors.get(id);
      if (known) this.write(known, difference(known.properties, properties), undefined, time);
      else this.addActor(id, properties, user);
      this.setPresence(id, presence);
    }
    this.checkpoint = snapshot.checkpoint;
    this.setBans(snapshot.bans);
    this.setMaster(master, epoch);
    this.setSettings(settings);
    this.write(null, difference(this.properties, snapshot.properties), undefined, time);
    this.setLevel(level);
    for (const group of [...this.members.keys(), ...snapshot.members.keys()]) {
      this.setMembers(group, snapshot.members.get(group) ?? []);
    }
    this.setSpectators(snapshot.spectators);
  }
}
