/** What the config and the environment say of each provider, and whether that is enough to use it. */
import { resolve } from "node:path";
import type { LanguageModelV3, LanguageModelV4 } from "@ai-sdk/provider";
import { BUILT_IN_PROVIDERS, type Config, type Environment, type ProviderEntry, ProviderType } from "../core/config.ts";
import { unsetVariable } from "../core/variables.ts";
import { findSdk, howToInstall } from "./claude/package.ts";
import { ollamaUrl } from "./ollama/host.ts";
import { SUGGESTED_MODEL } from "./ollama/models.ts";

export type LanguageModel = LanguageModelV4 | LanguageModelV3;

export interface Sources {
  config: Pick<Config, "defaults" | "providers">;
  env: Environment;
  /** Where a scripted provider's file is looked for. Without one, the current folder. */
  home?: string | undefined;
  /** Models that a user of the library supplies, by provider name. */
  models?: Record<string, LanguageModel> | undefined;
}

/** A provider's entry, with what the environment and its type add to it. */
export interface ProviderSetup extends Omit<ProviderEntry, "type"> {
  name: string;
  type: ProviderType | "supplied" | undefined;
  supplied?: LanguageModel;
  /** The variable or setting that its key comes from. */
  keySource?: string;
  /** Whether the user has given any sign of wanting it. */
  wanted: boolean;
  /** Whether to look for its server, unasked, when no provider is wanted. */
  isSought?: boolean;
  /** Why it cannot be used, and what to do. */
  problem?: string | undefined;
}

const SERVICES = {
  anthropic: { prefix: "ANTHROPIC", url: "https://api.anthropic.com/v1", model: "sonnet" },
  openai: { prefix: "OPENAI", url: "https://api.openai.com/v1", model: "gpt-6.1-sol" },
  gemini: { prefix: "GEMINI", url: "https://generativelanguage.googleapis.com/v1beta", model: "gemini-3.8-flash" },
};

/** Supplied models first, then the config's entries as written, then the rest of the built-in providers. */
export function readEntries(sources: Sources): Map<string, ProviderSetup> {
  const { config, models = {} } = sources;
  const names = new Set([...Object.keys(models), ...Object.keys(config.providers), ...BUILT_IN_PROVIDERS]);
  return new Map([...names].map((name) => [name, readEntry(name, sources)]));
}

function readEntry(name: string, { config, env, home = "", models = {} }: Sources): ProviderSetup {
  const written = config.providers[name];
  if (Object.hasOwn(models, name)) return suppliedEntry(name, models[name] as LanguageModel, written);
  const type = written?.type ?? ProviderType.safeParse(name).data;
  const entry: ProviderSetup = {
    ...written,
    name,
    type,
    wanted: Boolean(written),
    keySource: `providers.${name}.api_key`,
  };
  entry.api_key = entry.api_key?.trim();
  if (type === "anthropic" || type === "openai" || type === "gemini") {
    addService(entry, SERVICES[type], env);
  } else if (type === "claude_max") {
    addService(entry, SERVICES.anthropic, env);
    // A key in the environment is a wish for `anthropic` alone.
    entry.wanted = Boolean(written);
    if (!findSdk(home)) entry.problem = howToInstall(home);
  } else if (type === "ollama") {
    addOllama(entry, env);
  } else if (type === "scripted") {
    entry.file &&= resolve(home, entry.file);
    entry.default_model ??= "scripted";
  }
  entry.problem = unsetIn(name, written) ?? entry.problem ?? problemWith(entry);
  return entry;
}

function suppliedEntry(name: string, supplied: LanguageModel, written: ProviderEntry | undefined): ProviderSetup {
  const entry: ProviderSetup = {
    ...written,
    name,
    type: "supplied",
    supplied,
    default_model: supplied.modelId,
    wanted: true,
  };
  if (["v3", "v4"].includes(supplied.specificationVersion) && typeof supplied.doStream === "function") return entry;
  return {
    ...entry,
    problem: "it is not a language model of AI SDK 6 or 7; pass what a provider returns for a model's id",
  };
}

function addService(entry: ProviderSetup, { prefix, url, model }: (typeof SERVICES)["openai"], env: Environment): void {
  const variable = `${prefix}_API_KEY`;
  // The service's key goes to another address only from the entry that bears the service's name.
  if (!entry.api_key && (entry.name === entry.type || !entry.base_url)) {
    entry.api_key = env[variable]?.trim();
    entry.keySource = variable;
    if (!entry.api_key && !entry.base_url) entry.problem = `it has no key; set ${variable}`;
    // A key in the environment may be that of a gateway, which the environment then names too.
    entry.base_url ??= env[`${prefix}_BASE_URL`]?.trim() || url;
    if (!/^https?:$/.test(URL.parse(entry.base_url)?.protocol ?? "")) {
      entry.problem ??= `${prefix}_BASE_URL is not an address; write it as ${url}`;
    }
  }
  entry.wanted ||= Boolean(entry.api_key);
  entry.base_url ??= url;
  entry.default_model ??= model;
}

function addOllama(entry: ProviderSetup, env: Environment): void {
  const host = env.OLLAMA_HOST?.trim();
  const sought = env.ATN_FIND_OLLAMA?.trim() ?? "";
  entry.wanted ||= Boolean(host);
  entry.isSought = sought !== "off";
  entry.base_url = ollamaUrl(entry.base_url ?? (host || (entry.isSought ? sought : "")));
  if (!entry.base_url) {
    entry.problem = `${host ? "OLLAMA_HOST" : "ATN_FIND_OLLAMA"} is not an address; write it as 127.0.0.1:11434`;
  } else if (new URL(entry.base_url).hostname === "ollama.com") {
    // The models of the paid service are not ones that the owner has picked.
    entry.default_model ??= SUGGESTED_MODEL;
  }
}

function unsetIn(name: string, written: ProviderEntry = {}): string | undefined {
  for (const [key, value] of Object.entries(written)) {
    const variable = unsetVariable(JSON.stringify(value) ?? "");
    if (variable) return `providers.${name}.${key} needs the environment variable ${variable}, which is not set`;
  }
}

function problemWith({
  name,
  type,
  base_url,
  api_key = "",
  keySource,
  headers = {},
  file,
}: ProviderSetup): string | undefined {
  const at = `providers.${name}`;
  if (!type) return `it has no type; set ${at}.type to one of ${ProviderType.options.join(", ")}`;
  if (type === "openai_compat" && !base_url) return `it has no address; set ${at}.base_url`;
  if (type === "scripted" && !file) return `it has no replies; set ${at}.file to a file of replies`;
  if (/[^ -~]/.test(api_key)) return `${keySource} has an invisible or non-ASCII character; copy the key again`;
  const bad = Object.entries(headers).find(
    ([key, value]) => /[^!#-'*+.^`|~\w-]/.test(key) || /[^ -~]/.test(value.trim()),
  );
  return bad && `${at}.headers: ${JSON.stringify(bad[0])} holds a character that a header cannot`;
}

/** Every credential that the entries and the environment hold, whether or not it is used. */
export function secretsIn(entries: Iterable<ProviderSetup>, env: Environment): string[] {
  const written = [...entries].flatMap(({ api_key, headers = {} }) => [
    api_key,
    ...Object.entries(headers)
      .filter(([name]) => /auth|key|token|secret|cookie|password/i.test(name))
      .map(([, value]) => value.replace(/^(Bearer|Basic) +/i, "")),
  ]);
  const exported = Object.values(SERVICES).map(({ prefix }) => env[`${prefix}_API_KEY`]);
  return [...written, ...exported].flatMap((secret) => (secret && !unsetVariable(secret) ? [secret.trim()] : []));
}
