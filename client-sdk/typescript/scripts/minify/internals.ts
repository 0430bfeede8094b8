// Finds the SDK's internal properties, so that the build can give them one-letter names.
//
// A minifier cannot do that, as it does not know whose `send` or `time` it is looking at. The type
// checker does, and it also checks the result.

import MagicString from "magic-string";
import { join } from "node:path";
import ts from "typescript";
import { placeholder } from "./names.ts";

type Name = ts.Identifier | ts.PrivateIdentifier;

function eachNode(node: ts.Node, visit: (node: ts.Node) => void): void {
  visit(node);
  node.forEachChild((child) => eachNode(child, visit));
}

function isMarkedInternal(node: ts.Node): boolean {
  return ts.getJSDocTags(node).some((tag) => tag.tagName.text === "internal");
}

function isMember(node: ts.Node): node is ts.ClassElement | ts.TypeElement {
  return ts.isClassElement(node) || ts.isTypeElement(node);
}

/** Which properties are the SDK's own business. */
class Visibility {
  readonly #checker: ts.TypeChecker;
  /** The declarations that a game can reach from the package's exports. */
  readonly #exposed = new Set<ts.Node>();

  constructor(checker: ts.TypeChecker, index: ts.SourceFile) {
    this.#checker = checker;
    const module = checker.getSymbolAtLocation(index);
    for (const symbol of module ? checker.getExportsOfModule(module) : [])
      this.#exposeSymbol(symbol);
  }

  isInternal(property: ts.Symbol | undefined): boolean {
    return property?.declarations?.every((member) => this.#isInternalMember(member)) ?? false;
  }

  /** Whether it is on an object that a game gets, and may add its own `x` to. */
  isWithinReach(property: ts.Symbol): boolean {
    return property.declarations?.some((member) => this.#exposed.has(member.parent)) ?? false;
  }

  #isInternalMember(member: ts.Declaration): boolean {
    const checker = this.#checker;
    const owner = member.parent;
    if (member.getSourceFile().isDeclarationFile) return false;
    const name = ts.getNameOfDeclaration(member);
    if (!name || !ts.isMemberName(name)) return false;
    // A `#name` keeps a game's `JSON.stringify(actor)` out of the rest of the client.
    if (ts.isPrivateIdentifier(name)) return !this.#exposed.has(owner);
    if (ts.isObjectLiteralExpression(owner)) {
      const expected = checker.getContextualType(owner);
      const property = expected && propertyOf(expected, name.text);
      return !property?.declarations?.includes(member) && this.isInternal(property);
    }
    if (!isMember(member) || this.#exposed.has(member)) return false;
    // A type in a cast or an intersection describes a value from elsewhere.
    if (ts.isAsExpression(owner.parent) || ts.isIntersectionTypeNode(owner.parent)) return false;
    const bases = ts.isClassDeclaration(owner) ? (owner.heritageClauses ?? []) : [];
    return bases
      .flatMap((clause) => clause.types)
      .flatMap((base) => checker.getTypeAtLocation(base).getProperty(name.text) ?? [])
      .every((inherited) => this.isInternal(inherited));
  }

  #exposeSymbol(symbol: ts.Symbol): void {
    const isAlias = symbol.flags & ts.SymbolFlags.Alias;
    const { declarations = [] } = isAlias ? this.#checker.getAliasedSymbol(symbol) : symbol;
    for (const node of declarations)
      if (!node.getSourceFile().isDeclarationFile) this.#expose(node);
  }

  #expose(node: ts.Node): void {
    if (this.#exposed.has(node) || ts.isBlock(node) || isMarkedInternal(node)) return;
    if (isMember(node) && node.name && ts.isPrivateIdentifier(node.name)) return;
    this.#exposed.add(node);
    const symbol = ts.isIdentifier(node) ? this.#checker.getSymbolAtLocation(node) : undefined;
    if (symbol) this.#exposeSymbol(symbol);
    const initializer = "initializer" in node ? node.initializer : undefined;
    node.forEachChild((child) => {
      if (child !== initializer) this.#expose(child);
    });
  }
}

function propertyOf(type: ts.Type, name: string): ts.Symbol | undefined {
  return (type.isUnion() ? type.types : [type]).map((it) => it.getProperty(name)).find(Boolean);
}

/** The property that a name declares or refers to, if it is one. */
function propertyAt(checker: ts.TypeChecker, name: Name): ts.Symbol | undefined {
  const { parent } = name;
  if (ts.isBindingElement(parent) && ts.isObjectBindingPattern(parent.parent)) {
    if ((parent.propertyName ?? parent.name) !== name || parent.dotDotDotToken) return undefined;
    return checker.getTypeAtLocation(parent.parent).getProperty(name.text);
  }
  const isProperty =
    ts.isPropertyAccessExpression(parent) || isMember(parent) || ts.isObjectLiteralElement(parent);
  return isProperty && parent.name === name ? checker.getSymbolAtLocation(name) : undefined;
}

/** A class declares two: that of its instances, and that of its static members. */
function typesDeclaredBy(checker: ts.TypeChecker, node: ts.Node): ts.Type[] {
  if (
    !ts.isClassDeclaration(node) &&
    !ts.isInterfaceDeclaration(node) &&
    !ts.isTypeLiteralNode(node) &&
    !ts.isObjectLiteralExpression(node)
  )
    return [];
  const type = checker.getTypeAtLocation(node);
  return ts.isClassDeclaration(node) ? [type, checker.getTypeOfSymbol(type.symbol)] : [type];
}

/**
 * Groups the properties that must get the same letters. Those of one name do, as their types may
 * stand in for each other, unless only classes declare that name and no union joins two of them.
 */
function families(properties: ts.Symbol[]): ts.Symbol[][] {
  const isOfOneClass = ({ declarations = [] }: ts.Symbol) =>
    declarations.length === 1 && declarations.every(({ parent }) => ts.isClassDeclaration(parent));
  return [...Map.groupBy(properties, ({ escapedName }) => escapedName).values()].flatMap((alike) =>
    alike.every(isOfOneClass)
      ? [...Map.groupBy(alike, ({ declarations }) => declarations?.[0]).values()]
      : [alike],
  );
}

/** The SDK's sources, and where they name an internal property. */
export class Internals {
  /** The placeholders of each type's internal properties, which must all get different letters. */
  readonly neighbours: string[][];
  readonly #options: ts.CompilerOptions;
  readonly #files: ts.SourceFile[];
  readonly #uses: { name: Name; property: ts.Symbol }[] = [];
  /** By the property's declaration. */
  readonly #placeholders = new Map<ts.Node | undefined, string>();

  constructor(sdk: string) {
    const path = join(sdk, "tsconfig.build.json");
    const config = ts.readConfigFile(path, (file) => ts.sys.readFile(file)).config as unknown;
    const { options, fileNames } = ts.parseJsonConfigFileContent(config, ts.sys, sdk);
    const program = ts.createProgram(fileNames, options);
    const checker = program.getTypeChecker();
    const index = program.getSourceFile(join(sdk, "src/index.ts"));
    if (!index) throw new Error("there is no src/index.ts");
    const visibility = new Visibility(checker, index);
    this.#options = options;
    this.#files = program.getSourceFiles().filter((file) => !file.isDeclarationFile);

    const types = new Set<ts.Type>();
    for (const file of this.#files) {
      eachNode(file, (node) => {
        for (const type of typesDeclaredBy(checker, node)) types.add(type);
        if (!ts.isMemberName(node)) return;
        const property = propertyAt(checker, node);
        if (property && visibility.isInternal(property)) this.#uses.push({ name: node, property });
      });
    }
    for (const [number, properties] of families(
      this.#uses.map(({ property }) => property),
    ).entries()) {
      const mark = properties.some((property) => visibility.isWithinReach(property)) ? "_" : "";
      for (const declaration of properties.flatMap(({ declarations = [] }) => declarations))
        this.#placeholders.set(declaration, mark + placeholder(number));
    }
    this.neighbours = Array.from(types, (type) =>
      type.getProperties().flatMap((property) => this.#placeholderOf(property) ?? []),
    );
  }

  /** By its path, the text of each file with a source map, and with placeholders for the names. */
  withPlaceholders(): Map<string, string> {
    return this.#renamed((name) => name);
  }

  /** The same with each placeholder's letters. It fails if the types then no longer agree. */
  withLetters(letters: Map<string, string>): Map<string, string> {
    const texts = this.#renamed((name) => letters.get(name) ?? name);
    checkTypes(texts, this.#options);
    return texts;
  }

  #placeholderOf({ declarations }: ts.Symbol): string | undefined {
    return this.#placeholders.get(declarations?.[0]);
  }

  #renamed(spell: (placeholder: string) => string): Map<string, string> {
    const edited = new Map(this.#files.map((file) => [file, new MagicString(file.text)]));
    for (const { name, property } of this.#uses) {
      const { parent } = name;
      const isShorthand =
        ts.isShorthandPropertyAssignment(parent) ||
        (ts.isBindingElement(parent) && !parent.propertyName);
      const key = spell(this.#placeholderOf(property) ?? name.text);
      const text = isShorthand ? `${key}: ${name.text}` : key;
      edited
        .get(name.getSourceFile())
        ?.update(name.getStart(), name.end, text, { storeName: true });
    }
    const texts = new Map<string, string>();
    for (const [{ fileName }, text] of edited) {
      const map = text.generateMap({ source: fileName, hires: "boundary", includeContent: true });
      texts.set(fileName, `${text.toString()}//# sourceMappingURL=${map.toUrl()}\n`);
    }
    return texts;
  }
}

/** Fails where a value with short names is used as one with long names, or the other way round. */
function checkTypes(texts: Map<string, string>, options: ts.CompilerOptions): void {
  const host = ts.createCompilerHost(options);
  host.readFile = (file) => texts.get(file) ?? ts.sys.readFile(file);
  const program = ts.createProgram([...texts.keys()], options, host);
  const errors = program
    .getSourceFiles()
    .filter((file) => !file.isDeclarationFile)
    .flatMap((file) => program.getSemanticDiagnostics(file));
  if (errors.length > 0) {
    throw new Error(
      `with short names, the types no longer agree:\n${ts.formatDiagnostics(errors, host)}`,
    );
  }
}
