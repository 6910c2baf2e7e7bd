import { runInNewContext } from "node:vm";
import type { OutputUnit, ValidationResult } from "@cfworker/json-schema";
import { z } from "zod";
import { AtnError, messageOf } from "../core/errors.ts";
import { glimpse } from "../core/text.ts";
import { codeOf } from "./disk.ts";
import { summarize } from "./problem.ts";

/** An agent may have written the schema, and a `pattern` can take years. */
const MOST_MS = 2000;

export type Checker = (value: unknown) => string | undefined;

/** A function that says how a value fails to match the schema, or nothing if it matches. */
export async function checkerFor(schema: Record<string, unknown>): Promise<Checker> {
  const { Validator } = await import("@cfworker/json-schema");
  const draft = /draft-0?([47])\b/.exec(String(schema.$schema))?.[1] as "4" | "7" | undefined;
  let validator: InstanceType<typeof Validator>;
  return (value) => {
    try {
      // The library writes into its schema, and takes only what JSON can hold.
      validator ??= new Validator(asJson(schema), draft ?? "2020-12", false);
      const validate = validator.validate.bind(validator, asJson(value));
      const { valid, errors }: ValidationResult = runInNewContext("validate()", { validate }, { timeout: MOST_MS });
      return valid ? undefined : summarize(causes(errors).map(describe));
    } catch (error) {
      const isSlow = codeOf(error) === "ERR_SCRIPT_EXECUTION_TIMEOUT";
      const why = isSlow ? `it took over ${MOST_MS / 1000} s. Simplify its patterns` : glimpse(messageOf(error));
      return `the schema could not be applied: ${why}`;
    }
  };
}

function asJson<Value>(value: Value): Value {
  return JSON.parse(JSON.stringify(value ?? null));
}

/** Leaves out the errors that only say that there is another one further in. */
function causes(errors: OutputUnit[]): OutputUnit[] {
  const wrappers = ["properties", "patternProperties", "items", "prefixItems", "allOf", "$ref", "if"];
  // The library also counts a known property with a bad value as an additional one.
  const faulty = new Set(errors.filter(({ keyword }) => keyword !== "false").map((each) => each.instanceLocation));
  const inner = errors.filter(({ keyword, instanceLocation }) => {
    if (keyword === "false") return !faulty.has(instanceLocation);
    return !wrappers.includes(keyword) && !/^(additional|unevaluated)/.test(keyword);
  });
  return inner.length ? inner : errors;
}

function describe({ instanceLocation, keyword, error }: OutputUnit): string {
  const where = decodeURI(instanceLocation).slice(2).replaceAll("/", ".");
  const what = keyword === "false" ? "it is not allowed" : error.replace(/\.$/, "");
  return glimpse(where ? `${where}: ${what}` : what);
}

export function isZod(schema: unknown): schema is z.ZodType {
  return Object(schema)._zod !== undefined;
}

/** A program may give a zod schema wherever a JSON Schema is wanted. A model writes the schema's input. */
export function asJsonSchema(schema: z.ZodType | Record<string, unknown>): Record<string, unknown> {
  if (!isZod(schema)) return schema;
  try {
    const { $schema: _, ...json } = z.toJSONSchema(schema, { io: "input" });
    return json;
  } catch (error) {
    throw new AtnError("invalid", `A model cannot be asked for this schema: ${messageOf(error)}`);
  }
}
