// What a relay sends, as docs/protocol.md specifies it. A field that may be missing may also be nil.

import type { WirePoint } from "./place.ts";
import type * as In from "./relay-tags.ts";

type Maybe<T> = T | null | undefined;
export type WireMap = Record<string, unknown>;

export type WireError = [code: string, message: string];
export type WireObjectId = [spawner: number, serial: number];
/** 0 for the room, an actor, or an object. */
export type WireOwner = number | WireObjectId;
export type WireOffer = [key: Uint8Array, certificate: Uint8Array, address?: Maybe<string>];
export type WireRoomInfo = [
  name: string,
  actors: number,
  maxActors: number,
  open: Maybe<boolean>,
  hasPassword: Maybe<boolean>,
  reserved: number,
  properties?: Maybe<WireMap>,
  absent?: Maybe<number>,
];
export type WireRules = [
  transfer: number,
  sync: number,
  outlivesOwner?: Maybe<boolean>,
  outlivesLevel?: Maybe<boolean>,
  pickup?: Maybe<boolean>,
  key?: Maybe<string>,
  openInput?: Maybe<boolean>,
];
export type WireRoles = [
  stateAuthority: number,
  epoch: number,
  owner?: Maybe<number>,
  inputAuthority?: Maybe<number>,
  inputLapsed?: Maybe<boolean>,
  group?: Maybe<number>,
];
export type WireBan = [
  actor: number,
  user?: Maybe<string>,
  alsoRemoved?: Maybe<number[]>,
  caveat?: Maybe<string>,
];
export type WireStateWrite = [
  object: WireObjectId,
  epoch: number,
  marks: number,
  fields?: Maybe<Maybe<Uint8Array>[]>,
  layoutId?: Maybe<number>,
  layout?: Maybe<Uint8Array>,
  position?: WirePoint,
];
export type WireEntered = [sequence: number, marks: number, layoutId?: Maybe<number>];
export type WireFriend = [user: string, playing?: Maybe<boolean>, room?: Maybe<string>];

export type Welcome = [
  tag: typeof In.welcome,
  version: number,
  key: Uint8Array,
  limits?: Maybe<WireMap>,
  capabilities?: Maybe<string[]>,
  nodes?: Maybe<string[]>,
  datagrams?: Maybe<WireOffer>,
];
export type Joined = [
  tag: typeof In.joined,
  request: number,
  room: string,
  actor: number,
  ticket: Uint8Array,
  incarnation: number,
  sequence: number,
  time: number,
  serial: number,
];
export type SnapshotStart = [
  tag: typeof In.snapshot,
  master: number,
  epoch: number,
  settings: Maybe<WireMap>,
  level: number,
];
export type Spawned = [
  tag: typeof In.spawned,
  object: WireObjectId,
  archetype: [name: string, digest?: Maybe<number>],
  rules: WireRules,
  roles: WireRoles,
  time: number,
  state?: Maybe<Uint8Array[]>,
  properties?: Maybe<WireMap>,
  layout?: Maybe<Uint8Array>,
  entered?: Maybe<WireEntered>,
];
export type StoredState = [
  tag: typeof In.objectState,
  object: WireObjectId,
  time: number,
  sequence: number,
  marks: number,
  fields?: Maybe<Uint8Array[]>,
  layout?: Maybe<[id: number, bytes: Uint8Array]>,
];
export type States = [
  tag: typeof In.states | typeof In.unreliableStates,
  sender: number,
  time: number,
  sequence: number,
  states?: Maybe<WireStateWrite[]>,
];

export type RelayMessage =
  | Welcome
  | Joined
  | SnapshotStart
  | Spawned
  | StoredState
  | States
  | [
      tag: typeof In.pong,
      sent: number,
      clock?: Maybe<number>,
      unreliable?: Maybe<number>,
      held?: Maybe<number>,
    ]
  | [tag: typeof In.ack, count: number]
  | [tag: typeof In.failed, error: WireError, request?: Maybe<number>]
  | [tag: typeof In.resumed, received: number, complete?: Maybe<boolean>]
  | [tag: typeof In.overflowed]
  | [tag: typeof In.rooms, request: number, rooms?: Maybe<WireRoomInfo[]>, more?: Maybe<boolean>]
  | [
      tag: typeof In.unreliableEvent,
      sender: number,
      code: number,
      time: number,
      sequence: number,
      payload: Uint8Array,
    ]
  | [tag: typeof In.left]
  | [tag: typeof In.closed, error: WireError, retry?: Maybe<boolean>]
  | [
      tag: typeof In.roomsChanged,
      request: number,
      changed?: Maybe<WireRoomInfo[]>,
      removed?: Maybe<string[]>,
      more?: Maybe<boolean>,
    ]
  | [tag: typeof In.redirect, url: string, hint?: Maybe<string>]
  | [tag: typeof In.nodes, nodes?: Maybe<string[]>]
  | [tag: typeof In.datagram, stay: number, first: number]
  | [tag: typeof In.echo, stay: number, sent: number]
  | [tag: typeof In.offer, datagrams: WireOffer]
  | [
      tag: typeof In.event,
      sender: number,
      code: number,
      time: number,
      payload: Uint8Array,
      cacheId?: Maybe<number>,
      forMaster?: Maybe<boolean>,
    ]
  | [
      tag: typeof In.properties,
      owner: WireOwner,
      author: number,
      time: number,
      patch?: Maybe<WireMap>,
    ]
  | [tag: typeof In.actorJoined, actor: number, properties?: Maybe<WireMap>, user?: Maybe<string>]
  | [tag: typeof In.actorLeft, actor: number, reason: number]
  | [tag: typeof In.presence, actor: number, presence: number]
  | [tag: typeof In.master, actor: number, epoch: number]
  | [tag: typeof In.options, settings?: Maybe<WireMap>]
  | [tag: typeof In.refused, number: number, error: WireError]
  | [tag: typeof In.snapshotActor, actor: number, presence: number, user?: Maybe<string>]
  | [tag: typeof In.snapshotProperty, owner: WireOwner, key: string, value: unknown]
  | [tag: typeof In.snapshotEnd, cacheTop: number]
  | [tag: typeof In.despawned, reason: number, by: number, objects?: Maybe<WireObjectId[]>]
  | [tag: typeof In.roles, changes?: Maybe<[object: WireObjectId, roles: WireRoles][]>]
  | [tag: typeof In.hidden, object: WireObjectId]
  | [tag: typeof In.claimed, object: WireObjectId, by: number]
  | [
      tag: typeof In.called,
      object: WireObjectId,
      caller: number,
      roles: number,
      code: number,
      time: number,
      payload: Uint8Array,
      cacheId?: Maybe<number>,
      forMaster?: Maybe<boolean>,
    ]
  | [tag: typeof In.level, level: number, author: number, time: number, patch?: Maybe<WireMap>]
  | [tag: typeof In.checkpoint, author: number, time: number, payload: Uint8Array]
  | [tag: typeof In.announcement, text: string]
  | [tag: typeof In.friends, request: number, friends?: Maybe<WireFriend[]>]
  | [tag: typeof In.members, group: number, actors?: Maybe<number[]>]
  | [tag: typeof In.spectators, count: number]
  | [tag: typeof In.lost, sender: number, events: number]
  | [tag: typeof In.bans, bans?: Maybe<WireBan[]>];
