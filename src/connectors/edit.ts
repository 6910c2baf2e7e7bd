import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { type Document, isMap, isScalar, parseDocument, YAMLMap } from "yaml";
import { AtnError } from "../core/errors.ts";
import { deleteLogin } from "./logins.ts";
import { NO_SERVER, parseServers, type Refusal } from "./pasted.ts";
import { withPathsFrom } from "./relative-paths.ts";

/**
 * Writes the servers of an `mcpServers` snippet into config.yaml. Its relative paths start at `folder`.
 * It throws only if it can add none.
 */
export function addConnectors(home: string, json: string, folder: string): { added: string[]; refused: Refusal[] } {
  const { entries, refused } = parseServers(json);
  const added: string[] = [];
  editConnectors(home, (connectors, document) => {
    for (const [id, written] of entries) {
      const entry = withPathsFrom(folder, written);
      if (!connectors.has(id)) connectors.set(id, document.createNode(entry));
      if (isDeepStrictEqual(document.toJS().connectors[id], entry)) added.push(id);
      else {
        const advice = `Give this one another name, or first run \`atn connectors remove ${id}\`.`;
        refused.push({ id, reason: `there is already a connector "${id}". ${advice}` });
      }
    }
    if (!added.length)
      throw new AtnError(entries.size ? "refused" : "invalid", refused.map(refusalText).join("\n") || NO_SERVER);
  });
  return { added, refused };
}

export function refusalText({ id, reason }: Refusal): string {
  return `Cannot add connector "${id}": ${reason}`;
}

/** Takes a connector out of config.yaml, and deletes its login. */
export function removeConnector(home: string, id: string): void {
  editConnectors(home, (connectors) => {
    if (connectors.delete(id)) return;
    throw new AtnError("missing", `There is no connector "${id}". \`atn connectors list\` shows those that there are.`);
  });
  deleteLogin(home, id);
}

function editConnectors(home: string, edit: (connectors: YAMLMap, document: Document) => void): void {
  const file = join(home, "config.yaml");
  const document: Document = parseDocument(existsSync(file) ? readFileSync(file, "utf8") : "", { stringKeys: true });
  const [error] = document.errors;
  if (error) throw new AtnError("invalid", `${file}:${error.linePos?.[0].line}: this is not valid YAML. Fix it first.`);

  document.contents = asMap(document.contents, `${file}: expected settings, as "name: value" lines.`);
  const connectors = asMap(document.get("connectors", true), `${file}: "connectors" must map ids to entries.`);
  // Otherwise the `{}` that the last removal left would put every new entry on one line.
  if (!connectors.items.length) connectors.flow = false;
  document.set("connectors", connectors);
  edit(connectors, document);

  mkdirSync(home, { recursive: true, mode: 0o700 });
  // In place, so that a file that exists keeps its mode and its links.
  writeFileSync(file, document.toString({ lineWidth: 0, flowCollectionPadding: false }), { mode: 0o600 });
}

/** An empty node becomes an empty map, which takes over its comments. */
function asMap(node: unknown, complaint: string): YAMLMap {
  if (isMap(node)) return node;
  const map = new YAMLMap();
  if (isScalar(node) && node.value === null) {
    map.commentBefore = [node.commentBefore, node.comment].filter(Boolean).join("\n");
  } else if (node) throw new AtnError("invalid", complaint);
  return map;
}
