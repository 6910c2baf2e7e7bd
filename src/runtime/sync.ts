/** Brings the store into line with the agent files. A file says what an agent is; the store says who wrote it. */
import { OWNER, type Spec } from "../core/definition.ts";
import { AtnError, isRefusal } from "../core/errors.ts";
import type { Agent } from "../core/records.ts";
import { MASK } from "../core/secrets.ts";
import { fingerprint } from "../core/text.ts";
import { unsetVariable } from "../core/variables.ts";
import type { AgentFile } from "../definitions/agent-files.ts";
import type { World } from "../engine/run.ts";
import { define, redefine, switchOff, switchOn } from "../operations/lifecycle/define.ts";
import * as agents from "../store/agents.ts";
import * as chores from "../store/chores.ts";
import * as sightings from "../store/sightings.ts";
import type { Tx } from "../store/store.ts";
import { type Fault, faultsIn } from "./checks.ts";

/** A definition from a file, or with no `path`, from the program that hosts ATN. */
export type Given = Pick<AgentFile, "id" | "spec" | "files"> & { path: string | null; hash: string };

export interface Survey {
  /** Tells this home from the others of a cluster. */
  node: string;
  given: Given[];
  /** The ids and paths of files that are there, but were not read. */
  unread: Set<string>;
  savedAt(path: string): number;
}

/** Applies each definition that has changed and is sound. Returns what is wrong with the others, whose last good one stays. */
export async function sync(tx: Tx, world: World, survey: Survey): Promise<(Fault & { of: Given })[]> {
  const { node, given } = survey;
  const seen = await sightings.of(tx, node);
  // The file of an agent that has a chore waiting is about to change.
  const stale = new Set((await chores.pending(tx)).map(({ chore }) => chore.agent_id));
  const present = new Set([...given.map(({ id }) => id), ...survey.unread, ...stale]);
  for (const id of seen.keys()) if (!present.has(id)) await retire(tx, id, survey);

  async function take(each: Given): Promise<void> {
    const { id, path, hash } = each;
    if (seen.get(id) === `${path} ${hash}`) return;
    const before = await agents.find(tx, id);
    // A node that joins with an old copy of a file must not undo what the cluster has since been told.
    const isOld = node && path && !seen.has(id) && before?.has_file && survey.savedAt(path) < before.defined_at;
    if (!isOld) await apply(tx, before, each);
    await (path ? sightings.set(tx, node, id, `${path} ${hash}`) : sightings.clear(tx, node, id));
  }

  const faults: (Fault & { of: Given })[] = [];
  for (const each of parentsFirst(given.filter(({ id }) => !stale.has(id)))) {
    const found = faultsIn(tx, world, each.id, each.spec);
    try {
      if (!found.some(({ severity }) => severity === "error")) await tx.savepoint(() => take(each));
    } catch (error) {
      if (!isRefusal(error)) throw error;
      found.push({ key: "parent_id", severity: "error", message: cycleFrom(each, given) ?? error.message });
    }
    faults.push(...found.map((fault) => ({ ...fault, of: each })));
  }
  return faults;
}

/** An agent whose file is gone is switched off. Its history stays until the owner removes it. */
async function retire(tx: Tx, id: string, { node, unread }: Survey): Promise<void> {
  const agent = await agents.find(tx, id);
  if (agent?.file && unread.has(agent.file)) return;
  await sightings.clear(tx, node, id);
  if (!agent?.file) return;
  await agents.update(tx, id, { has_file: false, exposed: false });
  await switchOff(tx, agent, agent.idle === "stopped" ? "stopped" : "registered");
}

/** The same for one that a program no longer supplies, so that its schedule does not outlive its code. */
export async function retireDropped(tx: Tx, node: string, supplied: Given[]): Promise<void> {
  const program = `${node} program`;
  const seen = await sightings.of(tx, program);
  const ids = new Set(supplied.map(({ id }) => id));
  for (const id of new Set([...seen.keys(), ...ids])) {
    const state = ids.has(id) ? "supplied" : "dropped";
    if (state === seen.get(id)) continue;
    const agent = await agents.find(tx, id);
    if (!agent) continue;
    await sightings.set(tx, program, id, state);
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

/** What an agent wrote reads no file but those that the owner's version of it read. */
export function mayRead(agent: Agent | undefined, name: string): boolean {
  return !agent?.authors.length || Object.hasOwn(agent.files, name);
}

/** A secret that is written out in a file stays in the file. */
function storable(spec: Spec): Spec {
  return spec.webhook && !unsetVariable(spec.webhook.secret) ? { ...spec, webhook: { secret: MASK } } : spec;
}

async function apply(tx: Tx, before: Agent | undefined, { id, path: file, ...given }: Given): Promise<void> {
  const permitted = Object.fromEntries(Object.entries(given.files).filter(([name]) => mayRead(before, name)));
  const { spec, files } = tx.settings.secrets.mask({ spec: storable(given.spec), files: permitted });
  const parentId = spec.parent_id ?? OWNER;
  const source = { file, has_file: file !== null, files };
  if (!before) return void (await define(tx, id, parentId, spec, source));

  const invalid = (message: string) => new AtnError("invalid", message);
  if (before.one_shot) throw invalid(`The id "${id}" is taken by a one-shot. Remove it, or choose another.`);
  if (before.authors.length && parentId !== before.parent_id) {
    const advice = "`atn create --replace FILE` makes it your own.";
    throw invalid(`parent_id: ${id} stays beneath ${before.parent_id}, since an agent wrote it. ${advice}`);
  }
  const isBack = before.file && !before.has_file;
  if (!isBack && essence(before) === essence({ spec, files })) return agents.update(tx, id, source);
  const agent = await redefine(tx, before, parentId, spec, source);
  if (isBack && agent.idle === "registered" && spec.active !== false) await switchOn(tx, agent);
}

function essence({ spec, files }: Pick<Agent, "spec" | "files">): string {
  return fingerprint([Object.entries(spec).sort(([a], [b]) => (a < b ? -1 : 1)), files]);
}
