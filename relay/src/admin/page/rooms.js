// The list of rooms, a page at a time.

import { get } from "./api.js";
import { byId, field, html, onButtons, onSubmit, pager, refreshNow, show, table, tag, written } from "./dom.js";
import { count, size, span } from "./format.js";

/** @typedef {{max_actors: number, open: boolean, visible: boolean, has_password: boolean}} Options */
/** @typedef {{app: string, app_version: string, room: string, actors: number, age_s: number, stored: number, options: Options}} Summary */
/** @typedef {{after_app: string, after_room: string}} Cursor */

const PAGE = 25;

/** @type {Cursor[]} Where each page after the first starts, up to the one that is shown. */
let trail = [];
/** @type {Cursor | null} */
let next = null;
let onlyApp = "";

/** @type {(app: string, room: string) => string} */
const linkTo = (app, room) => `#${new URLSearchParams({ app, room })}`;

/** @param {Options} options */
export function optionTags({ open, visible, has_password }) {
  const tags = [open ? tag("open", "good") : tag("closed")];
  if (!visible) tags.push(tag("hidden"));
  if (has_password) tags.push(tag("password", "second"));
  return html("span", {}, ...tags);
}

/** Fetches the page, and returns what shows it. */
export async function loadRooms() {
  const query = { limit: `${PAGE}`, ...(onlyApp ? { app: onlyApp } : {}), ...trail.at(-1) };
  const page = /** @type {{rooms: Summary[], next: Cursor | null}} */ (await get("rooms", query));
  const none = onlyApp ? "That app has no rooms here." : "No rooms yet. They appear here as players create them.";
  const rooms = table(
    page.rooms,
    ({ app, room }) => linkTo(app, room),
    [
      ["Room", "wide", ({ app, room }) => html("a", { href: linkTo(app, room) }, written(room))],
      ["App", "wide", ({ app, app_version }) => html("span", {}, written(app), " ", html("span", { class: "quiet" }, written(app_version)))],
      ["Access", "", ({ options }) => optionTags(options)],
      ["Players", "number", ({ actors, options }) => `${count(actors)} / ${count(options.max_actors)}`],
      ["Stored", "number", ({ stored }) => size(stored)],
      ["Age", "number", ({ age_s }) => span(age_s)],
    ],
    trail.length > 0 ? "The rooms of this page have closed." : none,
  );
  return () => {
    next = page.next;
    show(byId("rooms"), [rooms, ...pager(`Page ${trail.length + 1}`, trail.length > 0, next !== null)]);
  };
}

/** @param {Cursor[]} newTrail */
function turnTo(newTrail) {
  [trail, next] = [newTrail, null];
  refreshNow();
}

onButtons(byId("rooms"), {
  previous: () => turnTo(trail.slice(0, -1)),
  next: () => turnTo(next ? [...trail, next] : trail),
});

onSubmit("find", () => {
  const [app, room] = [field("find-app").value, field("find-room").value];
  if (room) {
    location.hash = linkTo(app, room);
  } else {
    onlyApp = app;
    turnTo([]);
  }
});

// Names are unique only within an app.
byId("find-room").addEventListener("input", () => (field("find-app").required = field("find-room").value !== ""));
