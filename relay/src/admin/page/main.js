// Keeps the view that the address names up to date.

import { dropToken, get, Refusal, setToken } from "./api.js";
import { askToAnnounce } from "./dialogs.js";
import { byId, field, onSubmit, refreshNow } from "./dom.js";
import { span } from "./format.js";
import { showHistory, showStatus } from "./overview.js";
import { loadRoom } from "./room.js";
import { loadRooms } from "./rooms.js";

/** Between refreshes, in milliseconds. */
const PERIOD = 1000;

/** How long an answer may take before the page says that it is out of date, in milliseconds. */
const LATE = 1500;

/** Reading rooms costs the relay work, so the next refresh waits this many times as long as it took. */
const REST = 20;
const LONGEST_REST = 15_000;

/** Rises with each refresh, so that one that was overtaken shows nothing. */
let round = 0;
let timer = 0;
let roomsDueAt = 0;
/** Runs from the oldest request that has had no answer since. */
let lateTimer = 0;

/** @param {"sign-in" | "overview" | "room"} view */
function switchTo(view) {
  for (const id of ["sign-in", "overview", "room"]) byId(id).hidden = id !== view;
  byId("announce-all").hidden = view === "sign-in";
}

/** @type {(text: string, tone: string, trouble?: string) => void} */
function showHealth(text, tone, trouble = "") {
  Object.assign(byId("health"), { textContent: text, className: `tag ${tone}` });
  Object.assign(byId("trouble"), { textContent: trouble, hidden: !trouble });
  document.querySelector("main")?.classList.toggle("stale", trouble !== "");
}

/**
 * Waits for an answer. A frozen relay or a dead link fails no request for a long time.
 * @template T
 * @param {Promise<T>} request
 */
async function watch(request) {
  lateTimer ||= setTimeout(() => {
    showHealth("Stale", "bad", "The relay does not answer, so this page is out of date. Still waiting…");
  }, LATE);
  try {
    return await request;
  } finally {
    clearTimeout(lateTimer);
    lateTimer = 0;
  }
}

/** Fetches all that the view needs, and returns what shows it. */
async function load() {
  const address = new URLSearchParams(location.hash.slice(1));
  const [app, room] = [address.get("app"), address.get("room")];
  const place = app !== null && room !== null ? { app, room } : undefined;
  const status = /** @type {import("./overview.js").Status} */ (await watch(get("status")));
  const history = place ? undefined : /** @type {import("./overview.js").History} */ (await watch(get("history")));
  const start = performance.now();
  const showRooms = start < roomsDueAt ? undefined : await watch(place ? loadRoom(place) : loadRooms());
  const rest = Math.min(REST * (performance.now() - start), LONGEST_REST);
  return () => {
    showHealth(status.ready ? "Ready" : "Not ready", status.ready ? "good" : "second");
    byId("about").textContent = `version ${status.version} · up ${span(status.uptime_s)}`;
    showStatus(status);
    if (history) showHistory(history);
    if (showRooms) roomsDueAt = start + rest;
    showRooms?.();
    switchTo(place ? "room" : "overview");
  };
}

function askForToken() {
  byId("sign-in-error").textContent = dropToken() ? "That is not this relay's token." : "";
  showHealth("Signed out", "");
  switchTo("sign-in");
  field("token").focus();
}

/** Takes the token from the link that the relay prints, and keeps it out of the tab's history. */
function signInByLink() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token === null) return;
  // Any other character could not be sent in a header.
  setToken(token.replace(/[^!-~]/g, ""));
  history.replaceState(null, "", location.pathname + location.search);
}

async function refresh() {
  signInByLink();
  const mine = ++round;
  clearTimeout(timer);
  try {
    const showAll = await load();
    if (mine !== round) return;
    showAll();
  } catch (error) {
    if (mine !== round) return;
    if (error instanceof Refusal && error.code === "unauthorized") return askForToken();
    const why = error instanceof Refusal ? `The relay refuses: ${error.message}.` : "The relay does not answer.";
    showHealth("Offline", "bad", `${why} Trying again…`);
  }
  // Nobody is looking at a hidden tab.
  if (!document.hidden) timer = setTimeout(refresh, PERIOD);
}

addEventListener("stale", () => {
  roomsDueAt = 0;
  refresh();
});
addEventListener("hashchange", refreshNow);
document.addEventListener("visibilitychange", () => document.hidden || refreshNow());
byId("announce-all").addEventListener("click", () => askToAnnounce("every room", {}));
onSubmit("sign-in", () => {
  setToken(field("token").value.trim());
  field("token").value = "";
  refreshNow();
});
refresh();
