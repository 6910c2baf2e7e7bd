/**
 * Changing an agent that has a file. The change starts from the file as it is now, and the file is written as the
 * operation's last step, so that whatever stops the one also undoes the other.
 */

import { OWNER, type PromptFiles, type Spec } from "../../core/definition.ts";
import { AtnError, isRefusal } from "../../core/errors.ts";
import type { Agent } from "../../core/records.ts";
import { unmaskAll } from "../../core/secrets.ts";
import { type AgentFile, readAgentFiles } from "../../definitions/agent-files.ts";
import { deleteAuthorNote, writeAuthorNote } from "../../definitions/author-notes.ts";
import { idAt } from "../../definitions/layout.ts";
import { about, formatProblem, isError, summarize } from "../../definitions/problem.ts";
import { isScript, unreadPromptFiles } from "../../definitions/prompt-files.ts";
import { checkRoomFor, draftAgentFile, isWritten, writeDraft } from "../../definitions/write.ts";
import * as agents from "../../store/agents.ts";
import * as fileTasks from "../../store/file-tasks.ts";
import * as seenFiles from "../../store/seen-files.ts";
import type { Tx } from "../../store/store.ts";
import { holdAll } from "../../store/trees.ts";
import { define, redefine, type Source } from "../../supervisor/define.ts";
import { checkProviders } from "../authoring.ts";
import { mayRead, noteSeen, storable, take } from "./take-file.ts";

export interface Current {
  agent: Agent;
  /** Absent if this home has no file for it. */
  file?: AgentFile;
}

export function isFileOf({ id, file }: Agent, path: string): boolean {
  return path === file || idAt(path) === id;
}

export function fileIsGone({ id, file }: Agent): AtnError {
  return new AtnError("refused", `The file of ${id}, ${file}, is gone. Put it back, or remove the agent.`);
}

/** The agent as its file has it now, even if that was saved a moment ago. Throws if the file does not load. */
export async function readCurrent(tx: Tx, id: string): Promise<Current> {
  holdAll(tx);
  const { home, secrets } = tx.settings;
  const agent = await agents.get(tx, id);
  if (!agent.file) return { agent };
  const broken = (why: string) =>
    new AtnError("refused", `Nothing was changed. Fix the file of ${id} first: ${secrets.mask(why)}`);

  const { files, problems } = await readAgentFiles(home, { mayRead: (of, name) => of === id && mayRead(agent, name) });
  const file = files.find((each) => each.id === id);
  const seen = await seenFiles.find(tx, tx.node, id);
  if (!file) {
    const errors = problems.filter((problem) => isError(problem) && isFileOf(agent, problem.path));
    if (errors.length) throw broken(summarize(errors.map(formatProblem)));
    if (seen !== undefined || !agent.has_file) throw fileIsGone(agent);
    // It is another node of the cluster that has the file.
    return { agent };
  }
  try {
    checkProviders(tx, file.spec);
    await take(tx, file, seen);
  } catch (error) {
    throw isRefusal(error) ? broken(`${file.path}: ${error.message}`) : error;
  }
  return { agent: await agents.get(tx, id), file };
}

/** Refuses a name such as `role.md` that would become the prompt itself. One that is `known` may stay. */
export function checkPromptFiles(spec: Spec, files: PromptFiles, known: Spec = {}): void {
  const old = unreadPromptFiles(known, files).map(({ name }) => name);
  const unread = unreadPromptFiles(spec, files).find(({ name }) => !old.includes(name));
  if (!unread) return;
  const kind = isScript(unread.at) ? "script" : "prompt";
  const why = `only the owner's own agent files can bring one in. Give the ${kind} as text`;
  throw new AtnError("invalid", about(unread.at, `${unread.name} names a ${kind} file, but ${why}`));
}

/** A node of a cluster that lacks the agent's file writes one of its own, unless that would need prompt files too. */
export function savesToFile({ agent, file }: Current): boolean {
  return Boolean(file || (agent.file && !Object.keys(agent.files).length));
}

/** A definition is shown with its secrets masked. A mask that comes back must not replace its secret in the file. */
function asWritten(tx: Tx, spec: Spec, file?: AgentFile): Spec {
  return unmaskAll(spec, (mask) => {
    const secret = tx.settings.secrets.secretOf(mask);
    if (!secret || file?.text.includes(secret)) return secret;
    throw new AtnError("invalid", `${mask} stands for a secret that this agent's file does not hold. Write its value.`);
  });
}

/** Stores a new definition, and writes it to the agent's file. */
export async function saveChange(tx: Tx, { agent, file }: Current, spec: Spec, source: Source = {}): Promise<void> {
  const { home } = tx.settings;
  const after = { ...agent, ...source };
  const draft = await draftAgentFile(home, agent.id, file, asWritten(tx, spec, file), {
    mayRead: (_, name) => mayRead(after, name),
  });
  checkPromptFiles(draft.spec, draft.files, agent.spec);
  const stored = storable(tx, after, draft);
  await redefine(tx, agent, spec.parent_id ?? OWNER, stored.spec, { ...source, ...stored.source });
  await noteSeen(tx, draft);
  // The reload that this brings about learns a new webhook secret, and clears the note away.
  tx.signal({ type: "file_tasks" });

  const hasNewAuthor = after.authors.length > agent.authors.length;
  if (hasNewAuthor) await writeAuthorNote(home, after);
  await writeDraft(home, draft).catch((error) => {
    // A write can also fail after the file has been replaced.
    if (hasNewAuthor && !isWritten(home, draft)) deleteAuthorNote(home, agent.id);
    throw error;
  });
}

/** Stores a new agent of the owner's, and writes its file. */
export async function saveNew(tx: Tx, id: string, spec: Spec): Promise<void> {
  const { home } = tx.settings;
  const draft = await draftAgentFile(home, id, undefined, asWritten(tx, spec), { mayRead: () => true });
  const stored = storable(tx, undefined, draft);
  await define(tx, id, spec.parent_id ?? OWNER, stored.spec, stored.source);
  await noteSeen(tx, draft);
  tx.signal({ type: "file_tasks" });
  await writeDraft(home, draft);
}

/** For an agent's work. Its first file waits for the commit, as a file that the store does not know is the owner's. */
export async function writeFileLater(tx: Tx, id: string): Promise<void> {
  checkRoomFor(tx.settings.home, id);
  await fileTasks.add(tx, { type: "write_file", agent_id: id });
}
