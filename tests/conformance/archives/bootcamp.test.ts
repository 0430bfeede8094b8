// One system's Bootcamp, as .ci/archives has unpacked it.

import assert from "node:assert/strict";
import { Child } from "../harness/child.ts";
import { alone, topic } from "../harness/stage.ts";

const BOOTCAMP = process.env.ARCHIVE_BOOTCAMP ?? assert.fail("run this by .ci/archives");

topic("Bootcamp's archive", () => {
  alone("hosts a match that the CLI joins, and serves its browser build", async (stage) => {
    const flags = "--host --listen 127.0.0.1:0 --bots 2 --trace --window 480x270 --fps 5";
    const game = new Child("Bootcamp", BOOTCAMP, flags.split(" "), (line) => line);
    stage.keep({ close: () => game.kill() });
    const prints = (start: string) => game.output.next(start, (line) => line.startsWith(start));
    const url = (await prints("listening on ")).replace("listening on ", "");
    await prints("scene playing");

    const entry = { via: { url }, room: "bootcamp", flags: ["--app", "bootcamp", "--existing"] };
    const guest = await stage.first.join(entry);
    await guest.next("object_state");

    const module = await fetch(new URL("bootcamp.wasm", url.replace("ws:", "http:")));
    assert.equal(module.headers.get("content-type"), "application/wasm");
    assert.deepEqual([...(await module.bytes()).subarray(0, 4)], [...Buffer.from("\0asm")]);

    // A machine with no sound card is no cause for alarm.
    assert.doesNotMatch(game.errors, /panicked|cannot open a window/);
  });
});
