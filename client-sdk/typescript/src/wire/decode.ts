import { Decoder } from "@msgpack/msgpack";
import { invalid } from "../error.ts";
import { isRecord, MAX_DEPTH } from "./encode.ts";
import { Scanner } from "./scan.ts";

/** Stands in for the key `__proto__`, which the library refuses. No UTF-8 decodes to it. */
const PROTO = "\ud800";

/** How many levels a message may put around a value. */
const ENVELOPE_DEPTH = 8;

const utf8 = new TextDecoder("utf-8", { ignoreBOM: true });

const fastDecoder = new Decoder();

/** For the rare bytes that the default settings would round or refuse. `repair` finishes its work. */
const exactDecoder = new Decoder({
  useBigInt64: true,
  keyDecoder: {
    canBeCached: () => true,
    decode(bytes, offset, length) {
      const key = utf8.decode(bytes.subarray(offset, offset + length));
      return key === "__proto__" ? PROTO : key;
    },
  },
  mapKeyConverter(key) {
    if (typeof key === "bigint") return key.toString();
    if (typeof key === "string" || typeof key === "number") return key;
    throw invalid("a map's key is neither text nor a number");
  },
});

/** Turns the bigints that a number can hold into numbers, and restores `__proto__` as a plain key. */
function repair(value: unknown): unknown {
  if (typeof value === "bigint") return Number.isSafeInteger(Number(value)) ? Number(value) : value;
  if (Array.isArray(value)) return value.map(repair);
  if (!isRecord(value)) return value;
  // Unlike an assignment, `fromEntries` defines its keys and calls no setter.
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [key === PROTO ? "__proto__" : key, repair(item)]),
  );
}

/** Reads what another player wrote. Gives `undefined` unless it is exactly one plain value. */
export function decodePayload(bytes: Uint8Array): unknown {
  try {
    const scanner = new Scanner(bytes);
    scanner.skip(MAX_DEPTH);
    if (scanner.hasExtension || scanner.offset < bytes.length) return undefined;
    return scanner.needsRepair ? repair(exactDecoder.decode(bytes)) : fastDecoder.decode(bytes);
  } catch {
    return undefined;
  }
}

/** Reads the messages in a WebSocket message or a datagram. Throws if it holds anything else. */
export function decodeBatch(bytes: Uint8Array): [tag: number, ...fields: unknown[]][] {
  const scanner = new Scanner(bytes);
  let count = 0;
  for (; scanner.offset < bytes.length; count++) scanner.skip(MAX_DEPTH + ENVELOPE_DEPTH);

  let messages: unknown[];
  if (scanner.needsRepair) messages = Array.from(exactDecoder.decodeMulti(bytes), repair);
  else if (count === 1) messages = [fastDecoder.decode(bytes)];
  else messages = [...fastDecoder.decodeMulti(bytes)];
  if (!messages.every(isMessage)) throw invalid("a message is not an array that starts with a tag");
  return messages;
}

function isMessage(value: unknown): value is [number, ...unknown[]] {
  return Array.isArray(value) && Number.isInteger(value[0]);
}
