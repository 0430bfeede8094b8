import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { Child } from "./child.ts";

/** A Redis on loopback, for a cluster. `redis-server` must be on the path. */
export async function startRedis(): Promise<{ url: string; close(): Promise<void> }> {
  // Redis cannot pick a port itself, and another process may take the one that is picked for it.
  for (let triesLeft = 5; ; triesLeft--) {
    const port = String(await freePort());
    const flags = ["--bind", "127.0.0.1", "--port", port, "--save", "", "--appendonly", "no"];
    const child = new Child("redis-server", "redis-server", flags, (line) => line);
    try {
      await child.output.next("greeting", (line) => line.includes("Ready to accept connections"));
      return { url: `redis://127.0.0.1:${port}`, close: () => child.kill() };
    } catch (error) {
      await child.kill();
      if (triesLeft === 1) throw error;
    }
  }
}

async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}
