import { invalid } from "../error.ts";

const DEFAULT_PORT = 4585;

/** Turns `host`, `host:port` or a URL into a WebSocket URL. `http` and `https` mean `ws` and `wss`. */
export function parseAddress(address: string): string {
  const text = typeof address === "string" ? address.trim() : "";
  let full = text.replace(/^http(s?):\/\//i, "ws$1://");
  if (!text.includes("://")) {
    const bracketed = /^[\da-f]*:[\da-f]*:[\da-f:.]*$/i.test(text) ? `[${text}]` : text;
    const addPort = (host: string) => (/:\d+$/.test(host) ? host : `${host}:${DEFAULT_PORT}`);
    full = `ws://${bracketed.replace(/^[^/?#]*/, addPort)}`;
  }
  const url = URL.canParse(full) ? new URL(full) : undefined;
  // The address is not quoted, as its password or query may be a secret.
  if (!url || !/^wss?:$/.test(url.protocol) || url.username || url.password) {
    throw invalid("an address must be host, host:port, or a ws:// or wss:// URL with no user");
  }
  url.hash = "";
  return url.href;
}

/** `host:port`, with the port even where it is the scheme's default. */
export function hostAndPort(address: string): string {
  const { hostname, port, protocol } = new URL(address);
  return `${hostname}:${port || (protocol === "wss:" ? 443 : 80)}`;
}
