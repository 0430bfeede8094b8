// Bootcamp's plugin for macroquad's loader: the page's side of `src/platform/browser.rs`.

"use strict";

{
  /** Raised with every change to the calls, here and in `browser.rs`. */
  const VERSION = 3;

  /** Past this many trace lines, the older half is dropped. */
  const MOST_TRACED = 100_000;

  const SEAT = "bootcamp/seat";
  /** Set while a page is using this tab's seat. */
  const IN_USE = "bootcamp/seat-in-use";

  /** @type {string[]} */
  const trace = [];
  Object.assign(window, { bootcampTrace: trace });

  /**
   * A duplicated tab starts with a copy of the session storage, made while the seat was in use.
   * A page that crashed or was discarded leaves the same mark, but comes back by reloading.
   * (Web Locks would do, but a page that a friend serves by plain HTTP has none.)
   */
  const forgetCopiedSeat = () => {
    const [arrival] = performance.getEntriesByType("navigation");
    const wasReloaded = arrival instanceof PerformanceNavigationTiming && arrival.type === "reload";
    const wasDiscarded = "wasDiscarded" in document && document.wasDiscarded === true;
    if (sessionStorage.getItem(IN_USE) && !wasReloaded && !wasDiscarded) {
      sessionStorage.removeItem(SEAT);
    }
    const mark = () => sessionStorage.setItem(IN_USE, "yes");
    mark();
    addEventListener("pageshow", mark);
    addEventListener("pagehide", () => sessionStorage.removeItem(IN_USE));
  };

  try {
    forgetCopiedSeat();
  } catch {
    // Storage is blocked. The calls below say so to the game.
  }

  /**
   * The way to the clipboard that a page served by plain HTTP has.
   * @param {string} text
   */
  const copyByCommand = (text) => {
    /** @param {ClipboardEvent} event */
    const fill = (event) => {
      event.clipboardData?.setData("text/plain", text);
      event.preventDefault();
    };
    document.addEventListener("copy", fill);
    document.execCommand("copy");
    document.removeEventListener("copy", fill);
  };

  /** @type {AudioBuffer[]} */
  const sounds = [];
  /** @type {AudioContext | undefined} */
  let speaker;
  // A browser allows sound only once the player has touched the page, and Escape does not count.
  for (const gesture of ["keydown", "mousedown"]) {
    addEventListener(gesture, () => {
      if (navigator.userActivation.hasBeenActive) speaker ??= new AudioContext();
    });
  }

  /** @type {Record<string, (...texts: string[]) => unknown>} */
  const calls = {
    query: () => [...new URLSearchParams(location.search)],
    page() {
      const folder = new URL(".", location.href);
      const relay = folder.origin.replace(/^http/, "ws") + folder.pathname;
      return [location.origin + location.pathname, relay];
    },
    setRoom(room, join) {
      const address = new URL(location.href);
      const query = address.searchParams;
      if (query.get("room") !== room) query.delete("password");
      for (const [key, value] of Object.entries({ room, join })) {
        if (value) query.set(key, value);
        else query.delete(key);
      }
      history.replaceState(history.state, "", address);
    },
    load: (name) => localStorage.getItem(`bootcamp/${name}`),
    save: (name, text) => localStorage.setItem(`bootcamp/${name}`, text),
    loadSeat: () => sessionStorage.getItem(SEAT),
    saveSeat: (text) => sessionStorage.setItem(SEAT, text),
    trace(line) {
      if (trace.push(line) > MOST_TRACED) trace.splice(0, MOST_TRACED / 2);
    },
    copy(text) {
      if (isSecureContext) navigator.clipboard.writeText(text).catch(() => copyByCommand(text));
      else copyByCommand(text);
    },
    loadSound(json, rate) {
      const samples = Float32Array.from(JSON.parse(json));
      const buffer = new AudioBuffer({ length: samples.length, sampleRate: Number(rate) });
      buffer.copyToChannel(samples, 0);
      return sounds.push(buffer) - 1;
    },
    playSound(number, volume) {
      if (speaker?.state !== "running") return;
      const source = new AudioBufferSourceNode(speaker, { buffer: sounds[Number(number)] });
      source.connect(new GainNode(speaker, { gain: Number(volume) })).connect(speaker.destination);
      source.start();
    },
    complain(text) {
      dispatchEvent(new CustomEvent("bootcamp-complaint", { detail: text }));
    },
  };

  /**
   * The outcome, in the shape that serde gives a `Result`.
   * @param {string[]} call
   */
  const run = ([name, ...texts]) => {
    try {
      return { Ok: calls[name](...texts) ?? null };
    } catch (error) {
      return { Err: error instanceof Error ? error.message : String(error) };
    }
  };

  let answer = new Uint8Array();

  /** @type {WasmImports} */
  const imports = {
    bootcamp_call(pointer, length) {
      const call = new Uint8Array(wasm_memory.buffer, pointer >>> 0, length);
      const outcome = run(JSON.parse(new TextDecoder().decode(call)));
      answer = new TextEncoder().encode(JSON.stringify(outcome));
      return answer.length;
    },
    bootcamp_answer(pointer, length) {
      new Uint8Array(wasm_memory.buffer, pointer >>> 0, length).set(answer);
    },
    bootcamp_now: () => performance.now(),
  };

  miniquad_add_plugin({
    name: "bootcamp",
    version: VERSION,
    register_plugin: ({ env }) => Object.assign(env, imports),
  });
}
