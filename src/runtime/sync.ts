/** Brings the store into line with the agent files. */

import { OWNER } from "../core/definition.ts";
import { isRefusal } from "../core/errors.ts";
import { titleOf } from "../core/lifecycle.ts";
import type { AuthorNote } from "../definitions/author-notes.ts";
import type { World } from "../engine/context.ts";
import { type Given, take } from "../operations/files/take-file.ts";
import type { DefinitionFault } from "../operations/operation.ts";
import * as agents from "../store/agents.ts";
import { emit } from "../store/events.ts";
import * as fileTasks from "../store/file-tasks.ts";
import * as seenFiles from "../store/seen-files.ts";
import type { Tx } from "../store/store.ts";
import { switchOff, switchOn } from "../supervisor/define.ts";
import { faultsIn } from "./checks.ts";

export interface Survey {
  given: Given[];
  /** The ids and paths of files that are there, but were not read. */
  unread: Set<string>;
  /** What this home had seen when the reading of the files began. */
  seenBefore: Map<string, string>;
}

/** Records the authors of edits that reached their files, in case a crash kept them from the store. */
export async function recordAuthors(tx: Tx, notes: AuthorNote[]): Promise<void> {
  for (const { id, authors, granted } of notes) {
    const agent = await agents.find(tx, id);
    if (!agent) continue;
    await agents.update(tx, id, {
      authors: [...new Set([...agent.authors, ...authors])],
      granted: agent.granted ?? granted,
    });
  }
}

/** Applies each definition that has changed and is sound. Returns what is wrong with the others, whose last good one stays. */
export async function sync(tx: Tx, world: World, survey: Survey): Promise<(DefinitionFault & { of: Given })[]> {
  const { given, seenBefore } = survey;
  const seen = await seenFiles.of(tx, tx.node);
  // These files are about to change, or an operation has written them since they were read.
  const stale = new Set([
    ...(await fileTasks.pending(tx)).map(({ task }) => task.agent_id),
    ...seen.keys().filter((id) => seen.get(id) !== seenBefore.get(id)),
  ]);
  const present = new Set([...given.map(({ id }) => id), ...survey.unread, ...stale]);
  for (const id of seen.keys()) if (!present.has(id)) await retire(tx, id, survey);

  const faults: (DefinitionFault & { of: Given })[] = [];
  for (const each of parentsFirst(given.filter(({ id }) => !stale.has(id)))) {
    const found = faultsIn(tx, world, each.id, each.spec);
    try {
      if (!found.some(({ severity }) => severity === "error"))
        await tx.savepoint(() => take(tx, each, seen.get(each.id)));
    } catch (error) {
      if (!isRefusal(error)) throw error;
      found.push({ key: "parent_id", severity: "error", message: cycleFrom(each, given) ?? error.message });
    }
    faults.push(...found.map((fault) => ({ ...fault, of: each })));
  }
  return faults;
}

/** An agent whose file is gone is switched off. Its history stays until the owner removes it. */
async function retire(tx: Tx, id: string, { unread }: Survey): Promise<void> {
  const agent = await agents.find(tx, id);
  if (agent?.file && unread.has(agent.file)) return;
  await seenFiles.clear(tx, tx.node, id);
  if (!agent?.file) return;
  await agents.update(tx, id, { has_file: false, exposed: false });
  emit(tx, "agent.updated", id, { parent_id: agent.parent_id, title: titleOf(agent) });
  await switchOff(tx, agent, agent.idle === "stopped" ? "stopped" : "registered");
}

/** The same for one that a program no longer supplies, so that its schedule does not outlive its code. */
export async function retireDropped(tx: Tx, supplied: Given[]): Promise<void> {
  const program = `${tx.node} program`;
  const seen = await seenFiles.of(tx, program);
  const ids = new Set(supplied.map(({ id }) => id));
  for (const id of new Set([...seen.keys(), ...ids])) {
    const state = ids.has(id) ? "supplied" : "dropped";
    if (state === seen.get(id)) continue;
    const agent = await agents.find(tx, id);
    if (!agent) continue;
    await seenFiles.set(tx, program, id, state);
    if (agent.idle === "stopped" || agent.spec.active === false) continue;
    if (state === "supplied") await switchOn(tx, agent);
    else if (!agent.has_file) await switchOff(tx, agent, "registered");
  }
}

function parentsFirst(given: Given[]): Given[] {
  const left = new Map(given.map((each) => [each.id, each]));
  const ordered: Given[] = [];
  for (const { id } of given) {
    const line: Given[] = [];
    for (let next = left.get(id); next; next = left.get(next.spec.parent_id ?? OWNER)) {
      left.delete(next.id);
      line.unshift(next);
    }
    ordered.push(...line);
  }
  return ordered;
}

/** Of files that name each other as parents none loads, and "no such agent" would hide why. */
function cycleFrom({ id }: Given, given: Given[]): string | undefined {
  const parents = new Map(given.map((each) => [each.id, each.spec.parent_id]));
  const line = [id];
  for (let next = parents.get(id); next; next = parents.get(next)) {
    if (next === id) return `parent_id: it makes a cycle, with ${[...line, id].join(" under ")}`;
    if (line.includes(next)) break;
    line.push(next);
  }
  return undefined;
}
