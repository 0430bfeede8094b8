import type { RoomEvent } from "../events.ts";
import { readRoles } from "../wire/addressing.ts";
import { decodePayload } from "../wire/decode.ts";
import type { RelayMessage, WireOwner } from "../wire/messages.ts";
import * as In from "../wire/relay-tags.ts";
import { readBans, readCheckpoint } from "./mirror.ts";
import type { Seat } from "./seat.ts";
import { objectId } from "./snapshot.ts";

/** Applies what happens in a room to the mirrors, and turns it into the game's events. */
export class RoomStream {
  /** The highest cache id that has come, and the highest that the last snapshot replays. */
  cacheSeen = 0;
  cacheTop = 0;
  readonly #seat: Seat;

  constructor(seat: Seat) {
    this.#seat = seat;
  }

  /** Says if the message is an event or a call for the master. It skips those that it does not know. */
  apply(message: RelayMessage): boolean | null | undefined {
    const { mirror, objects } = this.#seat;
    switch (message[0]) {
      case In.event: {
        const [, sender, code, time, bytes, cacheId, forMaster] = message;
        const replayed = this.#noteCached(cacheId);
        const data = decodePayload(bytes);
        return this.#push(
          { type: "event", code, data, bytes, sender, time, reliable: true, replayed },
          forMaster,
        );
      }
      case In.called: {
        const [, id, sender, roles, code, time, bytes, cacheId, forMaster] = message;
        const replayed = this.#noteCached(cacheId);
        const data = decodePayload(bytes);

        return this.#push(
          {
            type: "call",
            objectId: objectId(id),
            object: objects.get(id),
            roles: readRoles(roles),
            code,
            data,
            bytes,
            sender,
            time,
            replayed,
          },
          forMaster,
        );
      }
      case In.unreliableEvent: {
        const [, sender, code, time, sequence, bytes] = message;
        if (!mirror.actors.get(sender)?.freshness.admit(code, sequence)) break;
        const data = decodePayload(bytes);
        this.#seat.events.push({
          type: "event",
          code,
          data,
          bytes,
          sender,
          time,
          reliable: false,
          replayed: false,
        });
        break;
      }
      case In.states:
      case In.unreliableStates:
        objects.handleStates(message);
        break;
      case In.properties: {
        const owner = this.#find(message[1]);
        if (owner !== undefined) mirror.write(owner, message[4], message[2], message[3]);
        break;
      }
      case In.actorJoined:
        mirror.addActor(message[1], message[2], message[3] ?? undefined);
        break;
      case In.actorLeft:
        mirror.removeActor(message[1], message[2]);
        break;
      case In.presence:
        mirror.setPresence(message[1], message[2]);
        break;
      case In.master:
        mirror.setMaster(message[1], message[2]);
        break;
      case In.options:
        mirror.setSettings(message[1]);
        break;
      case In.checkpoint:
        mirror.checkpoint = readCheckpoint(message[1], message[2], message[3]);
        break;
      case In.bans:
        mirror.setBans(readBans(message[1]));
        break;
      case In.members:
        mirror.setMembers(message[1], message[2] ?? []);
        break;
      case In.spectators:
        mirror.setSpectators(message[1]);
        break;
      case In.announcement:
        this.#seat.events.push({ type: "announcement", text: message[1] });
        break;
      case In.level: {
        const [, level, author, time, patch] = message;
        if (mirror.setLevel(level)) objects.endLevel(author);
        mirror.write(null, patch, author, time);
        break;
      }
      case In.spawned:
        objects.handleSpawned(message);
        break;
      case In.despawned:
        objects.handleDespawned(message[3] ?? [], message[1], message[2]);
        break;
      case In.roles:
        for (const [id, roles] of message[1] ?? []) objects.handleRoles(id, roles);
        break;
      case In.objectState:
        objects.handleStoredState(message);
        break;
      case In.hidden:
        objects.handleHidden(message[1]);
        break;
      case In.claimed: {
        const object = objects.get(message[1]);
        if (object) this.#seat.events.push({ type: "claimed", object, by: message[2] });
        break;
      }
      default:
    }
    return undefined;
  }

  #push(event: RoomEvent, forMaster: boolean | null | undefined): typeof forMaster {
    if (forMaster) this.#seat.events.pushForMaster(event, this.#seat.mirror.epoch);
    else this.#seat.events.push(event);
    return forMaster;
  }

  /** Says whether an event or a call is a replay from the cache. */
  #noteCached(cacheId: number | null | undefined): boolean {
    if (typeof cacheId !== "number") return false;
    this.cacheSeen = Math.max(this.cacheSeen, cacheId);
    return cacheId <= this.cacheTop;
  }

  /** Gives `null` for the room, and `undefined` for an actor or an object that is gone. */
  #find(owner: WireOwner) {
    if (owner === 0) return null;
    return typeof owner === "number"
      ? this.#seat.mirror.actors.get(owner)
      : this.#seat.objects.get(owner);
  }
}
