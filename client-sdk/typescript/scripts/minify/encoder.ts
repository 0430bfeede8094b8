// Cuts the encoder of @msgpack/msgpack down to what the SDK can reach. A bundler cannot, as it keeps
// every method of a class, and does not know which options the one instance has.

import { transformSync } from "esbuild";
import { readFileSync } from "node:fs";
import { placeholder } from "./names.ts";
import { nodesOf, parseModule } from "./syntax.ts";

/** From the encoder's folder. The source map repeats it, so it must not be absolute. */
const UTF8 = "../../../../src/wire/utf8.ts";

/** What src/wire/encode.ts makes true of the encoder. The build fails if one is no longer found. */
const FACTS: [pattern: RegExp, value: string][] = [
  // Its options.
  [/^ *this\.\w+ = \(?options\b.*$/gm, ""],
  [/this\.useBigInt64/g, "true"],
  [/this\.(sortKeys|forceFloat32|ignoreUndefined|forceIntegerToFloat)/g, "false"],
  [/this\.initialBufferSize/g, "DEFAULT_INITIAL_BUFFER_SIZE"],
  // It gets a plain copy, which has no extension, no getter that could call it again, and no
  // view but a Uint8Array, and whose depth has been checked.
  [/this\.extensionCodec\.tryToEncode\(.*\)/g, "null"],
  [/this\.entered = \w+;|private entered = false;/g, ""],
  [/this\.entered|depth > this\.maxDepth/g, "false"],
  [/, (depth: number|depth \+ 1|depth)(?=\))|(?<=doEncode\(object), 1/g, ""],
  [/ensureUint8Array\(object\)/g, "object"],
  [/typeof object === "object"/g, "true"],
  // An integer beyond 32 bits comes as a bigint.
  [/object < 0x100000000|object >= -0x80000000/g, "true"],
  [/BigInt\(0\)/g, "0"],
  // Whatever it makes of 4 GiB, the SDK refuses to send.
  [/(size|byteLength) < 0x100000000/g, "true"],
  // A DataView writes the same bytes for a negative number, signed or not.
  [/this\.writeI(?=\d)/g, "this.writeU"],
  [/this\.writeBigInt64/g, "this.writeBigUint64"],
  // The SDK has its own, shorter, ways to measure and write text.
  [/(?<=^import .* from )"\.\/utils\/utf8\.ts"/gm, JSON.stringify(UTF8)],
];

/** The placeholders of its members start here, above those of the SDK's. */
const FIRST_PLACEHOLDER = 100_000;

/** The trimmed encoder has its options built in, so the code that makes it need not pass them. */
export function withoutOptions(source: string): string {
  return source.replace(/(?<=new Encoder\().*(?=\))/, "");
}

/** The module's text, and the placeholders that its class's members have there. */
export function trimmedEncoder(path: string): { code: string; placeholders: string[] } {
  let source = readFileSync(path, "utf8");
  for (const [pattern, value] of FACTS) {
    if (source.search(pattern) < 0) throw new Error(`${path} no longer has ${pattern.source}`);
    source = source.replace(pattern, value);
  }
  const { code } = transformSync(source, {
    loader: "ts",
    minifySyntax: true,
    tsconfigRaw: { compilerOptions: { useDefineForClassFields: false } },
  });
  const body = nodesOf(parseModule(code)).find((node) => node.type === "ClassBody");
  if (!body) throw new Error(`${path} has no class`);
  const methods = new Map(
    body.body.map(({ start, end }) => code.slice(start, end)).map((it) => [it.split("(")[0], it]),
  );

  const entries = ["constructor", "encode"];
  const reached = new Set(entries);
  for (const name of reached) {
    for (const [used] of methods.get(name)?.matchAll(/(?<=this\.)\w+/g) ?? []) reached.add(used);
  }
  const internal = [...reached].slice(entries.length);
  const placeholders = internal.map((_, index) => placeholder(FIRST_PLACEHOLDER + index));
  const rename = (name: string) => placeholders[internal.indexOf(name)] ?? name;
  const kept = [...reached].map((name) =>
    methods.get(name)?.replace(/^\w+|(?<=this\.)\w+/g, rename),
  );
  return {
    code: `${code.slice(0, body.start)}{${kept.join("\n")}}${code.slice(body.end)}`,
    placeholders,
  };
}
