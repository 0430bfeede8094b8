// Stardust: a race for stars. The address may have `?name=Ada&room=den&relay=host:port`.

import * as Phaser from "phaser";
import { Client } from "roomwire";
import { Space } from "./scene.ts";
import { showScores, showStatus } from "./scoreboard.ts";
import { HEIGHT, type Stardust, WIDTH } from "./world.ts";

const query = new URLSearchParams(location.search);

try {
  const relay = query.get("relay") ?? location.hostname;
  const client = new Client<Stardust>(relay, {
    app: "stardust",
    poll: true,
    tickets: sessionStorage,
  });
  const room = await client.joinOrCreate(query.get("room") ?? "space", {
    properties: { name: query.get("name") ?? undefined },
  });
  showScores(room);
  new Phaser.Game({
    type: Phaser.CANVAS,
    parent: "game",
    width: WIDTH,
    height: HEIGHT,
    backgroundColor: "#10162e",
    banner: false,
    audio: { noAudio: true },
    scene: new Space(room),
  });
} catch (error) {
  showStatus(`Cannot join. Is the relay running? ${(error as Error).message}`);
}
