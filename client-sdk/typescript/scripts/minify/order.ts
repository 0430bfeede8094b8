// Puts a module's declarations, and each class's methods, in an order that gzips well. Gzip looks
// only 32 KiB back, and pays less for a repeat that is near.

import type { AnyNode, Program } from "acorn";
import { gzippedSize } from "./gzip.ts";
import { seededRandom } from "./random.ts";
import { nodesOf, scopesOf } from "./syntax.ts";

const TRIES_FOR_THE_MODULE = 6000;
const TRIES_FOR_EACH_METHOD = 20;
const SAMPLE_LENGTH = 8;

/** It takes half the time of the best level. */
const SEARCH_LEVEL = 6;

/** Moves one part at a time, and keeps each move that saves a byte. */
function improve<T>(
  parts: T[],
  tries: number,
  textOf: (part: T) => string,
  isAllowed: (order: T[]) => boolean = () => true,
): T[] {
  const random = seededRandom();
  const below = (limit: number) => Math.floor(random() * limit);
  const sizeOf = (order: T[]) => gzippedSize(order.map(textOf).join(""), SEARCH_LEVEL);
  // A long part has more to gain, so it is picked more often.
  const tickets = parts.flatMap((part) =>
    Array<T>(Math.ceil(textOf(part).length / 400)).fill(part),
  );
  let best = parts;
  let smallest = sizeOf(best);
  for (let left = tries; left > 0; left--) {
    const part = tickets[below(tickets.length)] as T;
    const others = best.filter((other) => other !== part);
    // The likeliest place is beside a part that has some of the same text.
    const sample = textOf(part)
      .slice(below(textOf(part).length))
      .slice(0, SAMPLE_LENGTH);
    const places = others.flatMap((it, place) =>
      textOf(it).includes(sample) ? [place, place + 1] : [],
    );
    const order = others.toSpliced(places[below(places.length)] ?? below(parts.length), 0, part);
    const size = isAllowed(order) ? sizeOf(order) : Infinity;
    if (size > smallest) continue;
    best = order;
    smallest = size;
  }
  return best;
}

function contains(node: AnyNode, place: number | undefined): boolean {
  return place !== undefined && node.start <= place && place < node.end;
}

/** The part of a statement that may run when the module is loaded. What that calls is not followed. */
function partThatRuns(statement: AnyNode): AnyNode | null | undefined {
  if (statement.type === "FunctionDeclaration") return undefined;
  const value = statement.type === "VariableDeclaration" && statement.declarations[0]?.init;
  return value && value.type === "ClassExpression" ? value.superClass : statement;
}

/** Reorders `program`, whose text is `code`. Each of its statements must declare one thing. */
export function improveOrder(program: Program, code: string): void {
  const slice = (node: AnyNode) => code.slice(node.start, node.end);
  const statements = program.body;
  const variables = scopesOf(program).scopes.find(({ type }) => type === "module")?.variables ?? [];
  const needs = variables.flatMap(({ identifiers, references }) => {
    const declaration = statements.find((it) => contains(it, identifiers[0]?.range?.[0]));
    if (!declaration || declaration.type === "FunctionDeclaration") return [];
    const users = statements.filter((statement) => {
      const part = partThatRuns(statement);
      return part && references.some(({ identifier }) => contains(part, identifier.range?.[0]));
    });
    // One that came before the declaration cannot have needed it yet.
    return users
      .filter(({ start }) => start > declaration.start)
      .map((user) => ({ declaration, user }));
  });

  // Declarations that follow each other end up sharing one `var`.
  const texts = new Map(statements.map((it) => [it, slice(it).replace(/^var (.*);$/s, ",$1")]));
  for (const [statement, text] of texts) {
    const body = nodesOf(statement).find((node) => node.type === "ClassBody");
    if (!body) continue;
    const members = body.body;
    // Fields get their initial values in order.
    if (members.some((member) => member.type === "PropertyDefinition" && member.value)) continue;
    body.body = improve(members, TRIES_FOR_EACH_METHOD * members.length, slice);
    const reordered = text.replace(slice(body), () => `{${body.body.map(slice).join("")}}`);
    texts.set(statement, reordered);
  }
  program.body = improve(
    statements,
    TRIES_FOR_THE_MODULE,
    (statement) => texts.get(statement) ?? "",
    (order) =>
      needs.every(({ declaration, user }) => order.indexOf(declaration) < order.indexOf(user)),
  );
}
