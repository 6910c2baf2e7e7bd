/** Which models an Ollama has, and which of them to use when none is named. */
import type { ProviderSetup } from "../entries.ts";
import type { Http } from "../http.ts";

/** It calls tools well, and fits a laptop. */
export const SUGGESTED_MODEL = "qwen3";
const PATIENCE_MS = 5000;

export interface OllamaModels {
  /** Whether the server has this model, or undefined if no Ollama answers. */
  has(entry: ProviderSetup, model: string): Promise<boolean | undefined>;
  /** A model that can call tools, null if the server has none, or undefined if no Ollama answers. */
  choose(entry: ProviderSetup): Promise<string | null | undefined>;
}

/** A choice stands once it is made, so that pulling a model does not move a conversation to it. */
export function ollamaModels(connect: () => Promise<Http>): OllamaModels {
  const chosen = new Map<ProviderSetup, string>();
  const soon = () => AbortSignal.timeout(PATIENCE_MS);

  async function open(entry: ProviderSetup) {
    const { ollamaApi } = await import("./api.ts");
    const api = ollamaApi(entry, await connect());
    return { api, pulled: (await api.pulled(soon()).catch(() => undefined))?.map(shortName) };
  }

  return {
    async has(entry, model) {
      const { pulled } = await open(entry);
      return pulled?.some((name) => name.toLowerCase() === shortName(model.toLowerCase()));
    },
    async choose(entry) {
      if (chosen.has(entry)) return chosen.get(entry);
      const { api, pulled } = await open(entry);
      if (!pulled) return undefined;
      if (pulled.includes(SUGGESTED_MODEL)) {
        chosen.set(entry, SUGGESTED_MODEL);
        return SUGGESTED_MODEL;
      }
      for (const name of pulled) {
        // One damaged model must not hide the others.
        const model = await api.show(name, soon()).catch(() => undefined);
        if (!model?.capabilities?.includes("tools")) continue;
        chosen.set(entry, name);
        return name;
      }
      return null;
    },
  };
}

function shortName(model: string): string {
  return model.replace(/:latest$/, "");
}
