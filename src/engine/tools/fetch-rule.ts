/** When `web_fetch` may go ahead unasked. An address that a model makes up can carry whatever that model has read. */
import { hostsNamedIn, isSameSite, withoutFragment } from "../../core/addresses.ts";
import { askedBy } from "../../core/authority.ts";
import { type Definition, OWNER, resolve } from "../../core/definition.ts";
import { type Execution, SOURCES } from "../../core/records.ts";
import * as agents from "../../store/agents.ts";
import * as entries from "../../store/entries.ts";
import * as executions from "../../store/executions.ts";
import * as hosts from "../../store/hosts.ts";
import * as messages from "../../store/messages.ts";
import type { Tx } from "../../store/store.ts";
import { runOf } from "../../supervisor/approvals.ts";
import { authorsOf } from "../../supervisor/authority.ts";
import { anyConnectorIds } from "../../supervisor/project-connectors.ts";

/** The tools that show a model nothing of this machine. */
const BLIND = ["web_fetch", "web_search", "create_agent", "post_message", "await_agent", "kill_agent"];

/** For an address whose host is not in `network`, and that the owner has not approved. */
export async function mayFetch(tx: Tx, execution: Execution, url: URL): Promise<boolean> {
  if (await hosts.hasLink(tx, runOf(execution), withoutFragment(url))) return true;
  const above = await Promise.all(execution.lineage.map(({ id }) => executions.find(tx, id)));
  const line = [...above.filter((each) => each !== undefined), execution];
  const named = await namedByOwner(tx, line, execution.authors);
  return named.some((host) => isSameSite(host, url.hostname)) || !(await canReadLocalData(tx, line));
}

/** In the conversations that led to this work, and in the owner's own definitions of the agents that did. */
async function namedByOwner(tx: Tx, line: Execution[], authorIds: string[]): Promise<string[]> {
  const said = await Promise.all(line.map(({ conversation }) => entries.messagesWith(tx, conversation, "hosts")));
  const authors = (await authorsOf(tx, authorIds)).found.map(({ id, spec, files, authors }) => ({
    authors,
    definition: resolve(id, spec, files),
  }));
  const written = [...line, ...authors]
    .filter(({ authors }) => !authors.length)
    .flatMap(({ definition }) => textsOf(definition));
  return [...said.flat().flatMap(({ hosts = [] }) => hosts), ...written.flatMap((text) => hostsNamedIn(text ?? ""))];
}

function textsOf({ system_prompt, prompt, description, steps = [] }: Definition): (string | undefined)[] {
  const ofSteps = steps.flatMap(({ type, config }) => {
    if (type === "code") return [config.source];
    return type === "cognitive" ? [config.prompt, config.system] : [];
  });
  return [system_prompt, prompt, description, ...ofSteps];
}

async function canReadLocalData(tx: Tx, line: Execution[]): Promise<boolean> {
  const connectors = anyConnectorIds(tx);
  const reads = (definition: Definition) =>
    Boolean(definition.briefing) ||
    askedBy(definition, connectors).tools.some((name) => !BLIND.includes(name)) ||
    (definition.steps ?? []).some(({ type }) => type !== "cognitive" && type !== "message");
  if (line.some(({ definition }) => reads(definition))) return true;
  for (const { conversation } of line) if ((await entries.messagesWith(tx, conversation, "piped")).length) return true;

  const { id, ancestors } = await agents.get(tx, (line.at(-1) as Execution).agent_id);
  const tree = await agents.subtree(tx, ancestors[0] ?? id);
  if (tree.some(({ id, spec }) => reads(resolve(id, spec, {})))) return true;
  // What another tree sends is that tree's output.
  const insiders = new Set([OWNER, ...Object.values(SOURCES), ...tree.map((agent) => agent.id)]);
  for (const agent of tree) {
    if ((await messages.sendersTo(tx, agent.id)).some((source) => !insiders.has(source))) return true;
  }
  return false;
}
