/** Taking an agent's file into the store. A file says what an agent is; the store says who wrote it. */

import { join } from "node:path";
import { OWNER, type Spec } from "../../core/definition.ts";
import { AtnError } from "../../core/errors.ts";
import type { Agent } from "../../core/records.ts";
import { MASK, MASKS } from "../../core/secrets.ts";
import { fingerprint } from "../../core/text.ts";
import { unsetVariable } from "../../core/variables.ts";
import type { AgentFile } from "../../definitions/agent-files.ts";
import { statOf } from "../../definitions/disk.ts";
import * as agents from "../../store/agents.ts";
import * as seenFiles from "../../store/seen-files.ts";
import type { Tx } from "../../store/store.ts";
import { define, redefine, type Source, switchOn } from "../../supervisor/define.ts";

/** A definition from a file, or with no `path`, from the program that hosts ATN. */
export type Given = Pick<AgentFile, "id" | "spec" | "files"> & { path: string | null; hash: string };

/** What an agent wrote reads no file but those that the owner's version of it read. */
export function mayRead(agent: Pick<Agent, "authors" | "files"> | undefined, name: string): boolean {
  return !agent?.authors.length || Object.hasOwn(agent.files, name);
}

/** Applies a definition, unless it is the one that this home has `seen` last. */
export async function take(tx: Tx, given: Given, seen: string | undefined): Promise<void> {
  const { id, path } = given;
  if (seen === sightingOf(tx, given)) return;
  const before = await agents.find(tx, id);
  const savedAt = (path: string) => statOf(join(tx.settings.home, path))?.mtimeMs ?? 0;
  // A node that joins with an old copy of a file must not undo what the cluster has since been told.
  const isOld = tx.node && path && seen === undefined && before?.has_file && savedAt(path) < before.defined_at;
  if (!isOld) await apply(tx, before, given);
  await noteSeen(tx, given);
}

/** The stored form changes with the file, and also when something in it becomes a secret or ceases to be one. */
function sightingOf(tx: Tx, { path, hash, spec, files }: Given): string {
  const masks = JSON.stringify(tx.settings.secrets.mask([{ ...spec, webhook: undefined }, files])).match(MASKS) ?? [];
  return [String(path), hash, ...new Set(masks)].join(" ");
}

export function noteSeen(tx: Tx, given: Given): Promise<void> {
  return given.path
    ? seenFiles.set(tx, tx.node, given.id, sightingOf(tx, given))
    : seenFiles.clear(tx, tx.node, given.id);
}

/** A definition as the store keeps it. A secret that is written out in a file stays in the file. */
export function storable(
  tx: Tx,
  before: Agent | undefined,
  given: Given,
): { spec: Spec; source: Required<Pick<Source, "file" | "has_file" | "files">> } {
  const { webhook } = given.spec;
  const isWrittenOut = webhook && (!unsetVariable(webhook.secret) || webhook.secret.includes(":-"));
  const hidden = isWrittenOut ? { ...given.spec, webhook: { secret: MASK } } : given.spec;
  const permitted = Object.fromEntries(Object.entries(given.files).filter(([name]) => mayRead(before, name)));
  const { spec, files } = tx.settings.secrets.mask({ spec: hidden, files: permitted });
  return { spec, source: { file: given.path, has_file: given.path !== null, files } };
}

async function apply(tx: Tx, before: Agent | undefined, given: Given): Promise<void> {
  const { id } = given;
  const { spec, source } = storable(tx, before, given);
  const { files } = source;
  const parentId = spec.parent_id ?? OWNER;
  if (!before) return void (await define(tx, id, parentId, spec, source));

  const invalid = (message: string) => new AtnError("invalid", message);
  if (before.one_shot) throw invalid(`The id "${id}" is taken by a one-shot. Remove it, or choose another.`);
  if (before.authors.length && parentId !== before.parent_id) {
    const advice = "`atn create --replace FILE` makes it your own.";
    throw invalid(`parent_id: ${id} cannot move away from ${before.parent_id}, since an agent wrote it. ${advice}`);
  }
  const isBack = before.file && !before.has_file;
  if (!isBack && essence(before) === essence({ spec, files })) return agents.update(tx, id, source);
  const agent = await redefine(tx, before, parentId, spec, source);
  if (isBack && agent.idle === "registered" && spec.active !== false) await switchOn(tx, agent);
}

function essence({ spec, files }: Pick<Agent, "spec" | "files">): string {
  return fingerprint([Object.entries(spec).sort(([a], [b]) => (a < b ? -1 : 1)), files]);
}
