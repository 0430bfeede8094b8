import { Client } from "roomwire";

export type Library = "roomwire" | "colyseus";

/** A client in a room. What it sends goes, reliably, to the room's first client. */
export interface Peer {
  send(data: unknown): unknown;
  listen(listener: (data: unknown) => void): unknown;
  close(): Promise<unknown>;
}

export async function join(library: Library, url: string): Promise<Peer> {
  if (library === "colyseus") {
    const adapter = new URL("colyseus/client.mjs", import.meta.url).href;
    return ((await import(adapter)) as { join(url: string): Promise<Peer> }).join(url);
  }
  const client = new Client(url, { app: "bench" });
  const room = await client.joinOrCreate("bench");
  return {
    send: (data) => room.raise(1, data, { to: 1 }),
    listen: (listener) => room.onEvent(1, listener),
    close: () => client.close(),
  };
}
