import { existsSync } from "node:fs";
import { findOllama, linkTo } from "./chain.ts";
import type { ProviderSetup } from "./entries.ts";
import type { ProviderStatus } from "./model.ts";
import type { OllamaModels } from "./ollama/models.ts";

/** Each provider, and whether it is set up. Only Ollama is asked, for its models, so a key may still be refused. */
export function statusesOf(entries: Map<string, ProviderSetup>, ollama: OllamaModels): Promise<ProviderStatus[]> {
  const all = [...entries.values()];
  const isAnyWanted = all.some(({ wanted }) => wanted);

  async function statusOf(entry: ProviderSetup): Promise<ProviderStatus> {
    const { name, type, wanted: configured } = entry;
    const unusable = (problem: string) => ({ name, type, configured, usable: false, problem });
    const isUnmentioned = type === "ollama" && !configured;
    if (isUnmentioned && isAnyWanted) {
      return unusable("it is used only where it is named; set OLLAMA_HOST to make it a default");
    }
    const link = await (isUnmentioned ? findOllama(entry, ollama) : linkTo(entry, ollama));
    if (typeof link === "string") return unusable(link);
    if (type === "scripted" && !existsSync(entry.file ?? "")) return unusable(`${entry.file} does not exist`);
    return { name, type, configured, usable: true, model: link.id, problem: link.warning };
  }

  return Promise.all(all.map(statusOf));
}
