import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { GENERATED, SCHEMAS } from "../../scripts/schemas.ts";
import { Config, ConnectorEntry, ProviderEntry } from "../../src/core/config.ts";
import { Fields, Step } from "../../src/core/definition.ts";
import { readConfig } from "../../src/definitions/config.ts";
import { checkerFor } from "../../src/definitions/json-schema.ts";
import { parseSource } from "../../src/definitions/source.ts";
import { homeWith } from "./home.ts";

const read = (path) => readFileSync(new URL(`../../${path}`, import.meta.url), "utf8");
const examplesIn = (page) => [...read(page).matchAll(/^```yaml\n(.*?)^```/gms)].map(([, text]) => text);

test.each(Object.keys(GENERATED))("%s is what `npm run schemas` writes", (path) => {
  expect(read(path)).toBe(GENERATED[path]());
});

test.each(["agent-files", "config"])("docs/reference/%s.md says what each field means", (page) => {
  expect(read(`docs/reference/${page}.md`).match(/^.*\| +\|$/gm)).toBeNull();
});

test.each([
  ["docs/agent-files.md", [Fields, ...Step.options.map(({ shape }) => shape.config)]],
  ["docs/configuration.md", [Config, ProviderEntry, ConnectorEntry]],
])("%s names every key", (page, schemas) => {
  const keys = schemas.flatMap(({ shape }) => Object.keys(shape));
  expect(keys.filter((key) => !new RegExp(`\`${key}[\`.]`).test(read(page)))).toEqual([]);
});

test.each(examplesIn("docs/agent-files.md"))("agent example %# loads, and suits the editors' schema", async (text) => {
  expect(await homeWith({ "agents/a.yaml": text }).load(() => false)).toMatchObject({ broken: [], problems: [] });
  expect((await checkerFor(JSON.parse(SCHEMAS["agent.json"])))(parseSource(text, "").data)).toBeUndefined();
});

test.each(examplesIn("docs/configuration.md"))(
  "config example %# loads, and suits the editors' schema",
  async (text) => {
    expect((await readConfig(homeWith({ "config.yaml": text }).home, {})).warnings).toEqual([]);
    expect((await checkerFor(JSON.parse(SCHEMAS["config.json"])))(parseSource(text, "").data)).toBeUndefined();
  },
);
