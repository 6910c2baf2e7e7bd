/**
 * Asks the compiler for the type of each result, and writes it as JSON Schema. The libraries that do this need the
 * API of TypeScript 5, and most results have no declared type for them to read.
 */
import { join } from "node:path";
import { API, type Checker, type Project, SymbolFlags, type Type, TypeFlags } from "typescript/sync";
import type { ResultSchemas } from "../src/server/results.ts";

type Schema = Record<string, unknown>;

const ROOT = join(import.meta.dirname, "..");

export function resultSchemas(): ResultSchemas {
  using api = new API({ cwd: ROOT });
  const [project] = api.createSnapshot({ openProjects: [join(ROOT, "tsconfig.json")] }).getProjects();
  if (!project) throw new Error("The compiler could not open tsconfig.json.");
  const types = exportedTypes(project);
  const all = types.find(({ file, name }) => file.endsWith("/server/results.ts") && name === "Results");
  if (!all) throw new Error("src/server/results.ts exports no type Results.");

  const { schemaOf, named } = converter(project.checker, new Map(types.map(({ type, name }) => [type.id, name])));
  const results = all.type.getProperties().map((each) => [each.name, schemaOf(project.checker.getTypeOfSymbol(each))]);
  return { results: sorted(results), components: { schemas: sorted([...named]) } };
}

function sorted(entries: unknown[][]) {
  return Object.fromEntries(entries.sort(([a], [b]) => (String(a) < String(b) ? -1 : 1)));
}

/** The types that the source gives a name. The compiler forgets some of these, such as those of `z.infer`. */
function exportedTypes({ program, checker }: Project) {
  const files = program.getRootFileNames().filter((file) => !/\/src\/(cli|library)\//.test(file));
  return files.toSorted().flatMap((file) => {
    const module = checker.getSymbolOfSourceFile(file);
    return (module ? checker.getExportsOfModule(module) : [])
      .filter(({ flags }) => flags & (SymbolFlags.TypeAlias | SymbolFlags.Interface))
      .map((symbol) => ({ file, name: symbol.name, type: checker.getDeclaredTypeOfSymbol(symbol) }));
  });
}

function converter(checker: Checker, names: Map<number, string>) {
  const named = new Map<string, Schema>();
  const references = new Map<number, Schema>();

  function schemaOf(type: Type): Schema {
    const given = names.get(type.id);
    if (!given || !(type.isObjectType() || type.isIntersectionType() || type.isUnionType())) return spelledOut(type);
    const known = references.get(type.id);
    if (known) return known;
    let name = given;
    for (let count = 2; named.has(name); count++) name = `${given}${count}`;
    const reference = { $ref: `#/components/schemas/${name}` };
    // Both are noted first, since a type may hold itself.
    references.set(type.id, reference);
    named.set(name, {});
    named.set(name, spelledOut(type));
    return reference;
  }

  function spelledOut(type: Type): Schema {
    if (type.flags & (TypeFlags.Any | TypeFlags.Unknown)) return {};
    if (type.flags & TypeFlags.Never) return { not: {} };
    if (type.flags & TypeFlags.Null) return { type: "null" };
    if (type.isLiteralType() || type.isBooleanLiteralType()) return { type: typeof type.value, enum: [type.value] };
    if (type.flags & TypeFlags.StringLike) return { type: "string" };
    if (type.flags & TypeFlags.Number) return { type: "number" };
    if (type.isUnionType()) return union(type);
    if (checker.isArrayType(type)) return { type: "array", items: schemaOf(type.getNumberIndexType() as Type) };
    const isData = (type.isObjectType() || type.isIntersectionType()) && !type.getCallSignatures().length;
    if (isData && !type.isTupleType()) return object(type);
    throw new Error(`A result holds ${checker.typeToString(type)}. Results must be plain JSON, without tuples.`);
  }

  function union(type: Type): Schema {
    // The origin is the union as it was written, such as `Output | null`, before its members were merged.
    const written = (type.isUnionType() && type.getOrigin()) || type;
    const members = membersOf(written.isUnionType() ? written : type).filter((each) => !isUndefined(each));
    const texts = members.flatMap((each) => (each.isStringLiteralType() ? [each.value] : []));
    const isBoolean = members.filter((each) => each.isBooleanLiteralType()).length === 2;
    const rest = members.filter((each) => !each.isStringLiteralType() && !(isBoolean && each.isBooleanLiteralType()));
    const choices = [
      ...(texts.length ? [{ type: "string", enum: texts }] : []),
      ...(isBoolean ? [{ type: "boolean" }] : []),
      ...rest.toSorted((a, b) => (a.flags & TypeFlags.Null) - (b.flags & TypeFlags.Null)).map(schemaOf),
    ];
    const anyOf = [...new Map(choices.map((each) => [JSON.stringify(each), each])).values()];
    return anyOf.length === 1 ? (anyOf[0] as Schema) : { anyOf };
  }

  /** JSON has no `undefined`: a field that may be undefined is optional, and one that always is does not exist. */
  function object(type: Type): Schema {
    const properties: Record<string, Schema> = {};
    const required: string[] = [];
    for (const field of type.getProperties()) {
      const value = checker.getTypeOfSymbol(field);
      if (membersOf(value).every(isUndefined)) continue;
      const description = checker.getDocumentationCommentOfSymbol(field).replace(/\s+/g, " ");
      properties[field.name] = { ...schemaOf(value), ...(description && { description }) };
      const mayBeAbsent = value.flags & (TypeFlags.Any | TypeFlags.Unknown) || membersOf(value).some(isUndefined);
      if (!(field.flags & SymbolFlags.Optional || mayBeAbsent)) required.push(field.name);
    }
    const others = type.getStringIndexType();
    return {
      type: "object",
      ...(Object.keys(properties).length > 0 && { properties }),
      ...(required.length > 0 && { required }),
      ...(others && { additionalProperties: schemaOf(others) }),
    };
  }

  return { schemaOf, named };
}

function membersOf(type: Type): readonly Type[] {
  return type.isUnionType() ? type.getTypes() : [type];
}

function isUndefined({ flags }: Type): boolean {
  return Boolean(flags & (TypeFlags.Undefined | TypeFlags.Void));
}
