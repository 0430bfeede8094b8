import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gzippedSize } from "../scripts/minify/gzip.ts";
import { SDK } from "./manual.ts";

/** The most bytes that the single file may take, gzipped. */
export const MOST_GZIPPED = 25_000;

/** Of the whole SDK with its dependency, as the package has it. */
export function singleFileSize(sdk = SDK): number {
  return gzippedSize(readFileSync(join(sdk, "dist/roomwire.min.js")));
}
