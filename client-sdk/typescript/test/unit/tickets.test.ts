import assert from "node:assert/strict";
import { test } from "node:test";
import type { TicketStorage } from "../../src/index.ts";
import * as Out from "../../src/wire/client-tags.ts";
import * as In from "../../src/wire/relay-tags.ts";
import { seated, TICKET, World } from "./virtual.ts";

class MemoryStorage extends Map<string, string> implements TicketStorage {
  getItem = this.get.bind(this);
  setItem = this.set.bind(this);
  removeItem = this.delete.bind(this);
}

/** What a new page sends when it joins `name`. */
async function reload(tickets: TicketStorage, name: string) {
  const world = new World();
  const joining = world.client({ tickets }).joinOrCreate(name);
  await world.welcome();
  return { world, joining };
}

test("a join after a reload reclaims the seat, in that room alone", async () => {
  const tickets = new MemoryStorage();
  await seated({ tickets });
  assert.deepEqual((await reload(tickets, "attic")).world.socket.got(Out.reclaim), []);

  const { world, joining } = await reload(tickets, "den");
  assert.deepEqual(world.socket.got(Out.reclaim)[0]?.slice(4), [TICKET, {}, [], "den"]);
  world.giveSeat({ incarnation: 2 });
  assert.equal((await joining).reclaimed, true);
});

test("a reclaimed seat is kept for its room's name, and not for a join with no name", async () => {
  const tickets = new MemoryStorage();
  const first = new World();
  const reclaiming = first.client({ tickets }).reclaim((await seated()).room.ticket);
  await first.welcome();
  first.giveSeat({ incarnation: 2 });
  await reclaiming;
  assert.equal((await reload(tickets, "den")).world.socket.got(Out.reclaim).length, 1);

  const world = new World();
  void world.client({ tickets }).joinRandom();
  await world.welcome();
  assert.deepEqual(world.socket.got(Out.reclaim), []);
});

test("a ticket whose seat is gone leads to a fresh join", async () => {
  const tickets = new MemoryStorage();
  await seated({ tickets });
  const { world, joining } = await reload(tickets, "den");
  world.socket.say([In.failed, ["seat_expired", "why"], 1]);
  assert.equal(world.socket.got(Out.join).length, 1);
  world.giveSeat();
  assert.equal((await joining).reclaimed, false);
});

test("a ticket goes with a leave or a kick, and stays when the seat may still be there", async () => {
  for (const [code, isKept] of [
    ["kicked", false],
    ["replaced", true],
    ["shutdown", true],
  ] as const) {
    const tickets = new MemoryStorage();
    const { world } = await seated({ tickets });
    world.socket.say([In.closed, [code, "why"]]);
    assert.equal(tickets.size > 0, isKept, code);
  }
  const tickets = new MemoryStorage();
  const { world, room } = await seated({ tickets });
  void room.leave();
  world.socket.say([In.left]);
  assert.equal(tickets.size, 0);
});

test("a storage that fails is reported, and costs no join", async (context) => {
  const reported = context.mock.method(console, "error", () => undefined);
  const fail = () => {
    throw new Error("the storage is blocked");
  };
  const { room } = await seated({ tickets: { getItem: fail, setItem: fail, removeItem: fail } });
  assert.ok(room.isJoined && reported.mock.callCount() > 0);
});

test("watching a room does not take up the seat that is held there", async () => {
  const tickets = new MemoryStorage();
  await seated({ tickets });
  const world = new World();
  void world.client({ tickets }).spectate("den");
  await world.welcome();
  assert.deepEqual(
    [world.socket.got(Out.reclaim), world.socket.got(Out.join)[0]?.[13]],
    [[], true],
  );
});
