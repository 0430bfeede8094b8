/** How long a host has to answer. It is less than an attempt to reconnect may take. */
const TIMEOUT = 3000;

/** What a gateway answers while the server behind it is starting or busy. */
const TEMPORARY = [429, 502, 503, 504, 521, 522, 523, 524];

/** The status of an answer that a page is not allowed to read. */
const UNREADABLE = 0;

/** What a check finds. `HIDDEN` is an answer from another origin, which may be the relay's or a gateway's. */
export const SILENT = 0;
export const WAKING = 1;
export const HIDDEN = 2;
const ANSWERS = 3;
type Health = typeof SILENT | typeof WAKING | typeof HIDDEN | typeof ANSWERS;

/** In the error's code on Node.js and Bun, and in its message on Deno. */
const TLS_FAILURE = /CERT|SSL|SIGNATURE|peer certificate/;

const hosts = new Map<string, Host>();

/**
 * What plain HTTP requests have shown about a relay's address.
 *
 * A failed WebSocket does not tell a host that is waking from one that is not there. Firefox also
 * delays each WebSocket after a failed one, by up to a minute, which can outlast a seat.
 */
export class Host {
  /** Whether the last WebSocket failed to open. */
  hasFailed = false;
  /** Until a request has been answered, a failed one may only mean that the page may not make it. */
  hasAnswered = false;
  /** Whether the last request failed over TLS. A browser does not say. */
  isUntrusted = false;
  /** Whether the relay lets the page read its answers. A hidden one is then a gateway's. */
  #isReadable = false;
  readonly #url: URL;

  private constructor(url: string) {
    this.#url = new URL(url.replace("ws", "http"));
    this.#url.pathname = this.#url.pathname.replace(/\/?$/, "/healthz");
  }

  static of(url: string): Host {
    const host = hosts.get(url) ?? new Host(url);
    hosts.set(url, host);
    return host;
  }

  async check(signal?: AbortSignal): Promise<Health> {
    let status = await this.#ask("cors", signal);
    this.#isReadable ||= status === 200;
    if (!this.#isReadable) status ??= await this.#ask("no-cors", signal);
    if (status === undefined) return SILENT;
    this.hasAnswered = true;
    if (status === UNREADABLE) return HIDDEN;
    return TEMPORARY.includes(status) ? WAKING : ANSWERS;
  }

  async #ask(mode: RequestMode, cancel: AbortSignal | undefined): Promise<number | undefined> {
    const timeout = AbortSignal.timeout(TIMEOUT);
    try {
      const signal = cancel ? AbortSignal.any([cancel, timeout]) : timeout;
      const response = await fetch(this.#url, { mode, cache: "no-store", signal });
      this.isUntrusted = false;
      await response.arrayBuffer();
      return response.status;
    } catch (error) {
      const { code, message } = ((error as Error).cause ?? error) as Error & { code?: unknown };
      this.isUntrusted = TLS_FAILURE.test(typeof code === "string" ? code : message);
      return undefined;
    }
  }
}
