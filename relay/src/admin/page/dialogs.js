// Asks before anything is done to players, and says how it went.

import { post, Refusal } from "./api.js";
import { byId, field, onSubmit, refreshNow } from "./dom.js";

/**
 * @typedef {object} Deed
 * @property {import("./dom.js").Child[]} title
 * @property {string | Promise<string>} text What will happen. Nothing can be confirmed until that is known.
 * @property {string} button
 * @property {string} path In the API.
 * @property {object} body
 * @property {string} done What to say afterwards.
 * @property {boolean} [needsLine] Whether the operator types the body's `text`.
 * @property {() => void} [then]
 */

/** How long the word of success stays, in milliseconds. */
const TOAST = 3000;

const dialog = /** @type {HTMLDialogElement} */ (byId("dialog"));
const input = field("dialog-input");
const confirm = field("dialog-confirm");
const cancel = field("dialog-cancel");
/** @type {Deed | undefined} */
let pending;
/** Whether a request is on its way. Nothing can call it back, so the dialog offers no way out. */
let isSending = false;
let toastTimer = 0;

/** @param {Deed} deed */
export function ask(deed) {
  pending = deed;
  byId("dialog-title").replaceChildren(...deed.title);
  explain(deed);
  byId("dialog-error").textContent = input.value = "";
  input.hidden = input.disabled = !deed.needsLine;
  confirm.textContent = deed.button;
  cancel.textContent = "Cancel";
  confirm.className = deed.needsLine ? "primary" : "danger";
  dialog.showModal();
}

/** @param {Deed} deed */
async function explain(deed) {
  byId("dialog-text").textContent = "Asking the relay…";
  confirm.disabled = true;
  const text = await deed.text;
  if (pending !== deed) return;
  byId("dialog-text").textContent = text;
  confirm.disabled = false;
}

/**
 * @param {import("./dom.js").Child} whom
 * @param {object} room Its `app` and `room`, or nothing for all rooms.
 */
export function askToAnnounce(whom, room) {
  const text = "Each game decides how to show the line to its players.";
  const deed = { button: "Announce", path: "announce", done: "Announced", needsLine: true };
  ask({ ...deed, title: ["Announce to ", whom], text, body: room });
}

/** @param {Deed} deed */
async function carryOut(deed) {
  showSending(true, "Waiting for the relay…");
  byId("dialog-error").textContent = "";
  try {
    await post(deed.path, deed.needsLine ? { ...deed.body, text: input.value } : deed.body);
    dialog.close();
    toast(deed.done);
    (deed.then ?? refreshNow)();
  } catch (error) {
    if (error instanceof Refusal) {
      byId("dialog-error").textContent = `Refused: ${error.message}`;
    } else {
      byId("dialog-error").textContent = "The relay did not answer. It may have done this, or may still do it.";
      cancel.textContent = "Close";
    }
  }
  showSending(false, deed.button);
}

/** @type {(sending: boolean, label: string) => void} */
function showSending(sending, label) {
  isSending = sending;
  confirm.disabled = sending;
  cancel.disabled = sending;
  confirm.textContent = label;
}

/** @param {string} text */
function toast(text) {
  const element = Object.assign(byId("toast"), { textContent: text, hidden: false });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (element.hidden = true), TOAST);
}

onSubmit("dialog-form", () => pending && carryOut(pending));
cancel.addEventListener("click", () => dialog.close());
// A browser lets a page refuse only the first Escape as a `cancel`, and every one as a key.
addEventListener("keydown", (event) => isSending && event.key === "Escape" && event.preventDefault());
dialog.addEventListener("cancel", (event) => isSending && event.preventDefault());
dialog.addEventListener("close", () => isSending && dialog.showModal());
