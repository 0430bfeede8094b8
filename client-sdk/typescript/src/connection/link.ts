import { RoomwireError } from "../error.ts";
import type { Platform, Socket } from "../platform/platform.ts";
import { concat } from "../wire/bytes.ts";
import { type ClientMessage, encodeMessage } from "../wire/encode.ts";
import { BATCH_BYTES, DEFAULT_LIMITS } from "../wire/limits.ts";
import { hostAndPort } from "./address.ts";
import { DatagramPath } from "./datagram-path.ts";
import type { Heartbeat } from "./heartbeat.ts";
import { Inbox } from "./inbox.ts";
import { Pacer } from "./pacer.ts";

/** The socket is given no more while it holds this much. In the outbox, stale movement can be dropped. */
const MOST_BACKLOG = 4 * BATCH_BYTES;

/** What a link needs from its connection. */
export interface LinkHost {
  readonly heartbeat: Heartbeat;
  bytesSent: number;
  bytesReceived: number;
  /** Called when something has come, or the link has ended. */
  onInput(now: number): void;
}

/** One WebSocket to a relay, with its datagram path. A reconnect makes a new one. */
export class Link {
  readonly path: DatagramPath;
  readonly inbox: Inbox;
  pacer = new Pacer(DEFAULT_LIMITS);
  /** Why nothing more will come, once the inbox has been read. */
  ending: RoomwireError | undefined;
  /** When the socket closed. */
  closedAt = Infinity;
  readonly #host: LinkHost;
  readonly #socket: Socket;
  #batch: Uint8Array[] = [];
  #batchBytes = 0;

  constructor(url: string, hello: ClientMessage, platform: Platform, host: LinkHost) {
    this.#host = host;
    this.path = new DatagramPath((address, key, certificate) =>
      platform.openDatagrams?.(
        `https://${address ?? hostAndPort(url)}/${key}`,
        certificate,
        (bytes) => this.#receive(bytes, platform.now(), true),
      ),
    );
    this.inbox = new Inbox(this.path);
    this.#socket = platform.openSocket(url, {
      onOpen: () => {
        this.say(hello, platform.now());
        this.flush();
      },
      onMessage: (bytes) => this.#receive(bytes, platform.now(), false),
      onClose: (cause) => {
        this.ending = cause;
        this.closedAt = platform.now();
        host.onInput(this.closedAt);
      },
    });
  }

  get hasSpace(): boolean {
    return this.#socket.backlog + this.#batchBytes < MOST_BACKLOG;
  }

  /** Pings and acknowledgements may go on for longer than the rest. */
  get hasSpaceForControl(): boolean {
    return this.#socket.backlog < 2 * MOST_BACKLOG;
  }

  get hasUnflushed(): boolean {
    return this.#batchBytes > 0;
  }

  /** Adds an encoded message to the WebSocket's next batch. */
  send(message: Uint8Array, now: number): void {
    if (this.#batchBytes + message.length > BATCH_BYTES) this.#flushBatch();
    this.#batch.push(message);
    this.#batchBytes += message.length;
    this.#host.heartbeat.lastSent = now;
    this.#charge(message, now);
  }

  say(message: ClientMessage, now: number): void {
    this.send(encodeMessage(message), now);
  }

  /** Adds a message to the next datagram. Returns false if there is no path, or it does not fit. */
  sendByDatagram(message: Uint8Array, now: number): boolean {
    const isTaken = this.path.works(now) && this.path.add(message);
    if (isTaken) this.#charge(message, now);
    return isTaken;
  }

  flush(): void {
    this.#flushBatch();
    this.path.flush();
  }

  close(): void {
    this.path.close();
    this.#socket.close();
  }

  #charge(message: Uint8Array, now: number): void {
    this.pacer.spend(now, message.length);
    this.#host.bytesSent += message.length;
  }

  #flushBatch(): void {
    if (this.#batchBytes === 0) return;
    this.#socket.send(concat(this.#batch));
    this.#batch = [];
    this.#batchBytes = 0;
  }

  #receive(bytes: Uint8Array, now: number, isDatagram: boolean): void {
    if (this.ending) return;
    this.#host.bytesReceived += bytes.length;
    if (!isDatagram) this.#host.heartbeat.heard(now);
    // JavaScript cannot stop reading a socket, so a full inbox discards the rest. The socket stays
    // open and holds the seat, and the resume that follows brings back what was discarded.
    if (!this.inbox.push(bytes, now, isDatagram) && !isDatagram) {
      this.ending = new RoomwireError("link_lost", "too much waits for update()");
    }
    this.#host.onInput(now);
  }
}
