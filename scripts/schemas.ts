/** Writes all that is derived from the source: the files in `schemas/`, and the pages in `docs/reference/`. */
import { writeFileSync } from "node:fs";
import { z } from "zod";
import { Config } from "../src/core/config.ts";
import { Fields } from "../src/core/definition.ts";
import { agentPage, commandsPage, configPage, operationsPage } from "./reference.ts";
import { resultSchemas } from "./result-schemas.ts";

function forEditors(title: string, schema: z.ZodType): string {
  // Draft 7 is the one that every editor knows.
  const json = z.toJSONSchema(schema, {
    target: "draft-7",
    io: "input",
    override({ jsonSchema }) {
      if (jsonSchema.additionalProperties === false) jsonSchema.patternProperties = { "^(x-|\\$schema$)": {} };
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
    },
  });
  return `${JSON.stringify({ title, ...json }, null, 2)}\n`;
}

export const SCHEMAS = {
  "agent.json": forEditors("ATN agent", Fields),
  "config.json": forEditors("ATN configuration", Config),
};

/** By path, in order: the page of operations is made from `results.json`. */
export const GENERATED: Record<string, () => string> = {
  "schemas/agent.json": () => SCHEMAS["agent.json"],
  "schemas/config.json": () => SCHEMAS["config.json"],
  "schemas/results.json": () => `${JSON.stringify(resultSchemas(), null, 2)}\n`,
  "docs/reference/agent-files.md": () => agentPage(JSON.parse(SCHEMAS["agent.json"])),
  "docs/reference/config.md": () => configPage(JSON.parse(SCHEMAS["config.json"])),
  "docs/reference/commands.md": commandsPage,
  "docs/reference/operations.md": () => operationsPage(Object.keys(Fields.shape)),
};

if (import.meta.main) {
  for (const [path, make] of Object.entries(GENERATED)) writeFileSync(new URL(`../${path}`, import.meta.url), make());
}
