import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { SDK } from "./manual.ts";

/** The most bytes that the single file may take, gzipped. */
export const MOST_GZIPPED = 25_000;

export function gzippedSize(bytes: Uint8Array): number {
  return gzipSync(bytes, { level: 9 }).length;
}

/** Of the whole SDK with its dependency, as the package has it. */
export function singleFileSize(sdk = SDK): number {
  return gzippedSize(readFileSync(join(sdk, "dist/roomwire.min.js")));
}
