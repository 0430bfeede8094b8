// Roomwire's plugin for macroquad's loader: WebSockets, datagrams and a clock for the SDK on wasm32.
// Load it after gl.js and before calling load(). `plugin.rs` is the other side of each import.

"use strict";

{
  /** Raised with every change to the imports, here and in `plugin.rs`. */
  const VERSION = 3;

  /** How many bytes may wait for the game, and what a message costs beyond its own. */
  const MOST_UNREAD = 8 * 1024 * 1024;
  const OVERHEAD = 256;

  /** How many milliseconds an abandoned socket stays open, for a new link to take its seat. */
  const LINGER = 5000;

  /** What an item is. All but a message and a datagram end the link, with a detail in words. */
  const Kind = {
    MESSAGE: 0,
    UNREACHABLE: 1,
    OFFLINE: 2,
    BLOCKED: 3,
    CLOSED: 4,
    TEXT: 5,
    OVERFLOWED: 6,
    PAGE_LEFT: 7,
    DATAGRAM: 8,
    UNAVAILABLE: 9,
  };

  /** @typedef {{ kind: number, bytes: Uint8Array, at: number }} Item */

  /** What a link has received and the game has not collected. */
  class Inbox {
    /**
     * Two stacks make the queue, because `shift()` is slow on a long array.
     * @type {Item[]}
     */
    #newer = [];
    /** @type {Item[]} */
    #older = [];
    #unread = 0;
    #hasEnded = false;
    #waker;

    /** @param {number} waker */
    constructor(waker) {
      this.#waker = waker;
    }

    /**
     * A page cannot stop reading a socket, so a full inbox ends here and discards the rest. The
     * socket stays open and holds the seat, and the resume that follows replays what was lost.
     * @param {Uint8Array} bytes
     */
    deliver(bytes) {
      if (this.#unread < MOST_UNREAD) this.#push(Kind.MESSAGE, bytes);
      else this.end(Kind.OVERFLOWED);
    }

    /**
     * It is lost if the game is so far behind that it might keep a message out.
     * @param {Uint8Array} bytes
     */
    deliverDatagram(bytes) {
      if (this.#unread < MOST_UNREAD / 2) this.#push(Kind.DATAGRAM, bytes);
    }

    /** @param {number} kind */
    end(kind, detail = "") {
      this.#push(kind, new TextEncoder().encode(detail));
      this.#hasEnded = true;
    }

    /**
     * @param {number} kind
     * @param {Uint8Array} bytes
     */
    #push(kind, bytes) {
      if (this.#hasEnded) return;
      this.#unread += bytes.length + OVERHEAD;
      this.#newer.push({ kind, bytes, at: performance.now() });
      // Later, as this may be inside a call from the game.
      if (this.#waker) queueMicrotask(() => wake(this.#waker));
    }

    peek() {
      if (this.#older.length === 0) [this.#older, this.#newer] = [this.#newer.reverse(), this.#older];
      return this.#older.at(-1);
    }

    take() {
      const item = this.peek() && this.#older.pop();
      if (item) this.#unread -= item.bytes.length + OVERHEAD;
      return item;
    }
  }

  /** How many datagrams may wait in the browser each way, and for how many milliseconds to be sent. */
  const MOST_DATAGRAMS = 128;
  const STALE = 500;

  /**
   * What fits the 1,200-byte packet that every QUIC path carries. Safari reports 65,535, and a
   * datagram that is too large is lost with no error.
   */
  const LARGEST_DATAGRAM = 1140;

  const ignore = () => {};

  /** One WebTransport session, for a link's datagrams. However it fails, it just has no size. */
  class Path {
    /** @type {WebTransport | undefined} */
    #session;
    /** @type {WritableStreamDefaultWriter | undefined} */
    #writer;
    #unsent = 0;
    #isClosed = false;

    /**
     * @param {string} url
     * @param {Uint8Array<ArrayBuffer>} hash
     * @param {Inbox} inbox
     */
    constructor(url, hash, inbox) {
      this.#run(url, hash, inbox)
        .catch(ignore)
        .finally(() => this.close());
    }

    /**
     * @param {string} url
     * @param {Uint8Array<ArrayBuffer>} value
     * @param {Inbox} inbox
     */
    async #run(url, value, inbox) {
      const session = new WebTransport(url, { serverCertificateHashes: [{ algorithm: "sha-256", value }] });
      session.closed.catch(ignore);
      await session.ready;
      this.#session = session;
      if (this.#isClosed) return;
      /** @type {WebTransportDatagramDuplexStream & { createWritable?: () => WritableStream }} */
      const datagrams = session.datagrams;
      // By default a browser may keep only the newest datagram of a burst.
      Object.assign(datagrams, {
        incomingMaxBufferedDatagrams: MOST_DATAGRAMS,
        outgoingMaxBufferedDatagrams: MOST_DATAGRAMS,
        // The same two, as browsers from before 2026 call them.
        incomingHighWaterMark: MOST_DATAGRAMS,
        outgoingHighWaterMark: MOST_DATAGRAMS,
      });
      datagrams.outgoingMaxAge = STALE;
      this.#writer = (datagrams.createWritable?.() ?? datagrams.writable).getWriter();
      const reader = datagrams.readable.getReader();
      for (let next = await reader.read(); !next.done; next = await reader.read()) {
        inbox.deliverDatagram(next.value);
      }
    }

    size() {
      if (!this.#writer || !this.#session) return 0;
      return Math.min(this.#session.datagrams.maxDatagramSize, LARGEST_DATAGRAM);
    }

    /** @param {Uint8Array} bytes A view that is good only during the call. */
    send(bytes) {
      if (!this.#writer || this.#unsent >= MOST_DATAGRAMS) return;
      this.#unsent++;
      this.#writer
        .write(bytes.slice())
        .catch(ignore)
        .finally(() => this.#unsent--);
    }

    /** One that is still opening is closed once it has, which keeps a warning out of the console. */
    close() {
      const session = this.#session;
      this.#session = this.#writer = undefined;
      this.#isClosed = true;
      try {
        session?.close();
      } catch {
        // Some browsers will not close what has failed.
      }
    }
  }

  /**
   * Sockets that were given up while connecting. Closing one then puts a warning in the console,
   * so it is left to open first, unless a new link would have to queue behind it.
   * @type {Set<WebSocket>}
   */
  const cancelled = new Set();

  /** How many milliseconds a host has to answer a request. It is less than an attempt to reconnect. */
  const PATIENCE = 3000;

  /** What a gateway answers while the server behind it is starting or busy, as in `native/http.rs`. */
  const TEMPORARY = [429, 502, 503, 504, 521, 522, 523, 524];

  /**
   * A relay's address, and what plain requests to it have shown.
   *
   * Firefox delays each new WebSocket after one has failed, by up to a minute, which can outlast a
   * seat. Failed requests cost nothing, so after a failure the next WebSocket waits for an answer.
   */
  class Host {
    /** @type {Map<string, Host>} */
    static #known = new Map();
    #url;
    /** Until a request has been answered, a failed one may only mean that the page may not make it. */
    hasAnswered = false;
    /** Whether the page has been let read an answer. One that it cannot read is then a gateway's. */
    #isReadable = false;
    /** Whether the last WebSocket failed to open. */
    hasFailed = false;

    /** @param {string} url */
    constructor(url) {
      this.#url = url;
    }

    /** @param {string} url */
    static of(url) {
      const host = Host.#known.get(url) ?? new Host(url);
      Host.#known.set(url, host);
      return host;
    }

    /** The HTTP status of the health check: 0 if another origin hides it, and none with no answer. */
    async status() {
      const signal = AbortSignal.timeout(PATIENCE);
      const status = await this.#ask("cors", signal);
      this.#isReadable ||= status === 200;
      return status ?? (this.#isReadable ? undefined : this.#ask("no-cors", signal));
    }

    /**
     * @param {RequestMode} mode
     * @param {AbortSignal} signal
     */
    async #ask(mode, signal) {
      try {
        const check = new URL(this.#url.replace(/^ws/, "http"));
        check.pathname = check.pathname.replace(/\/?$/, "/healthz");
        const { status } = await fetch(check, { mode, cache: "no-store", signal });
        this.hasAnswered = true;
        return status;
      } catch {
        return undefined;
      }
    }
  }

  /** One WebSocket to a relay. */
  class Link {
    /** @type {WebSocket | undefined} */
    #socket;
    /**
     * What was sent before the socket opened. The SDK bounds it by `backlog()`.
     * @type {Uint8Array<ArrayBuffer>[]}
     */
    #early = [];
    #hasOpened = false;
    #isClosed = false;
    #host;
    /** @type {Path | undefined} */
    path;

    /**
     * @param {string} url
     * @param {number} waker
     */
    constructor(url, waker) {
      this.inbox = new Inbox(waker);
      this.#host = Host.of(url);
      if (this.#host.hasFailed) this.#openIfUp(url);
      else this.#open(url);
    }

    /** @param {string} url */
    async #openIfUp(url) {
      const status = await this.#host.status();
      const isDown = status === undefined ? this.#host.hasAnswered : TEMPORARY.includes(status);
      if (isDown) this.#fail(status);
      else if (!this.#isClosed) this.#open(url);
    }

    /** @param {number | undefined} status What the host answers to a plain request. */
    #fail(status) {
      if (!navigator.onLine) this.inbox.end(Kind.OFFLINE);
      else if (status === 0) this.inbox.end(Kind.UNAVAILABLE);
      else if (status && TEMPORARY.includes(status)) this.inbox.end(Kind.UNAVAILABLE, String(status));
      else this.inbox.end(Kind.UNREACHABLE);
    }

    /** @param {string} url */
    #open(url) {
      cancelled.forEach((socket) => socket.close());
      try {
        this.#socket = this.#listen(new WebSocket(url));
      } catch (error) {
        this.inbox.end(Kind.BLOCKED, error instanceof Error ? error.message : String(error));
      }
    }

    /** @param {WebSocket} socket */
    #listen(socket) {
      socket.binaryType = "arraybuffer";
      socket.onopen = () => {
        this.#hasOpened = true;
        this.#host.hasFailed = false;
        if (!this.#host.hasAnswered) this.#host.status();
        this.#early.splice(0).forEach((bytes) => socket.send(bytes));
      };
      socket.onmessage = ({ data }) => {
        if (data instanceof ArrayBuffer) this.inbox.deliver(new Uint8Array(data));
        else this.inbox.end(Kind.TEXT);
      };
      socket.onclose = ({ code, reason }) => {
        this.#host.hasFailed = !this.#hasOpened;
        if (!navigator.onLine) this.inbox.end(Kind.OFFLINE);
        else if (!this.#hasOpened) this.#host.status().then((status) => this.#fail(status));
        else this.inbox.end(Kind.CLOSED, `${code} ${reason}`.trim());
      };
      return socket;
    }

    /** @param {Uint8Array<ArrayBuffer>} bytes A view that is good only during the call. */
    send(bytes) {
      if (!this.#hasOpened) this.#early.push(bytes.slice());
      else if (this.#socket?.readyState === WebSocket.OPEN) this.#socket.send(bytes);
    }

    backlog() {
      const buffered = this.#socket?.bufferedAmount ?? 0;
      return this.#early.reduce((sum, bytes) => sum + bytes.length, buffered);
    }

    /**
     * @param {string} url
     * @param {Uint8Array<ArrayBuffer>} hash
     */
    openPath(url, hash) {
      this.path?.close();
      this.path = new Path(url, hash, this.inbox);
    }

    /** @param {boolean} isAbandoned Whether the relay should see no drop yet. */
    close(isAbandoned) {
      this.#isClosed = true;
      this.path?.close();
      const socket = this.#socket;
      if (!socket) return;
      socket.onopen = socket.onmessage = socket.onclose = null;
      if (socket.readyState === WebSocket.CONNECTING) {
        cancelled.add(socket);
        socket.onopen = () => socket.close();
        socket.onclose = () => cancelled.delete(socket);
      } else if (isAbandoned) {
        setTimeout(() => socket.close(), LINGER);
      } else {
        socket.close();
      }
    }
  }

  /** @type {Map<number, Link>} */
  const links = new Map();
  let lastLink = 0;

  // A browser may keep a page that was left, sockets and all, for its Back button. The room would
  // take the player for stalled, and never start counting down the seat's time.
  addEventListener("pagehide", () => {
    for (const link of links.values()) {
      link.inbox.end(Kind.PAGE_LEFT);
      link.close(false);
    }
  });

  /**
   * The pending timer of each waker.
   * @type {Map<number, ReturnType<typeof setTimeout>>}
   */
  const alarms = new Map();

  /** @param {number} waker */
  const wake = (waker) => wasm_exports.roomwire_wake(waker);

  /**
   * Made anew for each use, because the memory moves when it grows.
   * @param {number} pointer
   * @param {number} length
   */
  const view = (pointer, length) => new Uint8Array(wasm_memory.buffer, pointer >>> 0, length);

  /** @type {WasmImports} */
  const imports = {
    roomwire_plugin_version: () => VERSION,
    roomwire_now: () => performance.now(),
    roomwire_open(url, length, waker) {
      links.set(++lastLink, new Link(new TextDecoder().decode(view(url, length)), waker));
      return lastLink;
    },
    roomwire_send: (link, bytes, length) => links.get(link)?.send(view(bytes, length)),
    roomwire_backlog: (link) => links.get(link)?.backlog(),
    roomwire_next_length: (link) => links.get(link)?.inbox.peek()?.bytes.length ?? -1,
    roomwire_next_time: (link) => links.get(link)?.inbox.peek()?.at,
    roomwire_take(link, bytes, length) {
      const item = links.get(link)?.inbox.take();
      if (item) view(bytes, length).set(item.bytes);
      return item?.kind;
    },
    roomwire_close(link, isAbandoned) {
      links.get(link)?.close(isAbandoned !== 0);
      links.delete(link);
    },
    roomwire_has_datagrams: () => Number("WebTransport" in globalThis),
    roomwire_open_datagrams(link, url, length, hash) {
      links.get(link)?.openPath(new TextDecoder().decode(view(url, length)), view(hash, 32).slice());
    },
    roomwire_close_datagrams: (link) => links.get(link)?.path?.close(),
    roomwire_datagram_size: (link) => links.get(link)?.path?.size() ?? 0,
    roomwire_send_datagram: (link, bytes, length) => links.get(link)?.path?.send(view(bytes, length)),
    roomwire_set_alarm(waker, at) {
      clearTimeout(alarms.get(waker));
      alarms.delete(waker);
      // A longer delay than fits 31 bits would fire at once.
      const delay = Math.ceil(at - performance.now());
      if (delay < 2 ** 31) alarms.set(waker, setTimeout(wake, delay, waker));
    },
  };

  miniquad_add_plugin({
    name: "roomwire",
    version: VERSION,
    register_plugin: ({ env }) => Object.assign(env, imports),
  });
}
