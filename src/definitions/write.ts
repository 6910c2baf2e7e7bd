/** Writing, installing and deleting agent files. */
import { hash } from "node:crypto";
import { accessSync, constants, readFileSync } from "node:fs";
import { chmod, lstat, readFile, rm, rmdir } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import type { Spec } from "../core/definition.ts";
import { AtnError } from "../core/errors.ts";
import { type AgentFile, type Permissions, readAgentFile, readAgentFiles, readDraft } from "./agent-files.ts";
import { cannotWrite, codeOf, readText, statOf, syncFolder, writeDurably } from "./disk.ts";
import { AGENTS, agentFilePath, definitionsIn, hasOwnFolder, idAt, placesOf } from "./layout.ts";
import { MOST_BYTES } from "./limits.ts";
import { formatProblem, isError, summarize } from "./problem.ts";
import { scriptFiles } from "./script-files.ts";

const ORCHESTRATOR = `# The agent that \`atn ask\` and \`atn chat\` talk to. It is an ordinary agent file: change it as you like.
# Every field is described in docs/agent-files.md.
name: Orchestrator
description: Takes your tasks, and starts and looks after other agents.
mode: cognitive
agent_type: orchestrator

# Files and the shell, web search (which providers charge for), every tool that manages agents,
# and the connectors of config.yaml.
tools: [sdk_builtin, web_search, atn_full, connectors]

# While it waits on other agents, it checks on them this often. An idle tick calls no model.
# Four minutes is within the life of Anthropic's prompt cache, which makes a check-in cheap.
heartbeat: 4m

# Each conversation opens with the status of all your agents.
briefing: true

# \`atn remove\` needs --force.
protected: true

# It uses the defaults of config.yaml, unless you choose here:
# provider: anthropic
# model: sonnet
# budgets: { usd: { limit: 10, period: daily } }
`;

/** The file that is named after this id, if there is one. */
export function agentFileOf(home: string, id: string): string | undefined {
  return placesOf(id).find((path) => statOf(join(home, path)));
}

export function hasAgentFile(home: string, id: string): boolean {
  return agentFileOf(home, id) !== undefined;
}

export function hasAgentFiles(home: string): boolean {
  return definitionsIn(home).length > 0;
}

export async function writeOrchestrator(home: string): Promise<void> {
  if (hasAgentFile(home, "orchestrator")) return;
  await writeDurably(join(home, agentFilePath("orchestrator")), ORCHESTRATOR);
}

/** An agent file as it is about to be. `replaces` is the text that it was made from, unless the file is new. */
export type Draft = AgentFile & { replaces: string | undefined };

/** Edits `current`, or makes a new file, so that it holds the spec. Throws if the result would not load. */
export async function draftAgentFile(
  home: string,
  id: string,
  current: Pick<AgentFile, "path" | "text"> | undefined,
  spec: Spec,
  permissions: Permissions,
): Promise<Draft> {
  const { render, revise } = await import("./edit.ts");
  const path = current?.path ?? agentFilePath(id);
  const wanted = idAt(path) === id ? spec : { ...spec, id };
  const text = current ? revise(current.text, idAt(path), wanted) : render(wanted);
  if (text === undefined) {
    throw new AtnError("refused", `ATN cannot make this change and keep the rest of ${path}. Edit the file itself.`);
  }
  const { file, problems } = await readDraft(home, path, text, permissions);
  if (!file) throw new AtnError("invalid", summarize(problems.filter(isError).map(({ message }) => message)));
  return { ...file, replaces: current?.text };
}

/** Writes the draft, unless somebody has saved the file since the draft was made. */
export async function writeDraft(home: string, { path, text, replaces }: Draft): Promise<void> {
  if (text === replaces) return;
  const location = join(home, path);
  try {
    await writeDurably(location, text, () => {
      const stats = statOf(location);
      if ((stats && readText(location)) !== replaces) throw new Error("it was saved by somebody else just now");
      // To rename over a file takes no right to write it.
      if (stats && !(stats.mode & 0o200)) throw new Error("it is read-only");
    });
  } catch (cause) {
    throw cannotWrite(path, cause);
  }
}

export function isWritten(home: string, { path, text }: Draft): boolean {
  const location = join(home, path);
  return Boolean(statOf(location)?.isFile()) && readFileSync(location, "utf8") === text;
}

/** Throws if a new agent's file could not be written, as far as that can be told beforehand. */
export function checkRoomFor(home: string, id: string): void {
  const path = agentFilePath(id);
  const folder = [dirname(path), AGENTS].map((each) => join(home, each)).find(statOf) ?? home;
  try {
    // The dot fails where a file is in the folder's place.
    accessSync(`${folder}/.`, constants.W_OK);
  } catch (cause) {
    throw cannotWrite(path, cause);
  }
}

/** Deletes a definition, and its folder if nothing else is in it. */
export async function deleteAgentFile(home: string, path: string): Promise<void> {
  const location = join(home, path);
  const folder = dirname(location);
  // A folder that is a link belongs to some project of the owner's, and only the link is ours to remove.
  const isLinked = hasOwnFolder(path) && (await lstat(folder).catch(() => undefined))?.isSymbolicLink();
  await rm(isLinked ? folder : location, { force: true });
  if (hasOwnFolder(path)) {
    await rmdir(folder).catch((error) => {
      if (!["ENOENT", "ENOTEMPTY", "EEXIST"].includes(codeOf(error) ?? "")) throw error;
    });
  }
  const changed = [folder, dirname(folder)].find(statOf);
  if (changed) await syncFolder(changed);
}

/** Copies a definition into the home, with the files `beside` it that its prompts and scripts name. */
export async function installAgentFile(
  home: string,
  sourcePath: string,
  { replace = false }: { replace?: boolean } = {},
): Promise<AgentFile & { beside: string[] }> {
  const { file, problems } = await readAgentFile(sourcePath);
  if (!file) throw new AtnError("invalid", summarize(problems.filter(isError).map(formatProblem)));
  const { id } = file;
  const folder = dirname(sourcePath);
  const { files: installed } = await readAgentFiles(home, { mayRead: () => false });
  const existing = installed.find((each) => each.id === id)?.path ?? agentFileOf(home, id);
  const isInPlace = existing && resolve(home, existing) === resolve(sourcePath);
  const beside = [...new Set([...Object.keys(file.files), ...(isInPlace ? [] : scriptFiles(file.spec, folder))])];
  const large = beside.find((name) => (statOf(join(folder, name))?.size ?? 0) > MOST_BYTES);
  if (large) throw new AtnError("too_large", `${large} is over 2 MB, too large to copy. Name it by its full path.`);
  // A file that lies loose in agents/ would share those files with its neighbours.
  const stays = existing && (file.spec.id || idAt(existing) === id) && (hasOwnFolder(existing) || !beside.length);
  const path = stays ? existing : agentFilePath(id);
  const occupant = installed.find((each) => each.id !== id && [existing, path].includes(each.path));
  if (occupant) throw new AtnError("refused", `${occupant.path} holds the agent "${occupant.id}". Choose another id.`);
  if (existing && !replace) {
    throw new AtnError("refused", `The agent "${id}" exists, in ${existing}. Replace it, or choose another id.`);
  }

  const location = join(home, path);
  // The definition goes last, so that a host never sees it without what it needs.
  for (const name of beside) {
    const [from, to] = [join(folder, name), join(dirname(location), name)];
    await copy(from, to);
    if ((statOf(from)?.mode ?? 0) & 0o100) await chmod(to, (statOf(to)?.mode ?? 0) | 0o100);
  }
  await copy(sourcePath, location);
  if (existing && existing !== path) {
    await keepCopy(join(home, existing));
    await deleteAgentFile(home, existing);
  }
  return { ...file, path, beside };
}

async function copy(from: string, to: string): Promise<void> {
  const content = await readFile(from);
  if (statOf(to)) {
    if (content.equals(await readFile(to))) return;
    await keepCopy(to);
  }
  await writeDurably(to, content);
}

/** The copy is named after its content, so that none replaces another and a repeat adds none. */
async function keepCopy(location: string): Promise<void> {
  const content = await readFile(location);
  await writeDurably(`${location}.${hash("sha256", content).slice(0, 8)}.bak`, content);
}
