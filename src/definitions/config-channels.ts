/** Edits the `channels` of the owner's config, and keeps its comments. */
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { type Document, isMap, isScalar, isSeq, parseDocument } from "yaml";
import { AtnError } from "../core/errors.ts";
import { configFileIn } from "./config.ts";
import { readText } from "./disk.ts";

export function addChannel(home: string, name: string, entry: object): void {
  edit(home, (document) => {
    if (!isMap(document.contents)) document.contents = document.createNode({});
    if (!isMap(document.get("channels"))) document.set("channels", document.createNode({}));
    document.setIn(["channels", name], document.createNode(entry));
  });
}

/** Takes a user out of a channel's `owners`. */
export function dropOwner(home: string, name: string, user: string): void {
  edit(home, (document) => {
    const path = ["channels", name, "owners"];
    const owners = document.getIn(path, true);
    const isUser = (node: unknown) => isScalar(node) && String(node.value) === user;
    if (isUser(owners)) document.deleteIn(path);
    else if (isSeq(owners) && owners.items.some(isUser)) owners.items = owners.items.filter((item) => !isUser(item));
    else
      throw new AtnError(
        "refused",
        `channels.${name}.owners gets ${user} from a variable or from createAtn. Remove the user there.`,
      );
  });
}

function edit(home: string, change: (document: Document) => void): void {
  const file = configFileIn(home);
  const document: Document = parseDocument(existsSync(file) ? readText(file) : "", { stringKeys: true });
  const [error] = document.errors;
  if (error) throw new AtnError("invalid", `${file}:${error.linePos?.[0].line}: this is not valid YAML. Fix it first.`);
  change(document);
  mkdirSync(home, { recursive: true, mode: 0o700 });
  // In place, so that a file that exists keeps its mode and its links.
  writeFileSync(file, document.toString({ lineWidth: 0, flowCollectionPadding: false }), { mode: 0o600 });
}
