import { gzip } from "pako";

/**
 * The size that classic zlib gives. Node's own zlib differs between its versions, and with it would
 * the build's result and the size that is checked.
 */
export function gzippedSize(data: Uint8Array | string, level: 6 | 9 = 9): number {
  return gzip(data, { level, legacyHash: true }).length;
}
