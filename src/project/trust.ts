/** The record of the `.mcp.json` files that the owner has accepted. Like a login, it is a file of this machine's home. */
import { hash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { writeDurably } from "../definitions/disk.ts";

export const MCP_FILE = ".mcp.json";

const Trust = z.object({
  /** The real path of the folder that holds the file. */
  folder: z.string(),
  /** Of the file, and of the files that it names. */
  digest: z.string(),
  /** Its connectors. They stay known as names after the file has changed, but no longer start. */
  ids: z.array(z.string()),
});
export type Trust = z.infer<typeof Trust>;

const shelfOf = (home: string) => join(home, "trusted");
const fileOf = (home: string, folder: string) => join(shelfOf(home), `${hash("sha256", folder)}.json`);

/** Where `atn acp` keeps the servers that an editor gave for a conversation, as a `.mcp.json` that it trusts. */
export function editorsFolder(home: string, conversation?: string): string {
  return join(home, "editors", conversation ? hash("sha256", conversation).slice(0, 32) : "");
}

export function trustsAny(home: string): boolean {
  return existsSync(shelfOf(home));
}

export function trustOf(home: string, folder: string): Trust | undefined {
  return read(fileOf(home, folder));
}

export function everyTrust(home: string): Trust[] {
  const names = trustsAny(home) ? readdirSync(shelfOf(home)) : [];
  return names.flatMap((name) => read(join(shelfOf(home), name)) ?? []);
}

export function saveTrust(home: string, trust: Trust): Promise<void> {
  return writeDurably(fileOf(home, trust.folder), JSON.stringify(trust));
}

export function deleteTrust(home: string, folder: string): void {
  rmSync(fileOf(home, folder), { force: true });
}

function read(file: string): Trust | undefined {
  if (!existsSync(file)) return undefined;
  try {
    return Trust.parse(JSON.parse(readFileSync(file, "utf8")));
  } catch {
    // Missing or damaged, the cure is the same: to trust again.
    return undefined;
  }
}
