/** Which connectors of trusted projects a piece of work can name. */
import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { clashOf } from "../core/connector-ids.ts";
import { isInside } from "../core/places.ts";
import type { Execution } from "../core/records.ts";
import { projectOf } from "../project/project.ts";
import { editorsFolder, everyTrust, trustOf, trustsAny } from "../project/trust.ts";
import { destination } from "../sandbox/links.ts";
import * as agents from "../store/agents.ts";
import * as executions from "../store/executions.ts";
import type { Settings, Tx } from "../store/store.ts";
import { perTick } from "../system/per-tick.ts";

const hasTrust = perTick<boolean>();

/** The config's and those of every trusted project, for a definition that could run in any of them. */
export function anyConnectorIds(tx: Tx): string[] {
  return [...Object.keys(tx.settings.config.connectors), ...everyTrust(tx.settings.home).flatMap(({ ids }) => ids)];
}

/** The folder of each project connector's `.mcp.json`, by id. The file nearest to the workspace wins. */
export async function projectConnectors(tx: Tx, execution: Execution): Promise<Map<string, string>> {
  const { home } = tx.settings;
  if (!hasTrust(home, () => trustsAny(home))) return new Map();
  const roots = [await originOf(tx, execution), await editorsOf(tx, execution)];
  return new Map(roots.flatMap((root) => (root ? [...trustedAt(root, tx.settings)] : [])));
}

/** An editor's servers are for its session's conversation, and all the work that is started from there. */
async function editorsOf(tx: Tx, execution: Execution): Promise<string | undefined> {
  const { home } = tx.settings;
  if (!existsSync(editorsFolder(home))) return undefined;
  const [first] = execution.lineage;
  const top = first ? await executions.find(tx, first.id) : execution;
  const folder = top && editorsFolder(home, top.conversation);
  return folder && existsSync(folder) ? folder : undefined;
}

export function trustedAt(root: string, settings: Settings): Map<string, string> {
  const trusted = projectOf({ root }, settings).folders.flatMap((folder) => trustOf(settings.home, folder) ?? []);
  const own = Object.keys(settings.config.connectors);
  return new Map(trusted.flatMap(({ folder, ids }) => ids.flatMap((id) => (clashOf(id, own) ? [] : [[id, folder]]))));
}

/** For work in an agent's worktree, the folder that it was made from. The copy is the agent's, and nobody accepted it. */
async function originOf(tx: Tx, { place, provenance }: Execution): Promise<string | undefined> {
  const { home } = tx.settings;
  const worktrees = destination(join(home, "worktrees"));
  const seen = new Set<string>();
  let folder: string | null | undefined = place.base ?? place.root;
  while (folder && !seen.has(folder)) {
    seen.add(folder);
    const real: string = destination(resolve(home, folder));
    if (!isInside(real, worktrees)) return real;
    const [holder = ""] = real.slice(worktrees.length + 1).split("/");
    folder = (await agents.find(tx, holder))?.granted ?? provenance.cwd;
  }
  return undefined;
}
