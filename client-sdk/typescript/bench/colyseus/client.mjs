// A `Peer` of ../peer.ts, on the JavaScript client of Colyseus.
import { Client } from "@colyseus/sdk";

export async function join(url) {
  const room = await new Client(url).joinOrCreate("forwarding");
  return {
    send: (data) => room.send(1, data),
    listen: (listener) => room.onMessage(1, listener),
    close: () => room.leave(),
  };
}
