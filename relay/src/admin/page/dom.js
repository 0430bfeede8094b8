// Builds the page from nodes and text. Nothing here parses markup, so players' text stays text.

/** @typedef {Node | string} Child */

/**
 * @template {Element} T
 * @param {T} element
 * @param {Record<string, string>} attributes
 * @param {Child[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

/** @type {(tag: string, attributes?: Record<string, string>, ...children: Child[]) => HTMLElement} */
export const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

/** @type {(tag: string, attributes: Record<string, string>, ...children: Child[]) => Element} */
export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} id */
export const field = (id) => /** @type {HTMLInputElement} */ (byId(id));

/** @param {Node | undefined} node */
const keyOf = (node) => (node instanceof Element ? node.getAttribute("data-key") : null);

/**
 * Gives `parent` these children by changing only what differs, so that a refresh disturbs no
 * click, focus or selection. An element with a `data-key` is never reused for another key.
 * @param {Element} parent
 * @param {Node[]} wanted
 */
export function show(parent, wanted) {
  const keys = new Set(wanted.map(keyOf));
  for (const child of [...parent.children]) {
    if (keyOf(child) !== null && !keys.has(keyOf(child))) child.remove();
  }
  for (const [index, node] of wanted.entries()) {
    const old = parent.childNodes[index];
    if (!old || keyOf(old) !== keyOf(node)) {
      parent.insertBefore(node, old ?? null);
    } else if (old instanceof Element && node instanceof Element && old.tagName === node.tagName) {
      for (const { name } of [...old.attributes]) if (!node.hasAttribute(name)) old.removeAttribute(name);
      for (const { name, value } of node.attributes) {
        if (old.getAttribute(name) !== value) old.setAttribute(name, value);
      }
      show(old, [...node.childNodes]);
    } else if (!old.isEqualNode(node)) {
      old.replaceWith(node);
    }
  }
  while (parent.childNodes.length > wanted.length) parent.lastChild?.remove();
}

/**
 * What a player wrote, with escapes for the characters that would hide or reorder text.
 * @param {string} text
 */
export function written(text) {
  const spelt = text.replace(
    /[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
  return html("bdi", {}, spelt);
}

/** @type {(text: string, tone?: string) => HTMLElement} */
export const tag = (text, tone = "") => html("span", { class: `tag ${tone}` }, text);

/** @type {(label: string, value: Child, ...more: Child[]) => HTMLElement} */
export const tile = (label, value, ...more) =>
  html("div", { class: "card tile" }, html("span", { class: "quiet" }, label), html("strong", {}, value), ...more);

/** @type {(title: string) => HTMLElement} */
export const heading = (title) => html("div", { class: "bar" }, html("h2", {}, title));

/**
 * @template Row
 * @param {Row[]} rows
 * @param {(row: Row) => string} key What tells a row from the others, from one refresh to the next.
 * @param {[title: string, style: string, cell: (row: Row) => Child][]} columns
 * @param {string} whenEmpty
 */
export function table(rows, key, columns, whenEmpty) {
  if (rows.length === 0) return html("p", { class: "empty" }, whenEmpty);
  const head = columns.map(([title, style]) => html("th", { class: style, scope: "col" }, title));
  const body = rows.map((row) =>
    html("tr", { "data-key": key(row) }, ...columns.map(([, style, cell]) => html("td", { class: style }, cell(row)))),
  );
  const parts = [html("thead", {}, html("tr", {}, ...head)), html("tbody", {}, ...body)];
  return html("div", { class: "scroll" }, html("table", {}, ...parts));
}

/**
 * Buttons whose `data-do` is `previous` and `next`, unless there is only one page.
 * @param {string} label
 * @param {boolean} hasPrevious
 * @param {boolean} hasNext
 */
export function pager(label, hasPrevious, hasNext) {
  /** @type {(text: string, isEnabled: boolean) => HTMLElement} */
  const button = (text, isEnabled) =>
    html("button", { "data-do": text.toLowerCase(), ...(isEnabled ? {} : { disabled: "" }) }, text);
  const buttons = html("div", { class: "buttons" }, button("Previous", hasPrevious), button("Next", hasNext));
  const bar = html("div", { class: "bar pager" }, html("span", { class: "quiet" }, label), buttons);
  return hasPrevious || hasNext ? [bar] : [];
}

/**
 * Handles the buttons inside `parent` by their `data-do`, as a refresh may replace them.
 * @param {HTMLElement} parent
 * @param {Record<string, (data: DOMStringMap) => void>} handlers
 */
export function onButtons(parent, handlers) {
  parent.addEventListener("click", ({ target }) => {
    if (target instanceof HTMLButtonElement) handlers[target.dataset.do ?? ""]?.(target.dataset);
  });
}

/** @type {(id: string, handle: () => void) => void} */
export function onSubmit(id, handle) {
  byId(id).addEventListener("submit", (event) => {
    event.preventDefault();
    handle();
  });
}

/** Asks for a refresh ahead of its time. */
export const refreshNow = () => void dispatchEvent(new Event("stale"));
