import * as fc from "fast-check";
import { expect, it } from "vitest";
import { plainTools, portable } from "./portable-schema.ts";

const mended = (property) => (portable({ type: "object", properties: { it: property } }).schema as any).properties.it;

// biome-ignore format: a table
it.each([
  [{ type: "array" }, { type: "array", items: {} }],
  [{ type: ["array", "null"], items: true }, { type: ["array", "null"], items: {} }],
  [{ type: "array", items: [{ type: "number" }, { type: "array" }] }, { type: "array", items: { anyOf: [{ type: "number" }, { type: "array", items: {} }] } }],
  [{ type: "array", prefixItems: [{ type: "number" }], items: false }, { type: "array", items: { anyOf: [{ type: "number" }] } }],
  [{ type: "string", pattern: "^[a-z]+$" }, { type: "string", pattern: "^[a-z]+$" }],
  [{ type: "string", pattern: "^\\d+$" }, { type: "string", description: "(matches /^\\d+$/)" }],
  [{ type: "string", pattern: "a", maxLength: 65_536, required: true }, { type: "string", description: "(matches /a/)" }],
  [{ $ref: "#/$defs/gone", type: "string" }, { type: "string" }],
  [{ type: "object", properties: { a: {} }, required: ["a", "gone"] }, { type: "object", properties: { a: {} }, required: ["a"] }],
  [{ type: "object", properties: { items: { const: 1 }, pattern: {} } }, { type: "object", properties: { items: { const: 1 }, pattern: {} } }],
])("the schema %j is sent as %j", (given, sent) => {
  expect(mended(given)).toEqual(sent);
});

it("renames a property to a name that no other has", () => {
  const { schema, realNames } = portable({ properties: { "ids[]": {}, ids_: {}, "ids()": {} }, required: ["ids[]"] });
  expect(schema).toEqual({ properties: { ids_2: {}, ids_: {}, ids_3: {} }, required: ["ids_2"] });
  expect(Object.fromEntries(realNames)).toEqual({ ids_2: "ids[]", ids_3: "ids()" });
});

it("leaves no list without items and no bad name, whatever it is given", () => {
  const { node } = fc.letrec((tie) => ({
    node: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(true, null, 3, { type: "array" }),
      fc.record(
        {
          type: fc.constantFrom("array", "object"),
          items: fc.oneof(tie("node"), fc.array(tie("node"), { maxLength: 2 })),
          anyOf: fc.array(tie("node"), { maxLength: 2 }),
          properties: fc.dictionary(fc.string(), tie("node"), { maxKeys: 3 }),
        },
        { requiredKeys: [] },
      ),
    ),
  }));
  const isSound = ({ type, items, anyOf = [], properties = {} }: any) =>
    (type !== "array" || items) &&
    Object.keys(properties).every((name) => /^[\w.-]{1,64}$/.test(name)) &&
    [items ?? [], anyOf, Object.values(properties)].flat().every(isSound);
  const holds = (given) => {
    const input_schema = portable({ type: "object", properties: { given } }).schema;
    return (
      isSound(input_schema) && isSound(plainTools([{ name: "t", description: "", input_schema }])[0]!.input_schema)
    );
  };
  fc.assert(fc.property(node, holds), { seed: 1 });
});
