/** The temporary home of one run: the owner's config, agents and skills, without what reaches beyond the run. */
import { existsSync } from "node:fs";
import { cp, mkdir, symlink, writeFile } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import type { Config, Environment } from "../core/config.ts";
import { resolve as resolveSpec, type Spec } from "../core/definition.ts";
import { AtnError } from "../core/errors.ts";
import { locate } from "../core/places.ts";
import { type AgentFile, readAgentFiles } from "../definitions/agent-files.ts";
import { readConfig } from "../definitions/config.ts";
import { render } from "../definitions/edit.ts";
import { agentFilePath, definitionsIn, idAt } from "../definitions/layout.ts";
import { didYouMean, nearMiss } from "../definitions/near-miss.ts";
import { formatProblem, isError, summarize } from "../definitions/problem.ts";
import { writeOrchestrator } from "../definitions/write.ts";
import type { Session } from "../host/session.ts";
import type { RuntimeOptions } from "../runtime/runtime.ts";

const COPIED = ["agents", "skills", "types", "AGENTS.md", "CLAUDE.md"];
/** A login that is refreshed must be saved for the owner too, and the Claude Agent SDK is large. */
const LINKED = ["logins", "node_modules"];

/** An agent that cannot delegate, to compare a tree with. Like the orchestrator, it needs no file of the owner's. */
const SOLO: Spec = { description: "Does a task alone.", tools: ["sdk_builtin"] };
const BUILT_IN = ["orchestrator", "solo"];

/** What each run's home is made from. It is read once, so that all runs measure the same definitions. */
export interface Template {
  ownerHome: string;
  settings: RuntimeOptions["settings"];
  agents: AgentFile[];
}

/** Throws unless each of the agents with the ids `wanted` can be evaluated. */
export async function readTemplate(
  owner: Session,
  ownerHome: string,
  env: Environment,
  wanted: string[],
): Promise<Template> {
  const { files } = await readAgentFiles(ownerHome, { mayRead: () => true });
  const agents: AgentFile[] = [];
  for (const file of files) {
    if (owner.problems.some((problem) => problem.path === file.path && isError(problem))) continue;
    // In a new home its file would pass for the owner's, and its scripts would run unconfined.
    const { authors = [] } = await owner.call("get_agent", { agent_id: file.id });
    if (!authors.length) agents.push(file);
    else if (wanted.includes(file.id)) {
      const advice = `Read it, and make it yours with \`atn create --replace ${join(ownerHome, file.path)}\`.`;
      throw new AtnError("refused", `${file.id} cannot be evaluated, since ${authors[0]} wrote it. ${advice}`);
    }
  }

  const known = agents.map(({ id }) => id);
  for (const id of wanted.filter((id) => !known.includes(id))) {
    const errors = owner.problems.filter((problem) => isError(problem) && idAt(problem.path) === id);
    if (errors.length) throw new AtnError("invalid", summarize(errors.map(formatProblem)));
    if (BUILT_IN.includes(id)) continue;
    const ids = [...new Set([...known, ...BUILT_IN])];
    const advice = didYouMean(nearMiss(id, ids)) || `. These can be evaluated: ${ids.join(", ")}.`;
    throw new AtnError("missing", `There is no agent "${id}"${advice}`);
  }

  const settings = await readConfig(ownerHome, env);
  return { ownerHome, agents, settings: { ...settings, config: detach(settings.config, ownerHome) } };
}

/** The config stays in memory, so that no key is written to a temporary folder. */
function detach(original: Config, ownerHome: string): Config {
  const config = structuredClone(original);
  for (const provider of Object.values(config.providers)) provider.file &&= resolve(ownerHome, provider.file);
  for (const connector of Object.values(config.connectors)) connector.cwd &&= locate(connector.cwd, ownerHome);
  return {
    ...config,
    database: undefined,
    public_url: undefined,
    channels: {},
    owner: { ...config.owner, forward_to: undefined },
  };
}

/** Makes a home in which the agent `agentId` works in the folder `work`. */
export async function makeHome(template: Template, home: string, agentId: string, work: string): Promise<void> {
  const { ownerHome, agents } = template;
  await mkdir(home, { recursive: true, mode: 0o700 });
  const definitions = new Set(definitionsIn(ownerHome).map((path) => join(ownerHome, path)));
  const filter = (path: string) => existsSync(path) && !definitions.has(path);
  const present = (name: string) => existsSync(join(ownerHome, name));
  for (const name of COPIED.filter(present)) {
    await cp(join(ownerHome, name), join(home, name), { recursive: true, dereference: true, filter });
  }
  for (const name of LINKED.filter(present)) await symlink(join(ownerHome, name), join(home, name));

  async function define(path: string, spec: Spec): Promise<void> {
    await mkdir(dirname(join(home, path)), { recursive: true });
    await writeFile(join(home, path), render(spec), { flag: "wx" });
  }

  for (const { id, path, spec } of agents) {
    const copy = withoutTriggers(id, spec);
    await define(path, id === agentId ? { ...copy, active: true, workspace: work } : copy);
  }
  if (agents.some(({ id }) => id === agentId)) return;
  if (agentId === "solo") await define(agentFilePath(agentId), SOLO);
  else await writeOrchestrator(home);
}

/** The same agent, but nothing outside the run starts it, and it works in none of the owner's folders. */
function withoutTriggers(id: string, original: Spec): Spec {
  const { schedule, webhook, workspace, ...spec } = original;
  // A webhook's agent has fewer tools by default.
  if (webhook) spec.tools = resolveSpec(id, original, {}).tools;
  return workspace === "worktree" ? { ...spec, workspace } : spec;
}
