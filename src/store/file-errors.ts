/** What kept agent files from loading when this home last read them. */
import { OWNER } from "../core/definition.ts";
import { emit } from "./events.ts";
import * as seenFiles from "./seen-files.ts";
import type { Tx } from "./store.ts";

export interface FileError {
  /** Relative to the home. */
  path: string;
  line: number | null;
  message: string;
}

const keyOf = ({ node }: Tx) => `${node} errors`;

export async function all(tx: Tx): Promise<FileError[]> {
  return JSON.parse((await seenFiles.find(tx, keyOf(tx), OWNER)) ?? "[]");
}

export async function replace(tx: Tx, errors: FileError[]): Promise<void> {
  await seenFiles.set(tx, keyOf(tx), OWNER, JSON.stringify(errors));
  emit(tx, "files.checked", OWNER, { errors: errors.length });
}
