import { RoomwireError } from "../error.ts";
import { HIDDEN, Host, SILENT, WAKING } from "./health.ts";
import type { Socket, SocketHandlers } from "./platform.ts";

const IS_PAGE = "document" in globalThis;

/** A `readyState`. */
const OPEN = 1;

/** One connection, by the runtime's own `WebSocket`. */
export class StandardSocket implements Socket {
  readonly #url: string;
  readonly #host: Host;
  readonly #handlers: SocketHandlers;
  readonly #closing = new AbortController();
  #socket: WebSocket | undefined;

  constructor(url: string, handlers: SocketHandlers) {
    this.#url = url;
    this.#host = Host.of(url);
    this.#handlers = handlers;
    // A browser may keep a page that was left, with its sockets, for the Back button. The room
    // would take the player for stalled, and hold the seat for ever.
    if (IS_PAGE) {
      const onHide = () => this.#fail("link_lost", "the page was left");
      addEventListener("pagehide", onHide, { signal: this.#closing.signal });
    }
    void this.#openIfUp();
  }

  get backlog(): number {
    return this.#socket?.bufferedAmount ?? 0;
  }

  send(bytes: Uint8Array): void {
    if (this.#socket?.readyState === OPEN) this.#socket.send(bytes);
  }

  close(): void {
    this.#closing.abort();
    const socket = this.#socket;
    if (!socket) return;
    socket.onopen = socket.onmessage = socket.onclose = socket.onerror = null;
    socket.close();
  }

  async #openIfUp(): Promise<void> {
    const health = await (this.#host.hasFailed && IS_PAGE
      ? this.#host.check(this.#closing.signal)
      : undefined);
    if (this.#closing.signal.aborted) return;
    if (health === WAKING || (health === SILENT && this.#host.hasAnswered)) {
      this.#failToOpen(health === WAKING);
      return;
    }
    try {
      this.#listen(new WebSocket(this.#url));
    } catch (error) {
      // For example, a page from https:// may not open ws://.
      this.#fail("connection_refused", String(error));
    }
  }

  #listen(socket: WebSocket): void {
    let hasOpened = false;
    this.#socket = socket;
    socket.binaryType = "arraybuffer";
    socket.onopen = () => {
      hasOpened = true;
      this.#host.hasFailed = false;
      if (IS_PAGE && !this.#host.hasAnswered) void this.#host.check();
      this.#handlers.onOpen();
    };
    socket.onmessage = ({ data }: MessageEvent<ArrayBuffer | string>) => {
      if (typeof data === "string")
        this.#fail("link_lost", "it sent text, unlike a Roomwire relay");
      else this.#handlers.onMessage(new Uint8Array(data));
    };
    // Node.js 22 reports a failure to connect with `error` alone.
    socket.onclose = socket.onerror = () => {
      socket.onclose = socket.onerror = null;
      this.#host.hasFailed = !hasOpened;
      if (hasOpened) {
        this.#fail("link_lost", "the connection broke");
        return;
      }
      void this.#host.check(this.#closing.signal).then((health) => {
        this.#failToOpen(health === WAKING || health === HIDDEN);
      });
    };
  }

  #failToOpen(mayBeWaking: boolean): void {
    if (mayBeWaking) this.#fail("unavailable", "the host answers, but its relay does not");
    else if (this.#host.isUntrusted)
      this.#fail("certificate", "its certificate is not trusted, or it has no TLS");
    else this.#fail("connection_refused", "cannot connect; check the address and any certificate");
  }

  #fail(code: string, cause: string): void {
    if (this.#closing.signal.aborted) return;
    this.close();
    this.#handlers.onClose(new RoomwireError(code, `${new URL(this.#url).host}: ${cause}`));
  }
}
