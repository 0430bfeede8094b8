// One room: its actors, properties and objects, and what can be done to it.

import { get, Refusal } from "./api.js";
import { ask, askToAnnounce } from "./dialogs.js";
import { byId, heading, html, onButtons, pager, refreshNow, show, table, tag, tile, written } from "./dom.js";
import { count, size } from "./format.js";
import { optionTags } from "./rooms.js";

/** @typedef {Record<string, unknown>} Properties */
/** @typedef {{app: string, room: string}} Place */

/**
 * @typedef {object} Actor
 * @property {number} actor
 * @property {string | null} user
 * @property {"active" | "stalled" | "inactive"} presence
 * @property {number | null} round_trip_ms
 * @property {boolean} on_datagrams
 * @property {number} backlog
 * @property {Properties} properties
 */

/**
 * @typedef {object} RoomObject
 * @property {string} object
 * @property {string} archetype
 * @property {number | null} owner
 * @property {number} state_authority
 * @property {number | null} input_authority
 * @property {number} state_bytes
 * @property {Properties} properties
 */

/**
 * @typedef {object} Ban
 * @property {number} actor
 * @property {string | null} user
 * @property {number[]} also_removed
 * @property {string | null} caveat
 */

/**
 * @typedef {object} Room
 * @property {string} id
 * @property {Ban[]} bans
 * @property {number | null} master
 * @property {number} cached_events
 * @property {number} stored
 * @property {import("./rooms.js").Options} options
 * @property {Properties} properties
 * @property {Actor[]} actors
 * @property {number} object_count
 * @property {RoomObject[]} objects
 */

const OBJECTS = 25;

/** How much of a set of properties is shown. The API has all of it. */
const [KEYS, CHARACTERS] = [40, 160];

const TONES = { active: "good", stalled: "second", inactive: "bad" };

/** @type {Place & {id?: string}} The room that is on the screen, which is what the buttons act on. */
let shown = { app: "", room: "" };
/** @type {Actor[]} Its actors, as they are on the screen. */
let shownActors = [];
let offset = 0;

/** @param {string} text */
const clip = (text) => (text.length > CHARACTERS ? `${text.slice(0, CHARACTERS)}…` : text);

/** @param {Properties} properties */
function pairs(properties) {
  const entries = Object.entries(properties);
  const items = entries.slice(0, KEYS).map(([key, value]) => {
    const clipped = clip(JSON.stringify(value));
    return html("code", {}, html("span", { class: "quiet" }, written(key), " "), written(clipped));
  });
  const rest = entries.length > KEYS ? `and ${count(entries.length - KEYS)} more` : "";
  return html("div", { class: "pairs" }, ...items, html("span", { class: "quiet" }, items.length ? rest : "none"));
}

/** @type {(action: string, label: string, more?: Record<string, string>) => HTMLElement} */
const button = (action, label, more) => html("button", { "data-do": action, ...more }, label);

/** @param {Room} room */
function actorTable({ actors, master }) {
  /** @param {Actor} actor */
  const buttons = ({ actor }) => {
    const more = { "data-actor": `${actor}`, class: "danger" };
    return html("div", { class: "buttons" }, button("kick", "Kick", more), button("ban", "Ban", more));
  };
  return table(
    actors,
    ({ actor }) => `${actor}`,
    [
      ["Actor", "", ({ actor }) => html("b", {}, `#${actor} `, actor === master ? tag("master", "first") : "")],
      ["User", "", ({ user }) => (user === null ? html("span", { class: "quiet" }, "anonymous") : written(user))],
      ["Presence", "", ({ presence }) => tag(presence, TONES[presence])],
      ["Path", "", (row) => (row.presence === "inactive" ? "–" : row.on_datagrams ? "datagrams" : "WebSocket")],
      ["Round trip", "number", ({ round_trip_ms: ms }) => (ms === null ? "–" : `${ms.toFixed(ms < 10 ? 1 : 0)} ms`)],
      ["Backlog", "number", ({ backlog }) => size(backlog)],
      ["Properties", "wide", ({ properties }) => pairs(properties)],
      ["", "", buttons],
    ],
    "Nobody is here.",
  );
}

/** @param {Room} room */
function banTable({ bans }) {
  return table(
    bans,
    ({ actor }) => `${actor}`,
    [
      ["Was actor", "", ({ actor }) => html("b", {}, `#${actor}`)],
      ["User", "", ({ user }) => (user === null ? html("span", { class: "quiet" }, "anonymous") : written(user))],
      ["Holds", "wide", ({ caveat }) => (caveat === null ? "Yes" : `Perhaps not: ${caveat}`)],
      ["", "", ({ actor }) => html("div", { class: "buttons" }, button("unban", "Lift", { "data-actor": `${actor}` }))],
    ],
    "Nobody is banned.",
  );
}

/** @param {Room} room */
function objectTable({ objects, object_count }) {
  const rows = table(
    objects,
    ({ object }) => object,
    [
      ["Object", "", ({ object }) => object],
      ["Archetype", "wide", ({ archetype }) => written(archetype)],
      ["Owner", "", ({ owner }) => (owner === null ? "the room" : `#${owner}`)],
      ["Written by", "", ({ state_authority }) => `#${state_authority}`],
      ["Steered by", "", ({ input_authority: actor }) => (actor === null ? "–" : `#${actor}`)],
      ["State", "number", ({ state_bytes }) => size(state_bytes)],
      ["Properties", "wide", ({ properties }) => pairs(properties)],
    ],
    "No objects.",
  );
  const label = `Page ${offset / OBJECTS + 1} of ${Math.ceil(object_count / OBJECTS)}`;
  return [rows, ...pager(label, offset > 0, offset + OBJECTS < object_count)];
}

/** @type {(place: Place, ...buttons: Node[]) => HTMLElement} */
function title({ app, room }, ...buttons) {
  const trail = html("p", { class: "quiet" }, html("a", { href: "#" }, "All rooms"), " / ", written(app));
  const name = html("div", {}, trail, html("h1", {}, written(room)));
  return html("div", { class: "bar" }, name, html("div", { class: "buttons" }, ...buttons));
}

/** @type {(place: Place, room: Room) => Node[]} */
function details(place, room) {
  /** @type {(id: string, name: string, ...children: Node[]) => HTMLElement} */
  const card = (id, name, ...children) => html("section", { id, class: "card" }, heading(name), ...children);
  const tiles = [
    tile("Players", `${count(room.actors.length)} / ${count(room.options.max_actors)}`, optionTags(room.options)),
    tile("Objects", count(room.object_count)),
    tile("Cached events", count(room.cached_events)),
    tile("Stored", size(room.stored)),
  ];
  return [
    title(place, button("announce", "Announce"), button("close", "Close room", { class: "danger" })),
    html("div", { class: "tiles" }, ...tiles),
    card("actors", "Actors", actorTable(room)),
    ...(room.bans.length ? [card("bans", "Bans", banTable(room))] : []),
    card("properties", "Room properties", pairs(room.properties)),
    card("objects", "Objects", ...objectTable(room)),
    card("options", "Options", pairs(room.options)),
  ];
}

/**
 * Fetches a room, and returns what shows it.
 * @param {Place} place
 */
export async function loadRoom(place) {
  if (place.app !== shown.app || place.room !== shown.room) offset = 0;
  /** @type {Node[]} */
  let content;
  /** @type {Actor[]} */
  let actors = [];
  let found = place;
  try {
    const room = /** @type {Room} */ (await get("room", { ...place, offset: `${offset}`, limit: `${OBJECTS}` }));
    content = details(place, room);
    actors = room.actors;
    found = Object.assign({ id: room.id }, place);
  } catch (error) {
    if (!(error instanceof Refusal && error.code === "no_such_room")) throw error;
    content = [title(place), html("p", { class: "card empty" }, "There is no such room here. It may have closed.")];
  }
  return () => {
    shown = found;
    shownActors = actors;
    show(byId("room"), content);
  };
}

/**
 * What the operator knows a player by: the property `name`, which games commonly set, and the user.
 * @param {Actor} actor
 */
function namesOf({ properties: { name }, user }) {
  const parts = [];
  if (typeof name === "string" && name.trim()) parts.push(", “", written(clip(name)), "”");
  if (user !== null) parts.push(", user ", written(user));
  return parts;
}

/**
 * What a ban would do, as the relay foresees it.
 * @param {Record<string, string>} seat
 */
async function foreseeBan(seat) {
  try {
    const { also_removed: others, caveat } = /** @type {Ban} */ (await get("ban", seat));
    const company = others.map((actor) => `#${actor}`).join(", ");
    return [
      others.length ? `The seat ends, and so do those of ${company}, who have its address.` : "The seat ends.",
      caveat === null ? "The player cannot join this room again." : `The ban may not hold: ${caveat}.`,
    ].join(" ");
  } catch (error) {
    return error instanceof Refusal ? `The relay will refuse: ${error.message}.` : "The relay did not say what this would do.";
  }
}

/** @type {(number: string | undefined, ban: boolean) => void} */
function askToKick(number, ban) {
  const chosen = shownActors.find(({ actor }) => `${actor}` === number);
  if (!chosen) return;
  const [verb, done] = ban ? ["Ban", "Banned"] : ["Kick", "Kicked"];
  const body = { ...shown, actor: chosen.actor, ban };
  const text = ban ? foreseeBan({ ...shown, actor: `${chosen.actor}` }) : "The seat ends. The player can join again.";
  ask({ title: [`${verb} actor #${chosen.actor}`, ...namesOf(chosen), "?"], text, button: verb, path: "kick", body, done });
}

/** @param {number} pages */
function turn(pages) {
  offset = Math.max(0, offset + pages * OBJECTS);
  refreshNow();
}

onButtons(byId("room"), {
  previous: () => turn(-1),
  next: () => turn(1),
  kick: ({ actor }) => askToKick(actor, false),
  ban: ({ actor }) => askToKick(actor, true),
  unban: ({ actor }) =>
    ask({
      title: [`Lift the ban of actor #${actor}?`],
      text: "The player can join this room again.",
      button: "Lift",
      path: "unban",
      body: { ...shown, actor: Number(actor) },
      done: "Ban lifted",
    }),
  announce: () => askToAnnounce(written(shown.room), shown),
  close: () =>
    ask({
      title: ["Close ", written(shown.room), "?"],
      text: "Everyone in it is disconnected, and all that it stores is lost.",
      button: "Close room",
      path: "close",
      body: shown,
      done: "Room closed",
      then: () => (location.hash = ""),
    }),
});
