// Makes the package's module, the single file for a page with no bundler, and the conformance driver.

import { build, type BuildOptions, type Plugin } from "esbuild";
import { writeFileSync } from "node:fs";
import { join, sep } from "node:path";
import { trimmedEncoder, withoutOptions } from "./minify/encoder.ts";
import { Internals } from "./minify/internals.ts";
import { type Minified, minify } from "./minify/minify.ts";

const root = join(import.meta.dirname, "..");
const SINGLE_FILE = join(root, "dist/roomwire.min.js");
/** The one part of the library that the SDK uses. */
const ENCODER = join(root, "node_modules/@msgpack/msgpack/src/Encoder.ts");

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

const NOTICE =
  "/*! roomwire: MIT OR Apache-2.0. @msgpack/msgpack: ISC, Copyright 2019 The MessagePack Community */";

/** Bundles these texts in place of the files at their paths. */
function from(texts: Map<string, string>): BuildOptions {
  const plugin: Plugin = {
    name: "edited sources",
    setup(bundler) {
      bundler.onLoad({ filter: /\.ts$/ }, ({ path }) => {
        const contents = texts.get(path.replaceAll(sep, "/"));
        return contents === undefined ? undefined : { contents, loader: "ts" };
      });
    },
  };
  // A field with no initial value then takes no code.
  const compilerOptions = { useDefineForClassFields: false };
  return { ...SHARED, plugins: [plugin], tsconfigRaw: { compilerOptions } };
}

async function singleFile(internals: Internals): Promise<Minified> {
  const encoder = trimmedEncoder(ENCODER);
  const texts = internals.withPlaceholders().set(ENCODER.replaceAll(sep, "/"), encoder.code);
  for (const [path, text] of texts) texts.set(path, withoutOptions(text));
  const { outputFiles } = await build({
    ...from(texts),
    entryPoints: ["src/index.ts"],
    alias: { "@msgpack/msgpack": ENCODER },
    outfile: SINGLE_FILE,
    minifySyntax: true,
    sourcemap: "inline",
    write: false,
  });
  const neighbours = [...internals.neighbours, encoder.placeholders];
  return minify(outputFiles[0]?.text ?? "", neighbours, NOTICE, "roomwire.min.js.map");
}

/** The driver is built on the single file, so that the suite tests what minifying has made of the SDK. */
const ON_THE_SINGLE_FILE: Plugin = {
  name: "single file",
  setup(bundler) {
    bundler.onResolve({ filter: /src\/index\.ts$/ }, () => ({ path: SINGLE_FILE }));
  },
};

if (process.argv[1] === import.meta.filename) {
  const internals = new Internals(root);
  const { code, map, letters } = await singleFile(internals);
  await build({
    ...from(internals.withLetters(letters)),
    entryPoints: ["src/index.ts"],
    packages: "external",
    sourcemap: true,
    outfile: "dist/index.js",
  });
  writeFileSync(SINGLE_FILE, code);
  writeFileSync(`${SINGLE_FILE}.map`, map);
  await build({ ...DRIVER, plugins: [ON_THE_SINGLE_FILE] });
}
