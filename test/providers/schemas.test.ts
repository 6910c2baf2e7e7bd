import { describe, expect, it } from "vitest";
import { answerFormat } from "../../src/providers/answer-format.ts";
import { ask, mocked, SCHEMA, TOOLS, TYPES, type Type } from "./support.ts";

const CLOSED = { ...SCHEMA, additionalProperties: false };
const objectWith = (value: object, more = {}) => ({
  type: "object",
  properties: { value },
  required: ["value"],
  ...more,
});

/** The schema that the API was told to enforce. It must never come as a tool, or with a forced call. */
async function enforced(type: Type, request: object, default_model?: string) {
  const { model, sent } = await mocked(type, undefined, default_model ? { default_model } : {});
  await ask(model, { schema: SCHEMA, ...request });
  const { output_config, text, generationConfig, response_format, tools = [], tool_choice, toolConfig } = sent();
  expect(JSON.stringify(tools)).not.toMatch(/"name":"json/);
  expect(JSON.stringify([tool_choice, toolConfig])).not.toMatch(/any|required/i);
  const format = output_config?.format ?? text?.format ?? response_format?.json_schema;
  return { schema: format?.schema ?? generationConfig?.responseJsonSchema, strict: format?.strict, body: sent() };
}

describe("an answer's schema", () => {
  it.each<[Type, string, boolean, boolean]>([
    ["anthropic", "claude-sonnet-5-5", true, true],
    ["anthropic", "claude-3-haiku-20240307", false, false],
    ["openai", "gpt-5", true, true],
    ["gemini", "gemini-3.8-flash", true, true],
    ["gemini", "gemini-2.5-flash", false, true],
    ["openai_compat", "local", false, true],
  ])("is enforced by %s:%s with tools: %s, and without: %s", async (type, id, withTools, without) => {
    expect((await enforced(type, { tools: TOOLS }, id)).schema).toEqual(withTools ? CLOSED : undefined);
    expect((await enforced(type, { tools: [] }, id)).schema).toEqual(without ? CLOSED : undefined);
  });

  it.each(TYPES)("is not sent to %s once it has refused optional settings", async (type) => {
    expect((await enforced(type, { tools: [], quirks: { no_options: true } })).schema).toBeUndefined();
  });

  it.each<Type>(["openai", "openai_compat"])("is strict on %s only if every property is required", async (type) => {
    expect((await enforced(type, { tools: [] })).strict).toBe(true);
    const schema = objectWith({ ...SCHEMA, required: [] });
    expect((await enforced(type, { tools: [], schema })).strict).toBe(false);
  });

  it.each(TYPES)("for a list is sent to %s only if it takes a list at the root", async (type) => {
    const schema = { type: "array", items: { type: "string" } };
    expect((await enforced(type, { tools: [], schema })).schema).toEqual(type === "gemini" ? schema : undefined);
  });

  it("leaves Claude its thinking, and is not sent to it if it refers to itself", async () => {
    const { body } = await enforced("anthropic", { reasoning: "high" });
    expect(body).toMatchObject({ thinking: { type: "adaptive" }, output_config: { effort: "high", format: {} } });
    const schema = objectWith({ type: "array", items: { $ref: "#" } });
    expect((await enforced("anthropic", { schema })).schema).toBeUndefined();
  });

  it("keeps its types, choices and definitions, and loses its bounds", () => {
    const name = { type: "string", description: "A name" };
    const schema = objectWith(
      {
        oneOf: [{ $ref: "#/$defs/a" }, { type: "array", minItems: 2, items: { ...name, pattern: "^a" } }, { const: 1 }],
      },
      { $schema: "https://json-schema.org/draft/2020-12/schema", $defs: { a: SCHEMA } },
    );
    expect(answerFormat(schema)?.responseFormat.schema).toEqual(
      objectWith(
        { anyOf: [{ $ref: "#/$defs/a" }, { type: "array", items: name }, { const: 1 }] },
        { additionalProperties: false, $defs: { a: CLOSED } },
      ),
    );
  });

  it.each([
    ["any object", { type: "object" }],
    ["any value", {}],
    ["a map", { ...SCHEMA, additionalProperties: { type: "string" } }],
    ["a property that is required but not described", { ...SCHEMA, required: ["other"] }],
    ["a list of anything", { type: "array" }],
    ["a tuple", { type: "array", prefixItems: [{ type: "string" }], items: { type: "number" } }],
    ["an intersection", { ...SCHEMA, allOf: [objectWith({ type: "string" })] }],
    ["properties beside a choice", { ...SCHEMA, anyOf: [objectWith({ type: "string" })] }],
    ["a reference into a part that may be left out", { $ref: "#/properties/other/not" }],
  ])("with %s is not enforced, lest a right answer become impossible", (_, value) => {
    expect(answerFormat(objectWith(value))).toBeUndefined();
  });
});
