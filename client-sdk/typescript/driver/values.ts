// The values that JSON cannot hold exactly, as `roomwire join --json` writes them.

import { RoomwireError } from "../src/index.ts";

export function toHex(bytes: Uint8Array): string {
  return Buffer.from(bytes).toString("hex");
}

export function fromHex(text: unknown): Uint8Array {
  if (typeof text === "string" && /^([\da-f]{2})*$/i.test(text)) {
    return new Uint8Array(Buffer.from(text, "hex"));
  }
  throw new RoomwireError("invalid", `${JSON.stringify(text)} is not bytes in hex`);
}

/** With `extended`, it reads the tags `$bytes`, `$int` and `$float`. */
export function parseJson(text: string, extended: boolean): unknown {
  try {
    return JSON.parse(text, (_, value: unknown, context?: { source?: string }) => {
      const isLongInteger = /^-?\d{16,20}$/.test(context?.source ?? "");
      if (isLongInteger && !Number.isSafeInteger(value)) return BigInt(context?.source ?? "");
      return extended ? readTag(value) : value;
    });
  } catch (error) {
    throw new RoomwireError("invalid", `the line is not JSON: ${(error as Error).message}`);
  }
}

function readTag(value: unknown): unknown {
  const entries = typeof value === "object" && value ? Object.entries(value) : [];
  const [name, content] = entries.length === 1 ? (entries[0] as [string, string]) : [];
  if (name === "$bytes") return fromHex(content);
  if (name === "$int") return BigInt(content ?? "");
  return name === "$float" ? Number(content) : value;
}

export function toJson(line: object, extended: boolean): string {
  // `JSON.rawJSON` is newer than TypeScript's declarations.
  const { rawJSON } = JSON as unknown as { rawJSON: (text: string) => unknown };
  return JSON.stringify(line, (_, value: unknown) => {
    if (value instanceof Uint8Array) return extended ? { $bytes: toHex(value) } : [...value];
    if (typeof value === "bigint")
      return extended ? { $int: String(value) } : rawJSON(String(value));
    const isSpecial = typeof value === "number" && !Number.isFinite(value);
    return isSpecial && extended ? { $float: String(value) } : value;
  });
}

export function camelCase(name: string): string {
  return name.replace(/_(\w)/g, (_, letter: string) => letter.toUpperCase());
}

export function snakeCase(name: string): string {
  return name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
}

export function renameKeys(
  object: object,
  rename: (key: string) => string,
): Record<string, unknown> {
  return Object.fromEntries(Object.entries(object).map(([key, value]) => [rename(key), value]));
}
