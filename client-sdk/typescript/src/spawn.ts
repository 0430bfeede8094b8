import { type Patch, toProperties } from "./properties.ts";
import { RoomObject, type Sync, SYNCS, type Transfer, TRANSFERS } from "./room-object.ts";
import type { Seat } from "./seat/seat.ts";
import { State } from "./seat/state.ts";
import * as Out from "./wire/client-tags.ts";
import {
  checkActor,
  checkChoice,
  checkName,
  checkOptions,
  checkProperties,
  checkGroup,
} from "./wire/limits.ts";
import type { WireRoles, WireRules } from "./wire/messages.ts";
import { type Point, writePoint } from "./wire/place.ts";

export interface SpawnOptions {
  /** By default `"unreliable"`, which suits movement. */
  sync?: Sync | undefined;
  /** By default `"fixed"`. */
  transfer?: Transfer | undefined;
  /** Makes it the room's, so that whoever is master runs it. */
  forRoom?: boolean | undefined;
  /** Passes it to the room when its owner leaves. It is the default with `forRoom`. */
  outlivesOwner?: boolean | undefined;
  outlivesLevel?: boolean | undefined;
  /** Lets anyone `take` it. */
  pickup?: boolean | undefined;
  /** Fails with `key_exists` if an object has this key, or had it and was taken in this level. */
  key?: string | undefined;
  /** Lets anyone take its input authority while that is free. */
  openInput?: boolean | undefined;
  inputAuthority?: number | undefined;
  /** Limits its state to this interest group's subscribers. */
  group?: number | undefined;
  /** Makes it exist only for those who have it in view. */
  position?: Point | undefined;
  properties?: Patch | undefined;
}

const SPAWN_OPTIONS = [
  "sync",
  "transfer",
  "forRoom",
  "outlivesOwner",
  "outlivesLevel",
  "pickup",
  "key",
  "openInput",
  "inputAuthority",
  "group",
  "position",
  "properties",
];

/** @internal Queues a spawn, and returns the object as the relay will make it. */
export function spawn(
  seat: Seat,
  archetype: string,
  state: unknown,
  options: SpawnOptions,
): RoomObject {
  const { actor, host, mirror, objects, replicator, requests } = seat;
  checkOptions(options, SPAWN_OPTIONS);
  const { forRoom = false, key, inputAuthority, group, properties = {} } = options;
  checkName("an archetype", archetype, host.limits.name);
  checkProperties(properties, host.limits);
  if (key !== undefined) checkName("a key", key, host.limits.name);
  if (inputAuthority !== undefined) checkActor(inputAuthority);
  if (group !== undefined) checkGroup(group);
  const position = options.position && writePoint(options.position);
  if (position) requests.require("interest");

  const rules: WireRules = [
    checkChoice("transfer", options.transfer ?? "fixed", TRANSFERS),
    checkChoice("sync", options.sync ?? "unreliable", SYNCS),
    options.outlivesOwner ?? forRoom,
    options.outlivesLevel ?? false,
    options.pickup ?? false,
    key,
    options.openInput ?? false,
  ];
  const roles: WireRoles = [
    forRoom ? mirror.master : actor,
    1,
    forRoom ? null : actor,
    inputAuthority,
    false,
    group,
  ];
  const serial = seat.serial + 1;
  const object = new RoomObject(seat, [actor, serial], archetype, rules, roles);
  try {
    const { fields, layout } = replicator.encode(object, state);
    const { stamp, level } = requests;
    const epoch = requests.epochToStore(forRoom);
    object.current = State.first(fields, layout, stamp);
    object.position = position;
    object.currentProperties = toProperties(properties);
    object.spawnResult = requests.send(
      "spawn",
      [
        Out.spawn,
        serial,
        [archetype],
        rules,
        stamp,
        fields,
        level,
        forRoom,
        epoch,
        inputAuthority,
        group,
        properties,
        layout,
        position,
      ],
      () => objects.stopExpecting(object),
    );
  } catch (error) {
    replicator.forget(object);
    throw error;
  }
  seat.serial = serial;
  objects.unborn.set(object.id, object);
  return object;
}
