import { Queue } from "../queue.ts";
import { decodeBatch } from "../wire/decode.ts";
import type { RelayMessage } from "../wire/messages.ts";
import type { DatagramPath } from "./datagram-path.ts";

/** How many bytes may wait to be read, and what a batch costs beyond its own. */
const MOST_UNREAD = 8 * 1024 * 1024;
const OVERHEAD = 256;

interface Batch {
  bytes: Uint8Array;
  arrivedAt: number;
  isDatagram: boolean;
}

/** What a link has received and the client has not read. */
export class Inbox {
  /** When the message that `next` last returned came. */
  arrivedAt = 0;
  /** Its size, taken as the average of its batch. */
  size = 0;
  readonly #path: DatagramPath;
  #batches = new Queue<Batch>();
  #unread = 0;
  #messages: RelayMessage[] = [];
  #index = 0;

  constructor(path: DatagramPath) {
    this.#path = path;
  }

  /** Returns false if there is no space. Datagrams always leave half of it to the WebSocket. */
  push(bytes: Uint8Array, arrivedAt: number, isDatagram: boolean): boolean {
    if (this.#unread >= MOST_UNREAD / (isDatagram ? 2 : 1)) return false;
    this.#unread += bytes.length + OVERHEAD;
    this.#batches.push({ bytes, arrivedAt, isDatagram });
    return true;
  }

  /** Throws if the WebSocket has carried something that is no batch. */
  next(): RelayMessage | undefined {
    while (this.#index >= this.#messages.length) {
      const batch = this.#batches.shift();
      if (!batch) return undefined;
      this.#unread -= batch.bytes.length + OVERHEAD;
      this.#messages = this.#decode(batch);
      this.#index = 0;
      this.arrivedAt = batch.arrivedAt;
      this.size = batch.bytes.length / this.#messages.length;
    }
    return this.#messages[this.#index++];
  }

  /** Discards all that waits, and returns the last of it that came by WebSocket. */
  takeLast(): RelayMessage | undefined {
    let last: Batch | undefined;
    for (let batch = this.#batches.shift(); batch; batch = this.#batches.shift()) {
      if (!batch.isDatagram) last = batch;
    }
    const begun = this.#messages.splice(this.#index);
    this.#unread = 0;
    return (last ? this.#decode(last) : begun).at(-1);
  }

  #decode({ bytes, arrivedAt, isDatagram }: Batch): RelayMessage[] {
    if (!isDatagram) return decodeBatch(bytes) as RelayMessage[];
    try {
      return this.#path.receive(decodeBatch(bytes) as RelayMessage[], arrivedAt);
    } catch {
      // Nothing that comes by datagram may end a link.
      return [];
    }
  }
}
