import { ignore } from "../error.ts";
import type { DatagramSession } from "./platform.ts";

/** How many datagrams may wait in the browser each way, and for how long to be sent. */
const MOST_WAITING = 128;
const MAX_AGE = 500;

/** What fits the smallest QUIC packet. Safari reports 65,535, and loses what is too large. */
const LARGEST = 1140;

/** One WebTransport session. However it fails, it just has no size. */
export class WebTransportSession implements DatagramSession {
  #session: WebTransport | undefined;
  #writer: WritableStreamDefaultWriter | undefined;
  #unsent = 0;
  #isClosed = false;

  constructor(url: string, certificate: Uint8Array, onDatagram: (bytes: Uint8Array) => void) {
    void this.#run(url, certificate, onDatagram)
      .catch(ignore)
      .finally(() => this.close());
  }

  get size(): number {
    return this.#writer ? Math.min(this.#session?.datagrams.maxDatagramSize ?? 0, LARGEST) : 0;
  }

  send(bytes: Uint8Array): void {
    if (!this.#writer || this.#unsent >= MOST_WAITING) return;
    this.#unsent++;
    void this.#writer
      .write(bytes)
      .catch(ignore)
      .finally(() => this.#unsent--);
  }

  /** One that is still opening is closed once it has, which keeps a warning out of the console. */
  close(): void {
    const session = this.#session;
    this.#session = this.#writer = undefined;
    this.#isClosed = true;
    try {
      session?.close();
    } catch {
      // Some browsers will not close what has failed.
    }
  }

  async #run(
    url: string,
    certificate: Uint8Array,
    onDatagram: (bytes: Uint8Array) => void,
  ): Promise<void> {
    const serverCertificateHashes = [{ algorithm: "sha-256", value: certificate.slice() }];
    const session = new WebTransport(url, { serverCertificateHashes });
    session.closed.catch(ignore);
    await session.ready;
    this.#session = session;
    if (this.#isClosed) return;

    // By default a browser may keep only the newest datagram of a burst. Those from before 2026
    // call the two limits high-water marks.
    const datagrams: WebTransportDatagramDuplexStream & { createWritable?: () => WritableStream } =
      Object.assign(session.datagrams, {
        incomingMaxBufferedDatagrams: MOST_WAITING,
        outgoingMaxBufferedDatagrams: MOST_WAITING,
        incomingHighWaterMark: MOST_WAITING,
        outgoingHighWaterMark: MOST_WAITING,
        outgoingMaxAge: MAX_AGE,
      });
    this.#writer = (datagrams.createWritable?.() ?? datagrams.writable).getWriter();
    const reader = (datagrams.readable as ReadableStream<Uint8Array>).getReader();
    for (let next = await reader.read(); !next.done; next = await reader.read()) {
      onDatagram(next.value);
    }
  }
}
