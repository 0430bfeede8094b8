// Starts the game, and says in words when it cannot run: the loader only logs that.

"use strict";

{
  const MODULE = "bootcamp.wasm";

  const screen = /** @type {HTMLCanvasElement} */ (document.getElementById("glcanvas"));
  const notice = /** @type {HTMLElement} */ (document.getElementById("notice"));
  const noticeText = /** @type {HTMLElement} */ (document.getElementById("notice-text"));
  const progress = /** @type {HTMLProgressElement} */ (document.getElementById("progress"));
  let hasFailed = false;

  /**
   * Shows the first failure only, as the rest follow from it.
   * @param {string} why
   */
  const fail = (why) => {
    if (hasFailed) return;
    hasFailed = true;
    notice.hidden = false;
    progress.hidden = true;
    noticeText.textContent = why;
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

  // Where WebGL has no depth textures, as in WebKitGTK, the loader would halt the page with an
  // alert. The game plays without them.
  const showAlert = window.alert.bind(window);
  window.alert = (text) => (/WEBGL_depth_texture/.test(text) ? console.warn(text) : showAlert(text));

  // The right button aims.
  screen.addEventListener("contextmenu", (event) => event.preventDefault());

  // The loader types these two keys itself, as they are on a US keyboard with no Shift.
  addEventListener(
    "keydown",
    (event) => {
      if (event.target !== screen) return;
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
  // An iPhone has neither of these.
  const requestPointerLock = screen.requestPointerLock?.bind(screen) ?? (() => Promise.reject());
  document.exitPointerLock ??= () => {};
  screen.requestPointerLock = () => Promise.resolve(requestPointerLock()).catch(() => void loseMouse());

  /** Makes the picture as fine as this device can afford. Call it before the loader starts. */
  const chooseQuality = () => {
    const probe = document.createElement("canvas").getContext("webgl");
    if (!probe) throw new Error("This browser has no WebGL, or has it turned off.");
    const names = probe.getExtension("WEBGL_debug_renderer_info");
    const renderer = probe.getParameter(names?.UNMASKED_RENDERER_WEBGL ?? probe.RENDERER);
    const isSoftware = /swiftshader|llvmpipe|software|basic render/i.test(renderer);
    // The loader then gets this context. Smooth edges would halve the frame rate in software.
    screen.getContext("webgl", { antialias: !isSoftware, alpha: false });

    let scale = devicePixelRatio;
    // A phone has up to three pixels for each of the page's. Two look as sharp, at under half the cost.
    if (matchMedia("(pointer: coarse)").matches) scale = Math.min(scale, 2);
    // About 960 by 540 pixels, the fewest at which the smallest text can still be read.
    if (isSoftware) scale = Math.min(scale, 1, Math.max(960 / innerWidth, 540 / innerHeight));
    // The game asks only once, so after a zoom a new scale would part the fields from their labels.
    const dpi_scale = () => scale;
    Object.assign(window, { dpi_scale });
    Object.assign(importObject.env, { dpi_scale });
  };

  /**
   * Reads a download, and shows how far it has got. The bar's end is the module's own size, which
   * the build writes into the page: a server gives only the compressed one.
   * @param {Response} response
   */
  const readWithProgress = (response) => {
    const counter = new TransformStream({
      transform(chunk, next) {
        progress.value += chunk.length;
        next.enqueue(chunk);
      },
    });
    return new Response(response.body?.pipeThrough(counter)).arrayBuffer();
  };

  /** In place of the loader's `load()`, whose failures a page cannot see. */
  const start = async () => {
    chooseQuality();
    const response = await fetch(MODULE);
    if (!response.ok) throw new Error(`The server answered ${response.status} for ${MODULE}.`);
    // Not streamed, which would depend on the server's naming the file's type.
    const module = await WebAssembly.compile(await readWithProgress(response));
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
