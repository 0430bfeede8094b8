// Gives a module's variables, `#names` and placeholders short names.

import type { AnyNode, Identifier, PrivateIdentifier, Program } from "acorn";
import { chooseLetters, Name } from "./letters.ts";
import { nodesOf, scopesOf } from "./syntax.ts";

/** An underscore before a placeholder stays before its letters. */
const PLACEHOLDER = /^(_?)\$\$\d+$/;

/** A property's name until it is given letters. */
export function placeholder(number: number): string {
  return `$$${number}`;
}

type Use = Identifier | PrivateIdentifier;

/** Where each name is used. */
type Uses = Map<Use, Name>;

function findVariables(program: Program, uses: Uses): void {
  const { scopes } = scopesOf(program);
  const nameOf = (variable?: { identifiers: unknown[] } | null) =>
    uses.get(variable?.identifiers[0] as Use) ?? [];
  for (const variable of scopes.flatMap((scope) => scope.variables)) {
    const { identifiers, references } = variable;
    if (identifiers.length === 0) continue;
    // A class's own name is a variable both inside it and outside.
    const [name = new Name()] = [nameOf(variable)].flat();
    for (const use of [...identifiers, ...references.map(({ identifier }) => identifier)])
      uses.set(use as Use, name);
  }
  for (const { variables, through, upper } of scopes) {
    const outer = through.map(({ resolved }) => resolved);
    if (upper?.type === "catch") outer.push(...upper.variables);
    const own = variables.flatMap(nameOf);
    for (const name of own) name.differFrom([...own, ...outer.flatMap(nameOf)]);
  }
}

/** Returns the names by the spelling that they have now. */
function group(found: Use[], uses: Uses): Map<string, Name> {
  const names = new Map(found.map(({ name }) => [name, new Name()]));
  for (const use of found) uses.set(use, names.get(use.name) ?? new Name());
  return names;
}

function findPrivateNames(nodes: AnyNode[], uses: Uses): void {
  for (const body of nodes.filter(({ type }) => type === "ClassBody")) {
    const found = nodesOf(body).filter((node) => node.type === "PrivateIdentifier");
    const names = [...group(found, uses).values()];
    for (const name of names) name.differFrom(names);
  }
}

function findPlaceholders(nodes: AnyNode[], neighbours: string[][], uses: Uses): Map<string, Name> {
  const identifiers = nodes.filter((node) => node.type === "Identifier");
  const found = identifiers.filter(({ name }) => PLACEHOLDER.test(name));
  const byPlaceholder = group(found, uses);
  for (const placeholders of neighbours) {
    for (const alike of Map.groupBy(placeholders, markOf).values()) {
      const names = alike.flatMap((key) => byPlaceholder.get(key) ?? []);
      for (const name of names) name.differFrom(names);
    }
  }
  return byPlaceholder;
}

function markOf(name: string): string {
  return PLACEHOLDER.exec(name)?.[1] ?? "";
}

/** For each use of a variable, where it is declared. */
function bindings(program: Program): string {
  const references = scopesOf(program).scopes.flatMap((scope) => scope.references);
  return references.map(({ resolved }) => resolved?.identifiers[0]?.range?.[0]).join();
}

/** Renames in `program`, whose text is `code`. Returns what each placeholder has become. */
export function shortenNames(
  program: Program,
  code: string,
  neighbours: string[][],
): Map<string, string> {
  const nodes = nodesOf(program);
  const uses: Uses = new Map();
  findVariables(program, uses);
  findPrivateNames(nodes, uses);
  const placeholders = findPlaceholders(nodes, neighbours, uses);

  const text: (string | Name)[] = [];
  let end = 0;
  for (const [use, name] of [...uses].sort(([a], [b]) => a.start - b.start)) {
    const start = use.end - use.name.length + markOf(use.name).length;
    text.push(...code.slice(end, start).split(""), name);
    end = use.end;
  }
  chooseLetters(text);

  const before = bindings(program);
  for (const [use, { letters }] of uses) use.name = markOf(use.name) + letters;
  if (bindings(program) !== before) throw new Error("a short name hides another");
  return new Map(Array.from(placeholders, ([key, { letters }]) => [key, markOf(key) + letters]));
}
