// Reads a JavaScript module's syntax and scopes.

import { type AnyNode, parse, type Program } from "acorn";
import { analyze, type ScopeManager } from "eslint-scope";

export function parseModule(code: string): Program {
  const program = parse(code, {
    ecmaVersion: 2022,
    sourceType: "module",
    ranges: true,
    locations: true,
  });
  // In `export { a }` one node stands for both names, and renaming must change only the variable.
  for (const statement of program.body) {
    if (statement.type !== "ExportNamedDeclaration") continue;
    for (const specifier of statement.specifiers) specifier.exported = { ...specifier.exported };
  }
  return program;
}

export function scopesOf(program: Program): ScopeManager {
  return analyze(program as Parameters<typeof analyze>[0], {
    ecmaVersion: 2022,
    sourceType: "module",
  });
}

/** A node and all that is in it, each before its own parts. */
export function nodesOf(node: AnyNode): AnyNode[] {
  const isNode = (part: unknown) => typeof part === "object" && part !== null && "type" in part;
  return [node, ...(Object.values(node).flat().filter(isNode) as AnyNode[]).flatMap(nodesOf)];
}
