// The relay as a whole: its totals, its charts and the nodes of its cluster.

import { Chart } from "./chart.js";
import { byId, heading, html, show, table, tag, tile, written } from "./dom.js";
import { compact, count, size, volume } from "./format.js";

/** @typedef {Record<"connections" | "rooms" | "actors" | "memory", number>} Usage */

/**
 * @typedef {object} Status
 * @property {string} version
 * @property {number} uptime_s
 * @property {boolean} ready
 * @property {Usage} usage
 * @property {Record<"connections" | "rooms" | "memory", number> & {outgoing_bytes_per_second: number | null}} limits
 * @property {Record<"bytes_in" | "bytes_out", number>} traffic
 * @property {{failure: string | null, bytes: number} | null} journal
 * @property {{url: string, is_this: boolean, accepts_rooms: boolean, usage: Usage}[]} nodes
 */

/** @typedef {"actors" | "connections" | "messages_in" | "messages_out" | "bytes_in" | "bytes_out"} Series */
/** @typedef {Record<Series | "uptime_s", number[]>} History */

const players = new Chart("Players", compact);
const messages = new Chart("Messages a second", compact);
const bytes = new Chart("Bytes a second", volume);
byId("charts").append(players.element, messages.element, bytes.element);

/** @param {string} text */
const note = (text) => html("span", { class: "quiet" }, text);

/**
 * @param {string} label
 * @param {number} used
 * @param {number} limit
 * @param {(value: number) => string} format
 * @param {number} tight The share of the limit from which it is shown as a warning.
 */
function share(label, used, limit, format, tight) {
  const tone = used >= tight * limit ? "bad" : "first";
  const bar = html("progress", { class: tone, value: `${used}`, max: `${limit}`, "aria-label": label });
  return tile(label, format(used), note(`of ${format(limit)}`), bar);
}

/** @param {Status["journal"]} journal */
function journalTile(journal) {
  if (!journal) return tile("Journal", "Off", note("no state folder"));
  if (journal.failure === null) return tile("Journal", size(journal.bytes), note("up to date"));
  return tile("Journal", "Failing", html("span", {}, tag("lasting rooms wait", "second")), note(journal.failure));
}

/** @param {Status} status */
export function showStatus({ usage, limits, traffic, journal, nodes }) {
  const cap = limits.outgoing_bytes_per_second;
  show(byId("tiles"), [
    tile("Players", count(usage.actors), note("with a seat")),
    share("Rooms", usage.rooms, limits.rooms, count, 0.9),
    share("Connections", usage.connections, limits.connections, count, 0.9),
    // New seats are refused from 60%.
    share("Memory", usage.memory, limits.memory, size, 0.55),
    tile("Sent", volume(traffic.bytes_out), note(cap ? `capped at ${volume(cap)}/s` : "since the start")),
    journalTile(journal),
  ]);

  const rows = table(
    nodes,
    ({ url }) => url,
    [
      ["Node", "wide", ({ url, is_this }) => html("span", {}, written(url), " ", is_this ? tag("this one", "first") : "")],
      ["New rooms", "", ({ accepts_rooms }) => (accepts_rooms ? tag("accepted", "good") : tag("refused", "second"))],
      ["Players", "number", (node) => count(node.usage.actors)],
      ["Rooms", "number", (node) => count(node.usage.rooms)],
      ["Connections", "number", (node) => count(node.usage.connections)],
      ["Memory", "number", (node) => size(node.usage.memory)],
    ],
    "",
  );
  const bar = heading("Cluster");
  bar.append(note("All else on this page, announcements too, is for this node only."));
  byId("nodes").hidden = nodes.length === 0;
  show(byId("nodes"), [bar, rows]);
}

/** @param {History} history */
export function showHistory(history) {
  players.update(history.uptime_s, [["seats", history.actors], ["connections", history.connections]]);
  messages.update(history.uptime_s, [["out", history.messages_out], ["in", history.messages_in]]);
  bytes.update(history.uptime_s, [["out", history.bytes_out], ["in", history.bytes_in]]);
}
