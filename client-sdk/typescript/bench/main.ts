// Prints the SDK's size and costs beside its targets, and fails if it misses one.

import { buildSync } from "esbuild";
import { join } from "node:path";
import { gzippedSize } from "../scripts/minify/gzip.ts";
import { MOST_GZIPPED, singleFileSize } from "../test/size.ts";
import { measureFrames } from "./frame.ts";
import { startRoom, WORKLOADS } from "./receiving.ts";

/** The first rounds are not counted: they give the compiler time to optimise that workload's path. */
const WARM_UP_ROUNDS = 14;
const ROUNDS = 9;

function report(what: string, value: number, unit: string, target?: number): void {
  const isMissed = target !== undefined && value > target;
  const verdict =
    target === undefined ? "" : `${isMissed ? "MISSES" : "meets"} ${target.toPrecision(3)}`;
  console.log(
    `${what.padEnd(56)} ${value.toPrecision(3).padStart(7)} ${unit.padEnd(3)} ${verdict}`,
  );
  if (isMissed) process.exitCode = 1;
}

function percentile(values: number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.floor((values.length - 1) * share)] ?? NaN;
}

/** What a game's own bundler makes of an import. */
function bundledKilobytes(contents: string, folder: string): number {
  const { outputFiles } = buildSync({
    stdin: { contents, resolveDir: join(import.meta.dirname, folder) },
    bundle: true,
    minify: true,
    format: "esm",
    write: false,
    // Or its `paths` would lead to the sources.
    tsconfigRaw: {},
  });
  return gzippedSize(outputFiles[0]?.contents ?? new Uint8Array()) / 1000;
}

report("Gzipped, the single file", singleFileSize() / 1000, "kB", MOST_GZIPPED / 1000);
report("Gzipped after esbuild, all of it", bundledKilobytes('export * from "roomwire"', "."), "kB");
report("The same, Client alone", bundledKilobytes('export { Client } from "roomwire"', "."), "kB");
report(
  "The same, the Client of Colyseus",
  bundledKilobytes('export { Client } from "@colyseus/sdk"', "colyseus"),
  "kB",
);

const frames = await measureFrames();
report(
  "A frame with 64 moving actors, mean",
  frames.reduce((a, b) => a + b) / frames.length,
  "ms",
  0.3,
);
report("The same, median", percentile(frames, 0.5), "ms");
report("The same, 95th percentile", percentile(frames, 0.95), "ms");

const ours = await startRoom("roomwire");
const theirs = await startRoom("colyseus");
for (const [name, workload] of Object.entries(WORKLOADS)) {
  const ourCosts = [];
  const theirCosts = [];
  for (let round = 0; round < WARM_UP_ROUNDS; round++)
    await Promise.all([ours.round(workload), theirs.round(workload)]);
  // They take turns, so that a busy machine slows both alike.
  for (let round = 0; round < ROUNDS; round++) {
    ourCosts.push(await ours.round(workload));
    theirCosts.push(await theirs.round(workload));
  }
  const theirCost = percentile(theirCosts, 0.5);
  report(`Receiving, ${name}`, percentile(ourCosts, 0.5), "µs", theirCost);
  report("The same in Colyseus", theirCost, "µs");
}
await ours.close();
await theirs.close();
