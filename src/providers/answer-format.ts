/** An answer's schema in the form that providers' structured output takes. The engine checks the whole schema itself. */
import type { JSONSchema7, LanguageModelV4CallOptions } from "@ai-sdk/provider";

type Schema = Record<string, unknown>;

export interface AnswerFormat {
  /** For the AI SDK. */
  responseFormat: LanguageModelV4CallOptions["responseFormat"] & { schema: JSONSchema7 };
  /** OpenAI, and the servers that copy it, take only an object at the root. */
  isObject: boolean;
  /** Whether every property is required, as OpenAI's strict mode demands. */
  isStrict: boolean;
}

/** These can call for a property or an item that the shape leaves out, so that no right answer could be written. */
const BEYOND_SHAPE = [
  "allOf",
  "if",
  "dependencies",
  "dependentRequired",
  "dependentSchemas",
  "patternProperties",
  "minProperties",
  "prefixItems",
];
const KEPT = ["type", "description", "enum", "const"];

/**
 * Keeps types, properties and choices, and closes each object. Bounds and patterns go, as each provider refuses some.
 * Undefined for a schema with no fixed shape, such as a map, for which a provider would allow only `{}`.
 */
export function answerFormat(schema: Schema | undefined): AnswerFormat | undefined {
  if (!schema) return undefined;
  let isFixed = true;
  let isStrict = true;

  function shapesOf(schemas: object): Schema {
    return Object.fromEntries(Object.entries(schemas).map(([name, each]) => [name, shapeOf(each)]));
  }

  function shapeOf(given: unknown): Schema {
    const node: Schema = Object(given);
    const { properties, items, required = [], anyOf = node.oneOf, $ref } = node;
    const types = [node.type].flat();
    const shape = Object.fromEntries(Object.entries(node).filter(([key]) => KEPT.includes(key)));
    if (BEYOND_SHAPE.some((key) => key in node) || (properties && (anyOf || $ref))) isFixed = false;
    if ($ref) {
      isFixed &&= /^#(\/(\$defs|definitions)\/[^/]+)?$/.test(String($ref));
      return { $ref };
    }
    if (Array.isArray(anyOf)) return { ...shape, anyOf: anyOf.map(shapeOf) };
    if (!node.type && !node.enum && !("const" in node)) isFixed = false;
    if (types.includes("array")) shape.items = shapeOf(items);
    if (!types.includes("object")) return shape;

    const names = Object.keys(properties ?? {});
    const needed = [required].flat() as string[];
    if (!names.length || node.additionalProperties || needed.some((name) => !names.includes(name))) isFixed = false;
    if (names.some((name) => !needed.includes(name))) isStrict = false;
    return { ...shape, properties: shapesOf(properties ?? {}), required, additionalProperties: false };
  }

  const shape = shapeOf(schema);
  for (const key of ["$defs", "definitions"]) if (schema[key]) shape[key] = shapesOf(schema[key]);
  if (!isFixed) return undefined;
  return { responseFormat: { type: "json", schema: shape }, isObject: shape.type === "object", isStrict };
}
