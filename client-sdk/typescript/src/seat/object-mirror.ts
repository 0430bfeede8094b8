import type { DespawnReason } from "../events.ts";
import { difference, toProperties } from "../properties.ts";
import { RoomObject } from "../room-object.ts";
import { Layout } from "../wire/layout.ts";
import type {
  Spawned,
  States,
  StoredState,
  WireMap,
  WireObjectId,
  WireRoles,
} from "../wire/messages.ts";
import * as In from "../wire/relay-tags.ts";
import type { Seat } from "./seat.ts";
import { objectId, type Snapshot } from "./snapshot.ts";
import { RESTS, State, TELEPORTS } from "./state.ts";

const DESPAWN_REASONS: readonly DespawnReason[] = [
  "unknown",
  "despawned",
  "taken",
  "ownerLeft",
  "levelChanged",
  "outOfView",
];
const NO_BYTES = new Uint8Array();

/** The client's copy of the room's objects, and the events that each change gives the game. */
export class ObjectMirror {
  readonly live = new Map<string, RoomObject>();
  /** This client's spawns that the relay has yet to echo. They can be written already. */
  readonly unborn = new Map<string, RoomObject>();
  /**
   * The last states of those that went out of sight in their present epoch. A datagram may have
   * brought one that is newer than the state with which the object comes back.
   */
  readonly #hidden = new Map<RoomObject, State>();
  readonly #seat: Seat;

  constructor(seat: Seat) {
    this.#seat = seat;
  }

  get(id: WireObjectId): RoomObject | undefined {
    return this.live.get(objectId(id));
  }

  handleSpawned(message: Spawned): void {
    const [, , , , , time, fields, properties, layout, entered] = message;
    this.#add(message, fields ? State.first(fields, layout, time, entered) : undefined, properties);
  }

  /** The spawn has its result. If its echo has not come before that, it never will. */
  stopExpecting(object: RoomObject): void {
    if (this.unborn.delete(object.id)) this.#seat.replicator.forget(object);
  }

  handleDespawned(ids: WireObjectId[], reason: number, by: number): void {
    for (const id of ids) {
      const object = this.get(id);
      if (object) this.#remove(object, DESPAWN_REASONS[reason] ?? "unknown", by || undefined);
    }
  }

  /** The relay sends no `despawned` for these. */
  endLevel(by: number): void {
    for (const object of this.live.values()) {
      if (!object.outlivesLevel) this.#remove(object, "levelChanged", by);
    }
  }

  handleRoles(id: WireObjectId, roles: WireRoles): void {
    const object = this.get(id);
    if (!object) return;
    this.#setRoles(object, roles);
    this.#seat.replicator.regain(object);
  }

  /** Applies an authority's writes, but for those that are late or that this client does not see. */
  handleStates([tag, sender, time, sequence, writes]: States): void {
    for (const [id, epoch, marks, written, layoutId, newLayout] of writes ?? []) {
      const object = this.get(id);
      const before = object?.current;
      if (!before || epoch !== object.epoch || sequence <= before.sequence) continue;
      let layout: Layout | undefined;
      if (typeof layoutId === "number") {
        layout = newLayout ? new Layout(layoutId, newLayout) : before.layout;
        if (layout?.id !== layoutId) continue;
      }
      // A reliable state may stay for long, so it must not keep the batch that it came in alive.
      const fields = (written ?? []).map(
        (field, index) =>
          (tag === In.states ? field?.slice() : field) ?? before.fields[index] ?? NO_BYTES,
      );
      object.current = new State(fields, layout, time, sequence, marks);
      this.#reportState(object, sender, before);
    }
  }

  handleStoredState(message: StoredState): void {
    const object = this.get(message[1]);
    if (!object) return;
    const known = object.current?.sequence ?? 0;
    // This client's own writes in the epoch are newer, and so is a datagram that overtook the message.
    if (known > (object.stateAuthority === this.#seat.actor ? 0 : message[3])) return;
    this.#replaceState(object, State.stored(message));
    this.#seat.replicator.stop(object);
    this.#seat.replicator.regain(object);
  }

  handleHidden(id: WireObjectId): void {
    const object = this.get(id);
    if (object) this.#replaceState(object, undefined);
  }

  /** Becomes the snapshot, by the same steps and events as live changes take. */
  catchUp(snapshot: Snapshot, time: number): void {
    this.#hidden.clear();
    for (const object of this.live.values()) {
      if (!snapshot.objects.has(object.id)) this.#remove(object, "unknown", undefined);
    }
    for (const [id, { spawned, state, properties }] of snapshot.objects) {
      const object = this.live.get(id);
      if (!object) {
        this.#add(spawned, state, properties);
        continue;
      }
      const roles = spawned[4];
      // All that this client wrote in an unbroken epoch arrives, so its own state stands.
      const isOwn = object.stateAuthority === this.#seat.actor && object.epoch === roles[1];
      object.lastWrites.clear();
      this.#setRoles(object, roles);
      if (!isOwn && !isSameState(object.current, state)) this.#replaceState(object, state);
      this.#seat.replicator.regain(object);
      this.#seat.mirror.write(object, difference(object.properties, properties), undefined, time);
    }
  }

  #add(
    [, wireId, [archetype], rules, roles, , , , , entered]: Spawned,
    state: State | undefined,
    properties: WireMap | null | undefined,
  ): void {
    const id = objectId(wireId);
    const own = this.unborn.get(id);
    const object = own ?? new RoomObject(this.#seat, wireId, archetype, rules, roles);
    object.roles = roles;
    object.currentProperties = toProperties(properties);
    // Its spawner may have moved it already. The master's role may also have moved since the spawn.
    if (!own || object.stateAuthority !== this.#seat.actor || object.epoch !== 1) {
      object.current = state;
      this.#seat.replicator.forget(object);
    }
    this.unborn.delete(id);
    this.live.set(id, object);
    this.#seat.events.push({ type: "spawned", object, entered: Boolean(entered) });
    this.#reportState(object, undefined, undefined);
  }

  #remove(object: RoomObject, reason: DespawnReason, by: number | undefined): void {
    this.live.delete(object.id);
    this.#hidden.delete(object);
    this.#seat.replicator.forget(object);
    this.#seat.events.push({ type: "despawned", object, reason, by });
  }

  #setRoles(object: RoomObject, roles: WireRoles): void {
    const { actor } = this.#seat;
    const { owner, stateAuthority, epoch } = object;
    const [, , , input, hadLapsed] = object.roles;
    object.roles = roles;

    if (object.owner !== owner)
      this.#seat.events.push({ type: "ownerChanged", object, owner: object.owner });
    if (object.epoch !== epoch) {
      if (stateAuthority === actor) {
        this.#seat.replicator.lose(object, owner === actor);
        this.#reportState(object, actor, undefined);
      }
      if (object.current) object.current.sequence = 0;
      object.lastWrites.clear();
      object.position = undefined;
      this.#hidden.delete(object);
      this.#seat.events.push({
        type: "stateAuthorityChanged",
        object,
        actor: object.stateAuthority,
      });
    }
    if (object.owner !== actor && object.stateAuthority !== actor)
      this.#seat.replicator.forget(object);
    if ((input ?? 0) !== (roles[3] ?? 0) || !hadLapsed !== !roles[4]) {
      this.#seat.events.push({
        type: "inputAuthorityChanged",
        object,
        actor: object.inputAuthority,
      });
    }
  }

  /** Takes the relay's word for a state, or for its being out of sight. */
  #replaceState(object: RoomObject, state: State | undefined): void {
    const before = object.current;
    if (state) {
      const lastSeen = this.#hidden.get(object);
      this.#hidden.delete(object);
      object.current = lastSeen && lastSeen.sequence > state.sequence ? lastSeen : state;
      this.#reportState(object, undefined, before);
    } else if (before) {
      this.#hidden.set(object, before);
      object.current = undefined;
      this.#seat.events.push({ type: "hidden", object });
    }
  }

  #reportState(object: RoomObject, sender: number | undefined, before: State | undefined): void {
    if (!object.current) return;
    const { value, time, marks } = object.current;
    const teleported = !before || ((marks ^ before.marks) & TELEPORTS) !== 0;
    const rests = (marks & RESTS) !== 0;
    this.#seat.events.push({
      type: "state",
      object,
      state: value,
      sender,
      time,
      teleported,
      rests,
    });
  }
}

function isSameState(a: State | undefined, b: State | undefined): boolean {
  if (!a || !b) return a === b;
  return (
    a.sequence === b.sequence &&
    a.marks === b.marks &&
    a.layout?.id === b.layout?.id &&
    a.holds(b.bytes, b.layout?.bytes)
  );
}
