// Makes a bundled module as small as it can be once it is gzipped.

import type { Program } from "acorn";

import { minify_sync, type MinifyOptions } from "terser";
import { shortenNames } from "./names.ts";
import { improveOrder } from "./order.ts";
import { parseModule } from "./syntax.ts";

export interface Minified {
  code: string;
  map: string;
  /** What each placeholder has become. */
  letters: Map<string, string>;
}

/** `map` leads from the input to the sources. */
function print(input: string | Program, map: string, options: MinifyOptions, url?: string) {
  const output = minify_sync(input as string, {
    module: true,
    ecma: 2020,
    mangle: false,
    compress: false,
    parse: { spidermonkey: typeof input !== "string" } as NonNullable<MinifyOptions["parse"]>,
    sourceMap: { content: map, includeSources: true, ...(url && { url }) },
    ...options,
  });
  return { code: output.code ?? "", map: output.map as string };
}

/** `bundle` has its source map inline. Placeholders that are `neighbours` get different letters. */
export function minify(
  bundle: string,
  neighbours: string[][],
  preamble: string,
  mapUrl: string,
): Minified {
  const compressed = print(bundle, "inline", {
    compress: { passes: 3, pure_getters: true, keep_fargs: false, lhs_constants: false },
    format: { shorthand: false },
  });

  const program = parseModule(compressed.code);
  const letters = shortenNames(program, compressed.code, neighbours);
  program.body = program.body.flatMap((statement): Program["body"] =>
    statement.type === "VariableDeclaration"
      ? statement.declarations.map((one) => ({ ...statement, declarations: [one] }))
      : [statement],
  );
  const named = print(program, compressed.map, {});

  const ordered = parseModule(named.code);
  improveOrder(ordered, named.code);
  const options = { compress: { defaults: false, join_vars: true }, format: { preamble } };
  return { ...print(ordered, named.map, options, mapUrl), letters };
}
