import { lstatSync, statSync, symlinkSync } from "node:fs";
import { expect, it } from "vitest";
import { parse } from "yaml";
import { workbench } from "../../test/support/workbench.ts";
import { addConnectors, removeConnector } from "./edit.ts";

const FILES = '{ "mcpServers": { "files": { "command": "npx", "args": ["-y", "server"] } } }';
const files = { command: "npx", args: ["-y", "server"] };

function homeWith(config?: string) {
  const { root, read, ...rest } = workbench(config === undefined ? {} : { "config.yaml": config });
  return { ...rest, home: root, config: () => read("config.yaml") };
}

it.each([
  ["the usual form", FILES, files],
  ["a fragment", '"files": { "command": "npx", "args": ["-y", "server"] },', files],
  [
    "fences, tabs and CRLF",
    `\uFEFF\`\`\`json\r\n${JSON.stringify(JSON.parse(FILES), null, "\t")}\n\`\`\``.replaceAll("\n", "\r\n"),
    files,
  ],
  [
    "comments and trailing commas",
    '{ // mine\n"files": { "url": "https://a.test//b", }, }',
    { url: "https://a.test//b" },
  ],
  ["a command as a list", '{"mcp":{"files":{"type":"local","command":["npx","-y","server"]}}}', files],
  [
    "another client's variables and keys",
    '{"inputs":[],"servers":{"files":{"type":"http","serverUrl":"${env:URL}","headers":{"Key":"${input:api-key}"}}}}',
    { url: "${URL}", headers: { Key: "${API_KEY}" } },
  ],
  [
    "values that YAML could mistake",
    '{"files":{"command":"x","args":[80,"no","a: #b"],"env":{"DEBUG":true},"autoApprove":["x"]}}',
    { command: "x", args: ["80", "no", "a: #b"], env: { DEBUG: "true" } },
  ],
])("adds a server from %s", (_, pasted, entry) => {
  const { home, config } = homeWith();
  expect(addConnectors(home, pasted, home).added).toEqual(["files"]);
  expect(parse(config())).toEqual({ connectors: { files: entry } });
});

it.each([
  ["", "Found no MCP server"],
  ['{"mcpServers": {', "That is not JSON"],
  ['{"command":"npx"}', "needs a name"],
  ['{"bad":{"args":[]}}', '"bad": it has neither'],
  ['{"old":{"type":"sse","url":"https://a.test/sse"}}', "retired SSE transport"],
  ['{"bad":{"url":"ftp://a.test"}}', '"bad": url:'],
  ['{"bash":{"command":"x"}}', "give it another name"],
  ['{"files":{"command":"other"}}', 'already a connector "files"'],
])("refuses %s, and changes nothing", (pasted, reason) => {
  const before = "connectors:\n  files: {command: npx}\n";
  const { home, config } = homeWith(before);
  expect(() => addConnectors(home, pasted, home)).toThrow(reason);
  expect(config()).toBe(before);
});

it("adds the servers that it can, and says why it cannot add the others", () => {
  const { home, config } = homeWith("connectors:\n  files: {command: npx}\n");
  const pasted = {
    old: { type: "sse", url: "https://a.test" },
    files: { command: "y" },
    off: { command: "x", disabled: true },
  };
  const { added, refused } = addConnectors(home, JSON.stringify(pasted), home);
  expect([added, refused.map(({ id }) => id)]).toEqual([["off"], ["old", "files"]]);
  expect(parse(config()).connectors).toEqual({ files: { command: "npx" }, off: { command: "x", disabled: true } });
});

it.each([
  [
    { command: "./bin/s", args: ["s.js", "--in=./data", "."] },
    { command: "@/bin/s", args: ["@/s.js", "--in=@/data", "@"] },
  ],
  [
    { command: "npx", args: ["-y", "a/b", "x.js"] },
    { command: "npx", args: ["-y", "a/b", "x.js"] },
  ],
  [
    { command: "node", args: ["${workspaceFolder}/a"], env: { A: "./a" } },
    { command: "node", args: ["@/a"], env: { A: "@/a" } },
  ],
  [
    { command: "node", args: ["./s.js"], cwd: "src" },
    { command: "node", args: ["./s.js"], cwd: "@/src" },
  ],
  [
    { command: "uv", args: ["--directory", "src"] },
    { command: "uv", args: ["--directory", "src"], cwd: "@" },
  ],
  [
    { command: "sh", args: ["-c", "node s.js"] },
    { command: "sh", args: ["-c", "node s.js"], cwd: "@" },
  ],
])("keeps the relative paths of %j working", (entry, expected) => {
  const { root, home, read } = workbench({ "s.js": "", "src/a": "" });
  addConnectors(home, JSON.stringify({ s: entry }), root);
  expect(parse(read("../home/config.yaml").replaceAll(root, "/@")).connectors.s).toEqual(
    JSON.parse(JSON.stringify(expected).replaceAll("@", "/@")),
  );
});

it("keeps comments and variables through an addition, its repetition and a removal", () => {
  const before = `# My settings
defaults: {model: sonnet} # cheap

connectors:
  # For the docs
  docs:
    url: https://a.test/mcp
    headers:
      Authorization: "Bearer \${DOCS}" # from the vault

# The end
`;
  const { home, config } = homeWith(before);
  addConnectors(home, FILES, home);
  addConnectors(home, FILES, home);
  expect(Object.keys(parse(config()).connectors)).toEqual(["docs", "files"]);
  removeConnector(home, "files");
  expect(config()).toBe(before);
  expect(() => removeConnector(home, "files")).toThrow('There is no connector "files"');
});

it.each([
  "# Mine\n",
  "connectors: # Mine\n",
  "---\n# Mine\n",
  "connectors: {} # Mine",
  "\uFEFF# Mine\r\nsandbox: true\r\n",
])("adds to %j", (before) => {
  const { home, config } = homeWith(before);
  addConnectors(home, FILES, home);
  expect(parse(config()).connectors).toEqual({ files });
  expect(config()).toContain("# Mine");
});

it.each([
  ["a: 1\nb: [\n", /config.yaml:\d: this is not valid YAML/],
  ["connectors: [a]\n", /must map ids to entries/],
])("leaves the broken config %j alone", (before, reason) => {
  const { home, config } = homeWith(before);
  expect(() => addConnectors(home, FILES, home)).toThrow(reason);
  expect(config()).toBe(before);
});

it("makes a private file in a new home, and keeps a link a link", () => {
  const { home, at, config } = homeWith();
  addConnectors(at("new"), FILES, home);
  expect(statSync(at("new/config.yaml")).mode & 0o777).toBe(0o600);
  symlinkSync("new/config.yaml", at("config.yaml"));
  removeConnector(home, "files");
  expect([lstatSync(at("config.yaml")).isSymbolicLink(), config()]).toEqual([true, "connectors: {}\n"]);
});
