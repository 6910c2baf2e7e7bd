/**
 * An agent's edit reaches a file a moment before the store records the agent as an author. A note beside the files
 * covers that moment, so that after a crash the edit is not taken for the owner's own.
 */
import { readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Agent } from "../core/records.ts";
import { cannotWrite, statOf, writeDurably } from "./disk.ts";
import { AGENTS } from "./layout.ts";

export type AuthorNote = Pick<Agent, "id" | "authors" | "granted">;

const PREFIX = ".authors-of-";

const pathOf = (home: string, id: string) => join(home, AGENTS, `${PREFIX}${id}`);

export async function writeAuthorNote(home: string, { id, authors, granted }: AuthorNote): Promise<void> {
  await writeDurably(pathOf(home, id), JSON.stringify({ id, authors, granted })).catch((cause) => {
    throw cannotWrite(`${AGENTS}/`, cause);
  });
}

export function readAuthorNotes(home: string): AuthorNote[] {
  const folder = join(home, AGENTS);
  const names = statOf(folder) ? readdirSync(folder).filter((name) => name.startsWith(PREFIX)) : [];
  return names.map((name) => JSON.parse(readFileSync(join(folder, name), "utf8")));
}

export function deleteAuthorNote(home: string, id: string): void {
  rmSync(pathOf(home, id), { force: true });
}
