// A Colyseus room with no state, which passes each message on to its first client.
import { Room, Server } from "@colyseus/core";
import { WebSocketTransport } from "@colyseus/ws-transport";

class Forwarding extends Room {
  onCreate() {
    this.onMessage(1, (_, data) => this.clients[0].send(1, data));
  }
}

const transport = new WebSocketTransport();
const server = new Server({ transport, greet: false });
server.define("forwarding", Forwarding);
await server.listen(0, "127.0.0.1");
console.log(`listening on ws://127.0.0.1:${transport.server.address().port}`);
