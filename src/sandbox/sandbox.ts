import { randomUUID } from "node:crypto";
import { existsSync, renameSync } from "node:fs";
import { resolve } from "node:path";
import type { Environment } from "../core/config.ts";
import { AtnError } from "../core/errors.ts";
import { claudeFolder, isInside } from "../core/places.ts";
import type { Secrets } from "../core/secrets.ts";
import { confinedWorkspace, type Host } from "./confined-workspace.ts";
import { type Diagnosis, diagnose } from "./diagnose.ts";
import { NO_ASKPASS, UNATTENDED, withoutCredentials, withoutKeys } from "./environment.ts";
import { webAddress } from "./hosts.ts";
import { destination } from "./links.ts";
import { bash, runProcess } from "./process.ts";
import { isSubfolder, requireRoot } from "./reach.ts";
import { agentFolder, hasAgentFolder, removeTree, scratchIn } from "./scratch.ts";
import { tidyAfterCrash } from "./tidy.ts";
import type { Policy, Sandbox, Workspace } from "./workspace.ts";

export { type Diagnosis, diagnose };

export interface SandboxOptions {
  enabled: boolean;
  home: string;
  env: Environment;
  secrets: Secrets;
  /** Variables that no agent's command gets, such as those that the config refers to. */
  hiddenVariables?: string[];
  /** Files and folders that are hidden as the home is. */
  hiddenPaths?: string[];
}

export function createSandbox(options: SandboxOptions): Sandbox {
  const { enabled, home, env, secrets, hiddenVariables = [], hiddenPaths = [] } = options;
  let diagnosis: Promise<Diagnosis> | undefined;
  const host: Host = {
    home,
    env,
    hiddenPaths,
    agentEnv: () => ({
      ...withoutKeys(enabled ? withoutCredentials(env) : env, hiddenVariables, secrets),
      ...UNATTENDED,
      ...NO_ASKPASS,
    }),
    async confinement() {
      if (!enabled) return "off";
      diagnosis ??= diagnose();
      return (await diagnosis).ok ? "on" : "unavailable";
    },
  };
  return {
    confinement: host.confinement,
    open: (policy) => (enabled ? confinedWorkspace : openWorkspace)(policy, host),
    runUnconfined: (command) =>
      runProcess(bash(command.command), { ...command, env: { ...env, ...UNATTENDED, ...command.env } }),
    recover: (isOnlyHost) => tidyAfterCrash(home, isOnlyHost),
    hasScratch: (agentId) => hasAgentFolder(env, home, agentId),
    async dropScratch(agentId) {
      const folder = agentFolder(env, home, agentId);
      if (!existsSync(folder)) return;
      // Out of the way at once, since a follow-up may want a new one before this is gone.
      const old = `${folder}@${randomUUID()}`;
      renameSync(folder, old);
      await removeTree(old);
    },
    async forget(agentId) {
      await Promise.all(
        [agentFolder(env, home, agentId), claudeFolder(home, agentId)].filter(existsSync).map(removeTree),
      );
    },
    // Each command owns its proxy and its files, and gives them up when it ends.
    async close() {},
  };
}

/** A workspace with `sandbox: false`. */
function openWorkspace(policy: Policy, { home, env, agentEnv }: Host): Workspace {
  const { agentId, root, readOnly } = policy;
  const scratch = async () => scratchIn(agentFolder(env, home, agentId));
  async function locate(path: string): Promise<string> {
    requireRoot(root, home, !readOnly && isSubfolder(policy));
    const written = path.replace(/^~(?=$|\/)/, (tilde) => env.HOME ?? tilde);
    return destination(resolve(root, written));
  }
  return {
    root,
    scratch,
    readable: locate,
    async writable(path) {
      const file = await locate(path);
      if (!readOnly || isInside(file, await scratch())) return file;
      throw new AtnError("refused", `Cannot write ${path}: this agent may only read.`);
    },
    async run(command) {
      const cwd = await locate(command.cwd ?? ".");
      return runProcess(bash(command.command), { ...command, cwd, env: { ...agentEnv(), ...command.env } });
    },
    commandsWrite: async () => "anywhere",
    fetch: async (url, signal) => fetch(webAddress(url), { signal }),
  };
}
