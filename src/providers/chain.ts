/** Which models an agent's `provider` and `model` stand for. */
import type { Config } from "../core/config.ts";
import type { ModelFields } from "../core/definition.ts";
import { AtnError } from "../core/errors.ts";
import { nearMiss } from "../definitions/near-miss.ts";
import { SCRIPTED } from "../testing/request.ts";
import type { ProviderSetup } from "./entries.ts";
import { type OllamaModels, SUGGESTED_MODEL } from "./ollama/models.ts";

const ALIASES = new Map([
  ["sonnet", "claude-sonnet-5-5"],
  ["opus", "claude-opus-5-5"],
  ["haiku", "claude-haiku-5-5"],
]);

const NO_PROVIDER = "No model provider is set up.";
const KEYS = "ANTHROPIC_API_KEY, OPENAI_API_KEY or GEMINI_API_KEY";

export interface Link {
  entry: ProviderSetup;
  id: string;
  /** Whether ATN picked the model from those that the server has. */
  isChosen?: boolean;
  /** Why a call is likely to fail for now, and what to do. */
  warning?: string;
}

export async function resolveChain(
  entries: Map<string, ProviderSetup>,
  defaults: Config["defaults"],
  { provider, model }: Pick<ModelFields, "provider" | "model">,
  ollama: OllamaModels,
): Promise<Link[]> {
  const written = provider ?? defaults.provider;
  const members = written ? [written].flat().map((text) => member(entries, text)) : available([...entries.values()]);
  if (!members.length) {
    const found = await findOllama(entries.get("ollama") as ProviderSetup, ollama, model ?? defaults.model);
    if (typeof found === "string") throw new AtnError("invalid", found);
    return [found];
  }
  const links: Link[] = [];
  for (const [index, { entry, id }] of members.entries()) {
    const wish = index ? id : (model ?? id ?? (provider ? undefined : defaults.model));
    const link = await linkTo(entry, ollama, wish);
    if (typeof link !== "string") links.push(link);
    // One config may serve several machines, of which only some have the key of a fallback.
    else if (!index) throw new AtnError("invalid", `The provider ${entry.name} cannot be used: ${link}.`);
  }
  return links;
}

/** With no provider set up, an Ollama that happens to be running will do. The link, or else what to tell the owner. */
export async function findOllama(entry: ProviderSetup, ollama: OllamaModels, wish?: string): Promise<Link | string> {
  const none = `${NO_PROVIDER} Set ${KEYS}, start Ollama, or add one to providers in the config.`;
  const running = `${NO_PROVIDER} Ollama is running, but`;
  if (!entry.isSought) return none;
  if (entry.problem) return `${NO_PROVIDER} ${entry.problem}.`;
  if (wish) {
    const has = await ollama.has(entry, wish);
    if (has) return { entry, id: wish };
    // The wish may well be for a model whose key was forgotten.
    return has === undefined ? none : `${running} has no model "${wish}". Pull it, or set ${KEYS}.`;
  }
  const id = await ollama.choose(entry);
  if (id) return { entry, id, isChosen: true };
  if (id === undefined) return none;
  return `${running} has no model that can call tools. Run \`ollama pull ${SUGGESTED_MODEL}\`, or set ${KEYS}.`;
}

export function isScripted({ type, supplied }: ProviderSetup): boolean {
  return type === "scripted" || supplied?.provider === SCRIPTED;
}

/** Only the first colon divides: a model's id may hold more, as `qwen3:8b` does. */
function member(entries: Map<string, ProviderSetup>, text: string): { entry: ProviderSetup; id?: string | undefined } {
  const [written = "", ...rest] = text.split(":");
  const name = written.trim();
  const entry = entries.get(name);
  if (entry) return { entry, id: rest.join(":").trim() || undefined };
  const names = [...entries.keys()];
  const near = nearMiss(name, names);
  const advice = near
    ? `Did you mean "${near}"?`
    : `Use one of ${names.join(", ")}, or add it to providers in the config.`;
  throw new AtnError("invalid", `Unknown provider ${JSON.stringify(name)}. ${advice}`);
}

function available(entries: ProviderSetup[]): { entry: ProviderSetup; id?: undefined }[] {
  const wanted = entries.filter((entry) => entry.wanted);
  const usable = wanted.filter((entry) => !entry.problem);
  const first =
    wanted.find((entry) => entry.supplied) ?? usable.find((entry) => !isScripted(entry)) ?? usable[0] ?? wanted[0];
  if (!first) return [];
  // A test must not fall back on a model that costs money, nor real work on one that makes its answers up.
  const rest = usable.filter((entry) => entry !== first && isScripted(entry) === isScripted(first));
  return [first, ...rest].map((entry) => ({ entry }));
}

/** The link, or else why there can be none. */
export async function linkTo(entry: ProviderSetup, ollama: OllamaModels, wish?: string): Promise<Link | string> {
  const { name, type, problem, supplied, default_model } = entry;
  if (problem) return problem;
  const id = supplied ? supplied.modelId : (wish ?? default_model);
  if (id === undefined && type === "ollama") return linkToPulled(entry, ollama);
  if (id === undefined) return `it has no model; set providers.${name}.default_model, or write ${name}:MODEL`;
  const aliased = ALIASES.get(id.toLowerCase());
  if (aliased && (type === "openai" || type === "gemini")) {
    return `${id} is a model of Anthropic's; name one of this provider's, or use anthropic, with ANTHROPIC_API_KEY`;
  }
  return { entry, id: aliased && (type === "anthropic" || type === "claude_max") ? aliased : id };
}

async function linkToPulled(entry: ProviderSetup, ollama: OllamaModels): Promise<Link | string> {
  const id = await ollama.choose(entry);
  if (id) return { entry, id, isChosen: true };
  if (id === null) return `it has no model that can call tools; run \`ollama pull ${SUGGESTED_MODEL}\``;
  // A server that is down is an outage, which retries and fallbacks are for. A gateway may just not list its models.
  const warning = `${entry.base_url} does not list its models, so ${SUGGESTED_MODEL} is assumed. Is Ollama running?`;
  return { entry, id: SUGGESTED_MODEL, warning };
}
