// What `npm pack` makes, in an empty project outside the checkout, with the manual's samples.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { promisify } from "node:util";
import { Relay } from "../../../../tests/conformance/harness/relay.ts";
import { samples, SDK } from "../manual.ts";
import { MOST_GZIPPED, singleFileSize } from "../size.ts";

const project = mkdtempSync(join(tmpdir(), "roomwire-package-"));
after(() => rmSync(project, { recursive: true }));

async function run(command: string, flags: string[], cwd = project): Promise<string> {
  try {
    return (await promisify(execFile)(command, flags, { cwd, timeout: 120_000 })).stdout;
  } catch (error) {
    const { message, stdout } = error as Error & { stdout: string };
    return assert.fail(`${message}\n${stdout}`);
  }
}

// `dist` has been built, and the browser's tests may be reading it.
await run("npm", ["pack", "--ignore-scripts", "--pack-destination", project], SDK);
const [archive = ""] = readdirSync(project);
writeFileSync(join(project, "package.json"), '{ "private": true, "type": "module" }');
await run("npm", ["install", "--prefer-offline", "--no-audit", "--no-fund", `./${archive}`]);

test("it brings one dependency, its licences, and no sources or tests", () => {
  const visible = (folder: string) =>
    readdirSync(join(project, folder)).filter((name) => !name.startsWith("."));
  assert.deepEqual(visible("node_modules"), ["@msgpack", "roomwire"]);
  assert.deepEqual(visible("node_modules/roomwire"), [
    "LICENSE-APACHE",
    "LICENSE-MIT",
    "README.md",
    "dist",
    "package.json",
  ]);
  for (const licence of ["LICENSE-APACHE", "LICENSE-MIT"]) {
    assert.deepEqual(readFileSync(join(SDK, licence)), readFileSync(join(SDK, "../..", licence)));
  }
});

test("its source maps do not name the folder that it was built in", () => {
  for (const map of ["index.js.map", "roomwire.min.js.map"]) {
    const text = readFileSync(join(project, "node_modules/roomwire/dist", map), "utf8");
    assert.ok(!text.includes(join(SDK, "src")), map);
  }
});

test("its single file is within its size", () => {
  const size = singleFileSize(join(project, "node_modules/roomwire"));
  assert.ok(size <= MOST_GZIPPED, `it gzips to ${size} bytes, and may take ${MOST_GZIPPED}`);
});

test("the manual's samples compile against its types", async () => {
  const files = samples("ts").map((text, index) => {
    writeFileSync(join(project, `sample-${index}.ts`), text);
    return `sample-${index}.ts`;
  });
  assert.ok(files.length >= 4);
  const options = [
    "--strict",
    "--noEmit",
    "--skipDefaultLibCheck",
    "--target",
    "es2022",
    "--module",
    "nodenext",
  ];
  await run(process.execPath, [join(SDK, "node_modules/typescript/bin/tsc"), ...options, ...files]);
});

test("the manual's first program has at most 12 lines, runs, and ends by itself", async (context) => {
  const relay = await Relay.start();
  context.after(() => relay.close());
  const [program = ""] = samples("ts");
  assert.ok(program.trimEnd().split("\n").length <= 12);
  writeFileSync(
    join(project, "first.mjs"),
    program.replace('"localhost"', JSON.stringify(relay.url)),
  );
  assert.equal(await run(process.execPath, ["first.mjs"]), "actor 1 says hello\n");
});
