// Makes the two single files: the SDK for a page with no bundler, and the conformance driver.

import { build, type BuildOptions } from "esbuild";
import { join } from "node:path";

const root = join(import.meta.dirname, "..");

const SHARED: BuildOptions = {
  absWorkingDir: root,
  bundle: true,
  format: "esm",
  target: "es2022",
  logLevel: "warning",
};

export const DRIVER: BuildOptions = {
  ...SHARED,
  entryPoints: ["driver/main.ts"],
  platform: "node",
  mainFields: ["module", "main"],
  outfile: "target/driver.mjs",
};

export const FOR_PAGES: BuildOptions = {
  ...SHARED,
  entryPoints: ["src/index.ts"],
  minify: true,
  sourcemap: true,
  banner: {
    js: "/*! roomwire: MIT OR Apache-2.0. It includes @msgpack/msgpack: ISC, Copyright 2019 The MessagePack Community. */",
  },
  outfile: "dist/roomwire.min.js",
};

if (process.argv[1] === import.meta.filename) await Promise.all([build(DRIVER), build(FOR_PAGES)]);
