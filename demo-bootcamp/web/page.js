// Starts the game, and says in words when it cannot run: the loader only logs that.

"use strict";

{
  const MODULE = "bootcamp.wasm";

  const screen = /** @type {HTMLCanvasElement} */ (document.getElementById("glcanvas"));
  const notice = /** @type {HTMLElement} */ (document.getElementById("notice"));
  const noticeText = /** @type {HTMLElement} */ (document.getElementById("notice-text"));
  let hasFailed = false;

  /**
   * Shows the first failure only, as the rest follow from it.
   * @param {string} why
   */
  const fail = (why) => {
    if (hasFailed) return;
    [hasFailed, notice.hidden, noticeText.textContent] = [true, false, why];
    document.exitPointerLock();
  };

  /** @param {unknown} cause */
  const crash = (cause) => fail(`The game has stopped. Reload the page to go on.\n${cause}`);

  addEventListener("bootcamp-complaint", (event) => {
    if (event instanceof CustomEvent) fail(event.detail);
  });
  addEventListener("error", ({ error }) => {
    if (error instanceof WebAssembly.RuntimeError) crash(error);
  });
  screen.addEventListener("webglcontextlost", () => crash("The browser took its graphics away."));

  // The right button aims.
  screen.addEventListener("contextmenu", (event) => event.preventDefault());

  // The loader types these two keys itself, as they are on a US keyboard with no Shift.
  addEventListener(
    "keydown",
    (event) => {
      const typedByLoader = { Slash: "/", Quote: "'" }[event.code];
      const [character, ...more] = event.key;
      if (!typedByLoader || character === typedByLoader) return;
      event.stopPropagation();
      // A dead key has a name for its `key`, and types with the next one.
      if (more.length > 0) return;
      event.preventDefault();
      wasm_exports.key_press(character.codePointAt(0) ?? 0);
    },
    { capture: true },
  );

  // A browser takes the mouse back on Escape, and keeps that key from the page. It also refuses
  // the mouse for a moment afterwards. The game hears of both as a loss of focus, so it lets go,
  // and asks again on the next click.
  const loseMouse = () => wasm_exports.focus(0);
  document.addEventListener("pointerlockchange", () => {
    if (!document.pointerLockElement) loseMouse();
  });
  const requestPointerLock = screen.requestPointerLock.bind(screen);
  screen.requestPointerLock = () => Promise.resolve(requestPointerLock()).catch(() => void loseMouse());

  /** In place of the loader's `load()`, whose failures a page cannot see. */
  const start = async () => {
    if (!document.createElement("canvas").getContext("webgl")) {
      throw new Error("This browser has no WebGL, or has it turned off.");
    }
    const response = await fetch(MODULE);
    if (!response.ok) throw new Error(`The server answered ${response.status} for ${MODULE}.`);
    // Not streamed, which would depend on the server's naming the file's type.
    const module = await WebAssembly.compile(await response.arrayBuffer());
    register_plugins(plugins);
    const { exports } = await WebAssembly.instantiate(module, importObject);
    Object.assign(window, { wasm_memory: exports.memory, wasm_exports: exports });
    init_plugins(plugins);
    notice.hidden = true;
    screen.focus();
    wasm_exports.main();
  };

  start().catch((error) => fail(`The game cannot start.\n${error.message}`));
}
