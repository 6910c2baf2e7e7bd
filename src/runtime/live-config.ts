/** The config that is in force, and the providers made from it. A reload replaces what can change while ATN runs. */
import type { Config, Environment } from "../core/config.ts";
import type { Secrets } from "../core/secrets.ts";
import { configProblem, type LoadedConfig } from "../definitions/config.ts";
import type { Problem } from "../definitions/problem.ts";
import type { Providers } from "../providers/model.ts";
import { createProviders, type LanguageModel } from "../providers/providers.ts";
import { serially } from "../system/serially.ts";

export type LoadedSettings = Omit<LoadedConfig, "warnings">;

/** These are read at each use. Any other setting is built into something at the start, and needs a restart. */
const LIVE: (keyof Config)[] = [
  "defaults",
  "providers",
  "budgets",
  "limits",
  "owner",
  "hooks",
  "undo",
  "worktrees",
  "channels",
];

interface Sources {
  home: string;
  env: Environment;
  settings: LoadedSettings;
  readSettings?: () => Promise<LoadedSettings>;
  models?: Record<string, LanguageModel>;
  onWarning?: (message: string) => void;
}

export interface LiveConfig {
  readonly config: Config;
  providers: Providers & { close(): Promise<void> };
  /** Every variable that the config has referred to. It only grows. */
  hiddenVariables: string[];
  /** Resolves to why the file, or a part of it, is not in force. */
  reload(): Promise<Problem[]>;
}

export function createLiveConfig(sources: Sources, secrets: Secrets): LiveConfig {
  const { home, env, models, settings, readSettings, onWarning } = sources;
  const hiddenVariables = [...settings.variables];
  let { config } = settings;
  let current = createProviders({ config, env, home, secrets, models });
  // Calls in flight go on with the providers that they began with. Idle connections close by themselves.
  const replaced: LiveConfig["providers"][] = [];

  function apply(read: LoadedSettings): Problem[] {
    for (const secret of read.secrets) secrets.add(secret);
    hiddenVariables.push(...read.variables.filter((name) => !hiddenVariables.includes(name)));
    const keys = Object.keys({ ...config, ...read.config }) as (keyof Config)[];
    const changed = keys.filter((key) => !isSame(config[key], read.config[key]));
    const taken = changed.filter((key) => LIVE.includes(key));
    const next: Config = { ...config, ...Object.fromEntries(taken.map((key) => [key, read.config[key]])) };
    if (taken.includes("providers") || taken.includes("defaults")) {
      const providers = createProviders({ config: next, env, home, secrets, models });
      replaced.push(current);
      current = providers;
    }
    config = next;
    if (taken.length) onWarning?.(`The config has changed. Now in force: ${taken.join(", ")}.`);
    return changed.filter((key) => !taken.includes(key)).map(needsRestart);
  }

  return {
    get config() {
      return config;
    },
    providers: {
      statuses: () => current.statuses(),
      notice: (fields) => current.notice(fields),
      chain: (fields) => current.chain(fields),
      close: async () => void (await Promise.all([...replaced, current].map((providers) => providers.close()))),
    },
    hiddenVariables,
    reload: serially(async () => {
      try {
        return readSettings ? apply(await readSettings()) : [];
      } catch (error) {
        const problem = configProblem(error);
        const message = `${problem.message.replace(/\.$/, "")}. The last good config stays in force`;
        return [secrets.mask({ ...problem, message })];
      }
    }),
  };
}

/** The order of providers is the order of fallback, so it counts. */
function isSame(one: unknown, other: unknown): boolean {
  return JSON.stringify(one) === JSON.stringify(other);
}

function needsRestart(key: string): Problem {
  return { path: "config.yaml", severity: "warning", message: `${key}: the change takes effect when ATN is restarted` };
}
