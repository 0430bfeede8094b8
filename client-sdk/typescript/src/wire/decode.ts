import { invalid } from "../error.ts";
import { MAX_DEPTH } from "./encode.ts";
import { Reader } from "./reader.ts";

/** How many levels a message may put around a value. */
const ENVELOPE_DEPTH = 8;

/** Reads what another player wrote. Gives `undefined` unless it is exactly one plain value. */
export function decodePayload(bytes: Uint8Array): unknown {
  try {
    const reader = new Reader(bytes);
    const value = reader.value(MAX_DEPTH);
    return reader.hasExtension || reader.offset < bytes.length ? undefined : value;
  } catch {
    return undefined;
  }
}

/** Reads the messages in a WebSocket message or a datagram. Throws if it holds anything else. */
export function decodeBatch(bytes: Uint8Array): [tag: number, ...fields: unknown[]][] {
  const reader = new Reader(bytes);
  const messages = [];
  while (reader.offset < bytes.length) {
    const message = reader.value(MAX_DEPTH + ENVELOPE_DEPTH);
    if (!isMessage(message)) throw invalid("a message has no tag");
    messages.push(message);
  }
  return messages;
}

function isMessage(value: unknown): value is [number, ...unknown[]] {
  return Array.isArray(value) && Number.isInteger(value[0]);
}
