// This is compiled and never run: each marked line must be a type error.

import { Client, Timeline } from "../../src/index.ts";

interface MyGame {
  events: { 1: string; 2: { x: number } };
  calls: { 1: boolean };
  states: { ship: { x: number }; door: { open: boolean } };
}

const room = await new Client<MyGame>("localhost", { app: "game" }).join("den");
const ship = room.spawn("ship", { x: 1 });

room.onEvent(2, (data) => data.x satisfies number);
room.on("event", (event) => event.code === 1 && (event.data satisfies string | undefined));
room.on(
  "spawned",
  ({ object }) => object.archetype === "door" && (object.state?.open satisfies boolean | undefined),
);
new Timeline(room).state(ship) satisfies { x: number } | undefined;

// @ts-expect-error There is no such code.
void room.raise(3, "hello");
// @ts-expect-error The data is another code's.
void room.raise(2, "hello");
// @ts-expect-error There is no such event.
room.on("actorJoins", () => undefined);
// @ts-expect-error The state is another archetype's.
room.spawn("door", { x: 1 });
// @ts-expect-error The same, later on.
ship.setState({ open: true });
// @ts-expect-error A call's data has a type too.
void ship.call(1, "yes");
